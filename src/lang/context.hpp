#pragma once

#include <fmt/format.h>

#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lang/findings.hpp"
#include "lang/names.hpp"
#include "program/program.hpp"
#include "support/text.hpp"

namespace regraft::lang {

using program::ExprId;
using program::PatternId;
using program::Slot;
using syntax::Kind;
using syntax::Term;
namespace expr = program::expr;
namespace pattern = program::pattern;

/// What every part of the checker shares. After an error it goes on with a stand-in, so that it finds the others too;
/// the program is then thrown away.
struct Context {
  Context(const Sources& sources, Findings& findings, bool warn)
      : sources(sources), findings(findings), names(sources, findings), warn(warn) {}

  const Sources& sources;
  Findings& findings;
  Names names;
  bool warn;
  program::Program program;
  std::unordered_map<Op, onnx::Schema> declared;  ///< The custom operators that have an `op` item.
  std::size_t size = 0;                           ///< Patterns and expressions made so far.
  std::size_t depth = 0;

  ExprId add(program::Expr expression);
  PatternId add(program::Pattern pattern);

  template <class... Args>
  void error(Location location, fmt::format_string<Args...> message, Args&&... args) {
    findings.error(location, fmt::format(message, std::forward<Args>(args)...));
  }
  /// "unknown `what` 'name'", suggesting one of `candidates` or of the visible definitions.
  void unknown(std::string_view what, const Term& name, std::vector<std::string_view> candidates);
  /// Reports that a name stands where its definition cannot.
  void misused(const Term& name, const Definition& definition, std::string_view wanted, std::string hint = {});

  /// Runs `check` on a definition unless that has been done. False if it has an error or depends on itself.
  template <class Check>
  bool check_once(Definition& definition, Location use, Check check) {
    using State = Definition::State;
    if (definition.state == State::Checking) {
      error(use, "'{}' is defined in terms of itself", definition.name->text);
    } else if (definition.state == State::Unchecked) {
      const std::size_t errors = findings.errors();
      definition.state = State::Checking;
      attempt(check);
      definition.state = findings.errors() == errors ? State::Checked : State::Broken;
    }
    if (definition.state != State::Checked) findings.follow_up();
    return definition.state == State::Checked;
  }

  /// Runs `check`, and turns a Refusal into an error.
  template <class Check>
  void attempt(Check check) {
    try {
      check();
    } catch (Refusal& refusal) {
      findings.error(refusal.location, std::move(refusal.message));
    }
  }
};

/// One level of the checker's recursion. Throws Refusal past the limit.
class Descent {
 public:
  Descent(Context& context, Location location);
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  std::size_t& depth_;
};

struct Variable {
  /// How a pattern binds it. In a guard, and for what no pattern binds, this is Unknown.
  enum class Role : std::uint8_t { Unknown, Value, Values, Attributes, Other };

  std::string_view name;  ///< Empty if the author did not write it.
  Location location;
  std::uint32_t uses = 0;
  Role role = Role::Unknown;
  bool same = false;     ///< Marked `same` somewhere.
  bool is_line = false;  ///< A line of the pattern defines it.
};

/// The variables of one rule, function or declaration.
class Variables {
 public:
  Slot add(std::string_view name, Location location);
  Variable& operator[](Slot slot) { return all_[slot.index]; }
  const Variable& operator[](Slot slot) const { return all_[slot.index]; }
  const std::vector<Variable>& all() const { return all_; }

 private:
  std::vector<Variable> all_;
};

using regraft::counted;
/// "2 inputs", "1 to 3 inputs", "at least 1 input".
std::string counted(std::size_t least, std::size_t most, std::string_view noun);

}  // namespace regraft::lang
