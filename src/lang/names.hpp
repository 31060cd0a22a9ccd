#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "lang/findings.hpp"
#include "lang/sources.hpp"

namespace regraft::lang {

/// What a name at the top level of a file stands for. Definitions are checked on first use, so their order is free.
struct Definition {
  enum class State : std::uint8_t { Unchecked, Checking, Checked, Broken };

  const syntax::Term* name = nullptr;
  /// Nothing for an item with a syntax error.
  std::variant<std::monostate, const syntax::Domain*, const syntax::Param*, const syntax::OperatorSet*,
               const syntax::NamedPattern*, const syntax::Function*>
      item;
  State state = State::Unchecked;
  std::uint32_t index = 0;  ///< Of a param or function, in the program.
  Symbol domain;
  std::vector<Op> ops;

  template <class Item>
  const Item* as() const {
    const auto* found = std::get_if<const Item*>(&item);
    return found == nullptr ? nullptr : *found;
  }
  /// "a param", "a named pattern", ...
  std::string_view description() const;
};

/// The top-level names of every file. A file sees its own, and then those of all that it imports, directly or not.
class Names {
 public:
  Names(const Sources& sources, Findings& findings);

  /// What a name means in the file where it is written, or null.
  Definition* find(std::string_view name, Location where);
  /// Whether a name that `find` does not know is worth an error: not if a file that might define it was unreadable.
  bool is_complete(Location where) const;
  std::vector<const Definition*> visible(std::uint32_t source) const;

 private:
  void declare(std::uint32_t source, const syntax::File& file);

  const Sources& sources_;
  Findings& findings_;
  std::vector<std::unordered_map<std::string_view, Definition>> own_;
  std::vector<std::vector<std::uint32_t>> imported_;
};

/// Reports a second definition of a name, and the place of the first.
void report_duplicate(Findings& findings, std::string_view what, std::string_view name, Location second,
                      Location first);

}  // namespace regraft::lang
