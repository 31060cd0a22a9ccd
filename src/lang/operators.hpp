#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lang/context.hpp"

// Operators' names, and calls checked against every version of their schemas. A call of a set of operators is right
// if it is right for one of them. Nothing is known of a custom operator without a declaration, so any call is right.
namespace regraft::lang {

inline constexpr int kOldestOpset = 7;

/// The standard operator of that name, or none.
Op standard_operator(std::string_view name);
/// The operators that a Name or a Qualified name stands for: one, or the members of a set. Empty after an error.
std::vector<Op> resolve_operators(Context& context, const Term& name);
/// The versions that a model from opset 7 on can have, oldest first.
std::span<const onnx::Schema> schemas_of(const Context& context, Op op);

/// The arguments of a call as written. Reports a wrong order, and a name that is given twice.
struct Arguments {
  Arguments(Context& context, const Term& call);

  std::vector<const Term*> inputs;  ///< By position, Spreads included.
  std::vector<const Term*> keywords;
  std::vector<const Term*> attributes;  ///< Each `**name`.
  bool has_spread = false;
};

bool is_attribute(const Context& context, std::span<const Op> ops, Symbol name);
/// Where the newest version that has it puts the input of that name. Reports a set whose members disagree.
std::optional<std::size_t> input_position(Context& context, std::span<const Op> ops, const Term& keyword);

enum class Side : bool { Pattern, Replacement };
/// Reports unknown names, literals of the wrong kind, a wrong number of inputs and missing attributes.
void check_arguments(Context& context, std::span<const Op> ops, const Term& callee, const Arguments& arguments,
                     Side side);
/// Reports a literal that an attribute of that kind cannot hold.
void check_attribute_value(Context& context, std::string_view name, const Term& value, onnx::AttributeKind kind);
void check_output_count(Context& context, std::span<const Op> ops, std::size_t count, bool or_more, Location location);

/// "float", "ints", ...: how a declaration spells a kind of attribute. Indexed by onnx::AttributeKind.
std::span<const std::string_view> attribute_kind_names();

}  // namespace regraft::lang
