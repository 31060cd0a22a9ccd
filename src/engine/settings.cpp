#include "engine/settings.hpp"

#include <algorithm>

#include "engine/compare.hpp"
#include "engine/convert.hpp"
#include "engine/defaults.hpp"
#include "engine/evaluate.hpp"

namespace regraft::engine {
namespace {

using program::pattern::Call;

const Symbol kAxis("axis"), kAxes("axes"), kTo("to"), kStart("start"), kEnd("end"), kValue("value"),
    kConstantValue("constant_value"), kKernelShape("kernel_shape");
const Op kUnsqueeze("Unsqueeze"), kSqueeze("Squeeze"), kOneHot("OneHot"), kShape("Shape"), kPad("Pad");

bool is_setting_input(Op op, Symbol name) {
  return onnx::is_ever_attribute(op, name) || has_computed_default(op, name);
}

/// A nested graph has one owner, so a second node cannot be given it.
bool can_copy(const AttributeValue& value) {
  return !std::holds_alternative<GraphId>(value) && !std::holds_alternative<std::vector<GraphId>>(value);
}

/// Counts axes from the front, and tags them with their rank.
Datum tag_axes(Context& context, NodeId node, Symbol name, const Datum& axes) {
  const Op op = context.model.op(node);
  const bool is_bound = op == kShape && (name == kStart || name == kEnd);
  const ValueId input = context.model.input(node, 0);
  if ((name != kAxis && name != kAxes && !is_bound) || !input) return axes;
  const List* list = axes.as<List>();
  const auto& shape = context.facts(input).shape;
  const std::size_t added = op == kOneHot ? 1 : op == kUnsqueeze && list != nullptr ? list->count : 0;
  const std::int32_t rank = shape ? static_cast<std::int32_t>(shape->size() + added) : Integer::kUnknownRank;
  const auto tag = [&](const Datum& axis) -> Datum {
    std::optional<std::int64_t> number = to_integer(axis);
    if (!number) return axis;
    if (*number < 0 && rank > 0) *number += rank;
    return Integer{is_bound && shape ? std::clamp<std::int64_t>(*number, 0, rank) : *number, rank};
  };
  return list != nullptr ? context.list(list->items(), tag) : tag(axes);
}

Datum declared_default(Context& context, Op op, Symbol name) {
  const program::OperatorDeclaration* declared = context.unit->declaration(op);
  if (declared == nullptr) return None{};
  const auto found = std::ranges::find(declared->attributes, name, &program::OperatorDeclaration::Attribute::name);
  if (found == declared->attributes.end() || !found->default_value) return None{};
  return evaluate(context, found->default_value, context.allocate(declared->slot_count));
}

Datum default_setting(Context& context, NodeId node, const onnx::Schema* schema, Symbol name) {
  const Op op = context.model.op(node);
  if (schema == nullptr) return declared_default(context, op, name);
  const onnx::AttributeSchema* attribute = schema->attribute(name);
  if (attribute != nullptr && attribute->default_value) return from_attribute(context, *attribute->default_value);
  if (has_computed_default(op, name)) return computed_default(context, node, name);
  return attribute != nullptr ? None{} : default_from_other_versions(context, *schema, name);
}

/// Nothing if the node leaves it out.
std::optional<Datum> written_setting(Context& context, NodeId node, const onnx::Schema* schema, Symbol name) {
  std::optional<Datum> written;
  if (const Attribute* attribute = context.model.attribute(node, name)) {
    written = from_attribute(context, attribute->value);
  } else if (const auto slot = schema != nullptr ? schema->input_slot(name) : std::nullopt) {
    if (const ValueId input = context.model.input(node, *slot)) written = setting_from_input(context, input);
  }
  const bool no_axes = written && name == kAxes && written->is<List>() && written->as<List>()->count == 0;
  if (no_axes && context.model.op(node) == kSqueeze) return Unknown{"runtimes differ on a Squeeze with empty axes"};
  return no_axes && is_reduction(context.model.op(node)) ? std::nullopt : written;
}

Datum as_seen(Context& context, NodeId node, const onnx::Schema* schema, Symbol name, const Datum& setting) {
  if (schema == nullptr) return setting;
  if (name == kTo && to_dtype(setting)) return *to_dtype(setting);
  return tag_axes(context, node, name, setting);
}

bool has_default(Context& context, NodeId node, const onnx::Schema* schema, Symbol name, Datum& found) {
  const Op op = context.model.op(node);
  if (name == kKernelShape && has_computed_default(op, name)) return true;  // It can only repeat the weight's shape.
  found = read_setting(context, node, name);
  const Datum usual = as_seen(context, node, schema, name, default_setting(context, node, schema, name));
  return same_setting(context, op, name, found, usual) == true;
}

bool mentions(const program::Program& program, const Call& call, const onnx::Schema* schema, Symbol name) {
  const auto names_it = [&](Symbol written) {
    return (schema != nullptr ? name_in(*schema, written) : written) == name;
  };
  if (std::ranges::any_of(call.settings, names_it, &program::pattern::Setting::name)) return true;
  if (schema == nullptr) return false;
  for (std::size_t slot = schema->inputs.size(); slot < call.inputs.size(); ++slot) {
    if (!is_gap(program, call, slot) && names_it(newest_input_name(schema->op, slot))) return true;
  }
  return false;
}

/// The names of the settings that a node has and `call` does not mention.
std::vector<Symbol> other_names(Context& context, NodeId node, const Call& call) {
  const onnx::Schema* schema = context.schema_of(context.model.op(node));
  std::vector<Symbol> names;
  for (const Attribute& attribute : context.model.attributes(node)) names.push_back(attribute.name);
  for (std::size_t slot = 0; schema != nullptr && slot < schema->inputs.size(); ++slot) {
    const Symbol name = schema->inputs[slot].name;
    const bool is_skipped = is_gap(context.program(), call, slot);
    if (is_skipped && context.model.input(node, slot) && is_setting_input(schema->op, name)) names.push_back(name);
  }
  std::erase_if(names, [&](Symbol name) { return mentions(context.program(), call, schema, name); });
  return names;
}

}  // namespace

Datum read_setting(Context& context, NodeId node, Symbol name) {
  const onnx::Schema* schema = context.schema_of(context.model.op(node));
  if (schema != nullptr) name = name_in(*schema, name);
  const std::optional<Datum> written = written_setting(context, node, schema, name);
  return as_seen(context, node, schema, name, written ? *written : default_setting(context, node, schema, name));
}

std::optional<bool> same_setting(Context& context, Op op, Symbol name, const Datum& a, const Datum& b) {
  if (a.is<ValueId>() && b.is<ValueId>()) {
    return context.analysis.constant(*a.as<ValueId>()) == context.analysis.constant(*b.as<ValueId>());
  }
  if (!is_axis_set(op, name) || !a.is<List>() || !b.is<List>()) return equal(context, a, b);
  const auto among = [&](const Datum& some, const Datum& all) {
    return std::ranges::all_of(some.as<List>()->items(), [&](const Datum& axis) {
      return std::ranges::any_of(all.as<List>()->items(),
                                 [&](const Datum& other) { return equal(context, axis, other) == true; });
    });
  };
  return among(a, b) && among(b, a) ? std::optional(true) : equal(context, a, b);
}

bool is_gap(const program::Program& program, const Call& call, std::size_t slot) {
  return slot >= call.inputs.size() ||
         (slot + 1 < call.inputs.size() &&
          std::holds_alternative<program::pattern::Absent>(program[call.inputs[slot]].form));
}

bool is_axis_set(Op op, Symbol name) {
  return name == kAxes && (op == kSqueeze || op == kUnsqueeze || is_reduction(op));
}

Datum default_from_other_versions(Context& context, const onnx::Schema& schema, Symbol name) {
  const onnx::AttributeSchema* nearest = nullptr;
  for (const onnx::Schema& version : onnx::schema_versions(schema.op)) {
    if (const onnx::AttributeSchema* attribute = version.attribute(name)) nearest = attribute;
    if (nearest != nullptr && version.since > schema.since) break;
  }
  return nearest != nullptr && nearest->default_value ? from_attribute(context, *nearest->default_value) : None{};
}

Symbol newest_input_name(Op op, std::size_t slot) {
  const std::span<const onnx::Schema> versions = onnx::schema_versions(op);
  return versions.empty() || slot >= versions.back().inputs.size() ? Symbol() : versions.back().inputs[slot].name;
}

Symbol name_in(const onnx::Schema& schema, Symbol name) {
  if (schema.op != kPad || (name != kValue && name != kConstantValue)) return name;
  return schema.attribute(kValue) != nullptr ? kValue : kConstantValue;
}

Symbol setting_at(Context& context, NodeId node, std::size_t slot) {
  const onnx::Schema* schema = context.schema_of(context.model.op(node));
  if (schema == nullptr) return {};
  const onnx::Formal* formal = schema->input(slot);
  const Symbol name = formal != nullptr ? formal->name : newest_input_name(schema->op, slot);
  return name && is_setting_input(schema->op, name) ? name : Symbol();
}

std::optional<Unknown> find_unmentioned(Context& context, NodeId node, const Call& call, std::size_t inputs_matched) {
  const Model& model = context.model;
  const onnx::Schema* schema = context.schema_of(model.op(node));
  for (std::size_t slot = inputs_matched; slot < model.inputs(node).size(); ++slot) {
    if (model.input(node, slot) && !setting_at(context, node, slot)) {
      return context.unknown("{} has one more input, {}", node, model.input(node, slot));
    }
  }
  if (call.others == program::pattern::Others::Any) return std::nullopt;
  for (const Symbol name : other_names(context, node, call)) {
    Datum found;
    if (has_default(context, node, schema, name, found)) continue;
    return context.unknown("{} is {} on {}; name it, or allow it with **_", name, found, node);
  }
  return std::nullopt;
}

void expand_attributes(Context& context, OtherAttributes others, const onnx::Schema* target,
                       std::vector<Named>& named) {
  const NodeId node = others.node;
  const onnx::Schema* source = context.schema_of(context.model.op(node));
  for (const Symbol name : other_names(context, node, *others.call)) {
    const Symbol new_name = target != nullptr ? name_in(*target, name) : name;
    const bool as_attribute = target == nullptr || target->attribute(new_name) != nullptr;
    Datum found;
    if (!as_attribute && !target->input_slot(new_name) && has_default(context, node, source, name, found)) continue;
    const Attribute* attribute = context.model.attribute(node, name);
    if (attribute == nullptr) {
      const ValueId input = context.model.input(node, *source->input_slot(name));
      named.push_back({name, as_attribute ? setting_from_input(context, input) : Datum(input)});
    } else if (as_attribute && can_copy(attribute->value)) {
      named.push_back({name, Unbound{}, attribute});
    } else {
      named.push_back({name, from_attribute(context, attribute->value)});
    }
  }
  if (source == nullptr || target == nullptr || source == target) return;
  // An attribute left out means the old operator's default, which need not be the new one's.
  for (const onnx::AttributeSchema& old : source->attributes) {
    const onnx::AttributeSchema* counterpart = target->attribute(old.name);
    if (old.default_value && counterpart != nullptr && counterpart->default_value != old.default_value &&
        context.model.attribute(node, old.name) == nullptr &&
        !mentions(context.program(), *others.call, source, old.name)) {
      named.push_back({old.name, from_attribute(context, *old.default_value)});
    }
  }
}

std::optional<bool> equal_attributes(Context& context, OtherAttributes a, OtherAttributes b) {
  Conjunction all;
  for (const OtherAttributes side : {a, b}) {
    for (const Symbol name : other_names(context, side.node, *side.call)) {
      all.add(same_setting(context, context.model.op(a.node), name, read_setting(context, a.node, name),
                           read_setting(context, b.node, name)));
    }
  }
  return all.result();
}

}  // namespace regraft::engine
