#include "verify/node_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/settings.hpp"
#include "support/overloaded.hpp"

namespace regraft::verify {
namespace {

using onnx::AttributeKind;

Tensor scalar(DType dtype, long double number) { return fit_tensor(dtype, {}, {&number, 1}); }

Tensor as_tensor(const std::optional<AttributeValue>& value) {
  if (!value) return {};
  return std::visit(
      Overloaded{[](std::int64_t number) { return scalar(DType::Int64, number); },
                 [](float number) { return scalar(DType::Float, number); },
                 [](const std::string& text) { return Tensor({.dtype = DType::String, .strings = {text}}); },
                 [](const Shape& numbers) { return Tensor::of_ints(numbers); }, [](const auto&) { return Tensor(); }},
      *value);
}

AttributeKind natural_kind(const Tensor& data) {
  if (data.dtype() == DType::String) return AttributeKind::String;
  if (is_floating(data.dtype())) return data.shape().empty() ? AttributeKind::Float : AttributeKind::Floats;
  return data.shape().empty() ? AttributeKind::Int : AttributeKind::Ints;
}

AttributeValue as_attribute(const Tensor& data, AttributeKind kind) {
  if ((data.dtype() == DType::String) != (kind == AttributeKind::String))
    throw Rejection{"an attribute has the wrong kind"};
  if (kind == AttributeKind::String) return data.storage().strings.front();
  if (kind == AttributeKind::Ints) return to_shape(data);
  if (kind == AttributeKind::Int) return to_shape(scalar(DType::Int64, padded_numbers(data).front())).front();
  if (kind == AttributeKind::Float) return static_cast<float>(padded_numbers(data).front());
  if (kind != AttributeKind::Floats) return data;
  const std::vector<long double> numbers = numbers_of(data);
  return std::vector<float>(numbers.begin(), numbers.end());
}

}  // namespace

NodePlan::NodePlan(Builder& builder, Op op, const program::pattern::Call& call, std::vector<Operand> operands,
                   const Wish& wish, std::size_t output_count)
    : builder(builder),
      choices(builder.choices),
      op(op),
      opset(builder.model.opset(kMain, op.domain())),
      schema(onnx::find_schema(op, opset)),
      wanted(wish),
      output_count(output_count),
      call_(call),
      operands_(std::move(operands)) {
  if (schema == nullptr && !onnx::schema_versions(op).empty())
    throw Rejection{fmt::format("{} is not in the opset", op.name())};
  if (schema != nullptr && call.more_outputs)
    this->output_count = std::min<std::size_t>(output_count, schema->max_outputs);
}

program::PatternId NodePlan::pattern_for(Symbol name) const {
  const auto is_it = [&](Symbol written) {
    return (schema != nullptr ? engine::name_in(*schema, written) : written) == name;
  };
  for (const program::pattern::Setting& setting : call_.settings) {
    if (is_it(setting.name)) return setting.value;
  }
  for (std::size_t slot = 1; schema != nullptr && slot < operands_.size(); ++slot) {
    const Symbol formal =
        slot < schema->inputs.size() ? schema->inputs[slot].name : engine::newest_input_name(op, slot);
    if (is_it(formal) && (slot >= call_.inputs.size() || !engine::is_gap(builder.program, call_, slot)))
      return operands_[slot].pattern;
  }
  return {};
}

std::optional<Shape> NodePlan::demanded(std::string_view name) const {
  const Tensor known = builder.peek(pattern_for(Symbol(name)));
  return known && is_integer(known.dtype()) && known.shape().size() == 1 ? std::optional(to_shape(known))
                                                                         : std::nullopt;
}

void NodePlan::tie_type(std::size_t slot, Wish& wish) const {
  const onnx::Formal* formal = schema != nullptr ? schema->input(slot) : nullptr;
  if (formal == nullptr) return;
  wish.allowed &= formal->dtypes;
  if (!formal->type_variable) return;
  for (std::size_t other = 0; other < inputs_.size(); ++other) {
    if (!built(other) || schema->input(other)->type_variable != formal->type_variable) continue;
    wish.dtype = dtype(other);
    return;
  }
  if (wish.dtype != DType::Unknown || schema->outputs.front().type_variable != formal->type_variable) return;
  wish.dtype = wanted.dtype;
  wish.allowed &= wanted.allowed;
}

Shape NodePlan::input(std::size_t slot, Wish wish) {
  if (slot >= operands_.size() || (schema != nullptr && schema->input(slot) == nullptr))
    return wish.shape.value_or(Shape());
  tie_type(slot, wish);
  wish.constant = wish.constant || wanted.constant;
  const ValueId value = builder.value(operands_[slot], wish);
  inputs_.resize(std::max(inputs_.size(), slot + 1));
  inputs_[slot] = value;
  return value ? builder.shape_of(value) : Shape();
}

Shape NodePlan::data(std::optional<std::size_t> rank) {
  const bool as_wanted = !rank || (wanted.shape && wanted.shape->size() == *rank);
  return input(0, {.shape = as_wanted ? wanted.shape : choose_shape(choices, *rank)});
}

std::vector<std::size_t> NodePlan::slots_by_pliancy() const {
  std::vector<std::size_t> slots(operands_.size());
  std::iota(slots.begin(), slots.end(), 0);
  std::ranges::stable_sort(slots, {}, [&](std::size_t slot) { return pliancy(slot); });
  return slots;
}

/// Whether to write a setting of which the pattern says nothing.
bool NodePlan::writes_unasked(Symbol name, bool required) {
  if (required || name == needed_) return true;
  if (call_.others != program::pattern::Others::Any) return false;
  return choices.chance(name.text() == "axes" || name.text() == "split" ? 85 : 45);
}

Tensor NodePlan::set_attribute(Symbol name, const onnx::AttributeSchema* attribute, const Tensor& proposal) {
  const program::PatternId pattern = pattern_for(name);
  if (!pattern && !writes_unasked(name, attribute != nullptr && attribute->required)) return {};
  Tensor data = pattern ? builder.setting(pattern, proposal) : proposal;
  if (!data) return {};
  const AttributeKind kind = attribute != nullptr ? attribute->kind : natural_kind(data);
  if (kind == AttributeKind::Tensor && proposal)
    data = fit_tensor(proposal.dtype(), proposal.shape(), padded_numbers(data));
  AttributeValue value = as_attribute(data, kind);
  const bool is_default = attribute != nullptr && attribute->default_value == value;
  if (!is_default || choices.chance(40)) attributes_.push_back({name, std::move(value)});
  return data;
}

Tensor NodePlan::set_input(std::size_t slot, Symbol name, const Tensor& proposal) {
  const program::PatternId pattern = pattern_for(name);
  if (!proposal || (!pattern && !writes_unasked(name, schema->inputs[slot].arity == onnx::Arity::Single))) return {};
  operands_.resize(std::max(operands_.size(), slot + 1));
  operands_[slot] = {.pattern = pattern};
  input(slot, {.value = proposal});
  const Tensor known = builder.analysis.constant(built(slot));
  return known || !built(slot) ? known : proposal;
}

Tensor NodePlan::set(std::string_view text, const Tensor& proposal) {
  const Symbol name = schema != nullptr ? engine::name_in(*schema, Symbol(text)) : Symbol(text);
  settled_.push_back(name);
  if (schema == nullptr || schema->attribute(name) != nullptr) {
    return set_attribute(name, schema != nullptr ? schema->attribute(name) : nullptr, proposal);
  }
  const std::optional<std::size_t> slot = schema->input_slot(name);
  return slot ? set_input(*slot, name, proposal) : Tensor();
}

std::int64_t NodePlan::set(std::string_view name, std::int64_t proposal, std::int64_t usual) {
  const Tensor result = set(name, scalar(DType::Int64, proposal));
  return result && result.size() == 1 ? to_shape(result).front() : usual;
}

Shape NodePlan::set(std::string_view name, const Shape& proposal, const Shape& usual) {
  const Tensor result = set(name, Tensor::of_ints(proposal));
  return result ? to_shape(result) : usual;
}

Tensor NodePlan::set_any(std::string_view name) {
  const onnx::AttributeSchema* attribute = schema != nullptr ? schema->attribute(Symbol(name)) : nullptr;
  if (attribute == nullptr)
    return set(name, schema != nullptr ? Tensor() : scalar(DType::Int64, choices.between(0, 2)));
  if (!attribute->required && !mentions(name) && call_.others != program::pattern::Others::Any)
    return set(name, Tensor());
  const std::size_t rank = built(0) ? builder.shape_of(built(0)).size() : 0;
  return set(name, as_tensor(choose_attribute(choices, op, *attribute, rank)));
}

void NodePlan::fill_in() {
  for (std::size_t slot = 0; slot < operands_.size(); ++slot) {
    if (slot < inputs_.size() && inputs_[slot]) continue;
    input(slot, {.shape = built(0) ? builder.shape_of(built(0)) : wanted.shape});
  }
  const auto settle = [&](Symbol name) {
    if (std::ranges::count(settled_, name) == 0) set_any(name.text());
  };
  if (schema == nullptr) return (void)std::ranges::for_each(call_.settings, settle, &program::pattern::Setting::name);
  std::ranges::for_each(schema->attributes, settle, &onnx::AttributeSchema::name);
}

std::vector<ValueId> NodePlan::build() {
  Recipe recipe = schema != nullptr && !op.domain() ? find_arithmetic_recipe(op) : nullptr;
  if (schema != nullptr && !op.domain() && recipe == nullptr) recipe = find_layout_recipe(op.name());
  if (recipe != nullptr) recipe(*this);
  fill_in();
  std::vector<ValueId> inputs;
  for (std::size_t slot = 0; slot < inputs_.size(); ++slot) inputs.push_back(built(slot));
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  if (inputs.size() == 2 && onnx::is_commutative(op) && choices.chance(30)) std::swap(inputs[0], inputs[1]);
  if (schema != nullptr && std::ssize(inputs) < schema->min_inputs)
    throw Rejection{fmt::format("{} lacks an input", op.name())};

  Model& model = builder.model;
  const NodeId node = model.add_node(kMain, {}, op, inputs, std::move(attributes_), output_count);
  std::vector<ValueId> outputs(model.outputs(node).begin(), model.outputs(node).end());
  for (const ValueId output : outputs) {
    if (builder.analysis.facts(output).invalid) throw Rejection{fmt::format("no valid {} was found", op.name())};
    model.set_name(output, builder.unused_name("t"));
  }
  return outputs;
}

}  // namespace regraft::verify
