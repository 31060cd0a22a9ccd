#include "engine/builtins.hpp"

#include "engine/compare.hpp"

namespace regraft::engine {

Datum call_builtin(Context& context, program::Builtin id, Arguments arguments, bool testing) {
  using program::Builtin;
  if (testing && id == Builtin::logical_not) return verdict(context, negation(truth(context, arguments[0])), arguments);
  if (testing && (id == Builtin::equal || id == Builtin::not_equal) && arguments[0].is<ValueId>() &&
      arguments[1].is<ValueId>()) {
    // A condition cannot see the elements of what is not constant, so it asks whether the two are one value.
    const ValueId a = *arguments[0].as<ValueId>();
    const ValueId b = *arguments[1].as<ValueId>();
    if (!context.analysis.is_constant(a) || !context.analysis.is_constant(b)) return (a == b) == (id == Builtin::equal);
  }
  static constexpr Datum (*kFunctions[])(Context&, Arguments) = {
#define BUILTIN(id, ...) builtin::id,
#include "program/builtins.def"
#undef BUILTIN
  };
  return kFunctions[static_cast<std::size_t>(id)](context, arguments);
}

Datum verdict(Context& context, std::optional<bool> outcome, Arguments about) {
  if (outcome) return *outcome;
  if (about.size() == 2) return context.unknown("this cannot be proved of {} and {}", about[0], about[1]);
  return context.unknown("this cannot be proved of {}", about[0]);
}

Datum misapplied(Context& context, std::string_view name, Arguments arguments) {
  return context.unknown("{} cannot be applied to {}", name, arguments.size() == 1 ? arguments[0] : as_list(arguments));
}

Datum builtin::provably(Context& context, Arguments arguments) { return truth(context, arguments[0]) == true; }

}  // namespace regraft::engine
