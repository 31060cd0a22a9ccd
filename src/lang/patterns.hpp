#pragma once

#include <deque>
#include <vector>

#include "lang/context.hpp"
#include "lang/expressions.hpp"
#include "lang/operators.hpp"
#include "lang/scope.hpp"

namespace regraft::lang {

/// Checks the pattern of one rule, expands the named patterns in it, and adds it to the program.
class PatternChecker {
 public:
  PatternChecker(Context& context, Variables& variables);

  /// Checks every line of a rule.
  const std::deque<PatternLine>& check_lines(const std::vector<syntax::Line>& lines);
  /// Checks a named pattern by itself, so that one which no rule uses has its errors reported too.
  void check_alone(const Definition& definition);

  /// What the rule's `where` and replacement can use.
  std::vector<Local> locals() const;
  /// (A use of a named pattern, one of its lines.)
  const std::vector<std::pair<PatternId, PatternId>>& inner_lines() const { return inner_lines_; }

 private:
  /// What is known of a variable while the pattern is checked.
  struct Binding {
    PatternLine* line = nullptr;
    std::uint32_t output = 0;
    bool bound = false;  ///< By a plain mention.
  };

  template <class Form>
  PatternId add(Form form, Location location) {
    count_part(location);
    return context_.add(program::Pattern{std::move(form), location});
  }
  void count_part(Location location);
  PatternId stand_in(const Term& term) { return add(pattern::Any{}, term.location); }

  // patterns.cpp: the forms.
  PatternId check(Scoped scoped, Place place);
  PatternId item(Scoped scoped, Place place);
  PatternId name(Scoped scoped, Place place);
  PatternId literal(Scoped scoped, Place place);
  PatternId list(Scoped scoped, Place place);
  PatternId typed(Scoped scoped, Place place);
  PatternId same(Scoped scoped, Place place);
  PatternId guard(PatternId inner, Scoped condition, Location location);
  bool is_constant(Scoped scoped);

  // pattern_calls.cpp: operators and named patterns.
  PatternId call(Scoped scoped, Place place, bool shared);
  std::vector<Op> operators(Scoped callee);
  void add_keywords(pattern::Call& call, const Arguments& arguments, Scope& scope);
  PatternId expand(const Definition& definition, Scoped use, Place place, bool shared);
  bool pass_arguments(const syntax::NamedPattern& named, Scoped use, Scope& inner);
  PatternId check_body(const syntax::Body& body, Scope& scope, Place place, Location use);
  PatternId mention(Argument& argument, const Term& parameter, Place place);

  // pattern_lines.cpp: variables, and the lines that define them.
  Slot add_variable(std::string_view name, Location location);
  Slot find_or_add(Scoped name);
  Slot variable(Scoped scoped, Variable::Role role);
  Slot existing_variable(Scoped scoped) const;
  void set_role(Slot slot, Variable::Role role, Location location);
  PatternId mention(Slot slot, Location location);
  void declare_lines(const std::vector<syntax::Line>& lines, Scope& scope);
  void declare_target(const Term& target, PatternLine& line);
  PatternId check_line(PatternLine& line, Location use, Place place = Place::Value);

  Context& context_;
  Variables& variables_;
  std::deque<Scope> scopes_;  ///< The first is the rule's.
  std::vector<Binding> bindings_;
  std::vector<std::pair<PatternId, PatternId>> inner_lines_;
  std::size_t size_ = 0;
  Location outermost_use_;  ///< Of the named pattern that is being expanded.
  bool alone_ = false;
};

}  // namespace regraft::lang
