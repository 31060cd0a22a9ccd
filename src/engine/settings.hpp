#pragma once

#include <optional>
#include <vector>

#include "engine/context.hpp"

// A setting is what configures a node: an attribute, or an input that is an attribute in some other opset or has a
// default of its own. Rules see no difference between the two.
namespace regraft::engine {

struct Named {
  Symbol name;
  Datum value;
  const Attribute* attribute = nullptr;  ///< If it can be copied as it is. Valid until the next draft node.
};

/// The setting as a pattern sees it: its default if it is absent, axes counted from the front. None if it has no
/// value, and Unknown if that is not known.
Datum read_setting(Context& context, NodeId node, Symbol name);
/// Whether two values of one setting mean the same. The order of the axes of a reduction does not count.
std::optional<bool> same_setting(Context& context, Op op, Symbol name, const Datum& a, const Datum& b);
/// What an operator does by default where this version has no setting of that name but another has, or None.
Datum default_from_other_versions(Context& context, const onnx::Schema& schema, Symbol name);
/// The name of the setting at an input position of a node, or none if that input is no setting.
Symbol setting_at(Context& context, NodeId node, std::size_t slot);
/// Whether the pattern says nothing of an input position, or skips it to reach one that it names.
bool is_gap(const program::Program& program, const program::pattern::Call& call, std::size_t slot);
/// Whether a setting lists axes in an order that does not count.
bool is_axis_set(Op op, Symbol name);
/// What a version calls a setting. Pad's attribute `value` became the input `constant_value`; no other was renamed.
Symbol name_in(const onnx::Schema& schema, Symbol name);
/// The name that the newest version of an operator gives to an input position, or none.
Symbol newest_input_name(Op op, std::size_t slot);

/// The first input or attribute of a node that `call` neither mentions nor allows, as the reason to refuse it.
std::optional<Unknown> find_unmentioned(Context& context, NodeId node, const program::pattern::Call& call,
                                        std::size_t inputs_matched);
/// Appends what `**attrs` passes on to an operator, whose schema is null if it is a custom one.
void expand_attributes(Context& context, OtherAttributes others, const onnx::Schema* target, std::vector<Named>& named);
std::optional<bool> equal_attributes(Context& context, OtherAttributes a, OtherAttributes b);

}  // namespace regraft::engine
