// The Builder's values and nodes.

#include "verify/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "program/walk.hpp"
#include "support/overloaded.hpp"
#include "verify/node_plan.hpp"

namespace regraft::verify {
namespace {

namespace pattern = program::pattern;

constexpr std::int64_t kMostElements = 20'000;
constexpr std::uint32_t kOutputsTopic = kFirstPatternTopic;

std::uint32_t topic_of(program::PatternId id) { return kFirstPatternTopic + 1 + id.index; }

/// Those round which operators changed, and the ones that exporters use.
std::int64_t choose_opset(Choices& choices, std::int64_t least) {
  std::vector<std::int64_t> opsets{18, 13, 17, 21, 23, 23, 24, 22, 20, 19, 18, 16, 15, 14, 13, 12, 11, 11, 10, 9, 7};
  const bool any = choices.chance(5);  // The newest operator may be in only one alternative.
  if (!any && least <= std::ranges::max(opsets))
    std::erase_if(opsets, [&](std::int64_t opset) { return opset < least; });
  return choices.among(opsets);
}

}  // namespace

Builder::Builder(const engine::RuleRef& rule, const Hints& hints, Choices& choices)
    : program(rule.unit->program),
      hints(hints),
      choices(choices),
      rule_(*rule.rule),
      bindings_(rule_.variables.size()) {
  model.import_opset(kMain, {}, choose_opset(choices, hints.least_opset));
  for (const Op op : hints.matched) {
    if (!op.domain()) continue;
    const std::int64_t declared = rule.unit->domain_version(op.domain());
    model.import_opset(kMain, op.domain(), declared != 0 ? declared : onnx::newest_opset(op.domain()));
  }
  if (choices.chance(45)) dtype_ = choose_dtype(choices);
  constexpr std::array<std::size_t, 6> kRanks{1, 2, 3, 4, 0, 5};
  rank_ = kRanks[choices.weighted({10, 30, 30, 24, 3, 3})];
}

Instance Builder::build() && {
  const std::size_t copies = rule_.siblings ? 2 + choices.weighted({45, 45, 10}) : 1;
  for (std::size_t copy = 0; copy < copies; ++copy) {
    if (rule_.siblings) forget(rule_.siblings->collected);
    for (const PatternId root : rule_.roots) {
      if (std::holds_alternative<Call>(program[root].form)) {
        std::ranges::copy(outputs_of(root, {}), std::back_inserter(results_));
      } else {
        results_.push_back(value(root, {}));
      }
    }
    lines_.clear();
  }
  add_outputs();
  return std::move(instance);
}

/// A rule may need a reader after its results: to look at, or because a graph output cannot be replaced by an input.
void Builder::add_outputs() {
  const Choices::Topic topic(choices, kOutputsTopic);
  const bool followed = choices.chance(hints.neighbours.empty() ? 25 : 70);
  for (const ValueId result : results_) {
    if (!result || model.is_output(result)) continue;
    const Op reader = !followed                                         ? Op()
                      : !hints.neighbours.empty() && choices.chance(80) ? choices.among(hints.neighbours)
                                                                        : Op("Identity");
    const bool may_be_unread = result != results_.front() && model.producer(result) == model.producer(results_.front());
    if (may_be_unread && choices.chance(20)) continue;
    model.add_output(kMain, reader ? neighbour(reader, result, {}) : result);
  }
  for (const NodeId made : model.nodes(kMain)) {
    const std::span<const ValueId> outputs = model.outputs(made);
    if (std::ranges::none_of(outputs, [&](ValueId one) { return model.is_read(one); }))
      model.add_output(kMain, outputs[0]);
  }
}

void Builder::forget(std::span<const program::Slot> slots) {
  for (const program::Slot slot : slots) bindings_[slot.index] = {};
}

std::string_view Builder::unused_name(std::string_view hint) {
  std::string name(hint);
  for (int number = 2; std::ranges::count(names_, name) != 0; ++number) name = fmt::format("{}{}", hint, number);
  return names_.emplace_back(model.keep(name));
}

DType Builder::dtype_for(const Wish& wish) {
  if (wish.dtype != DType::Unknown) return wish.dtype;
  const onnx::Formal formal{.dtypes = wish.allowed};
  if (wish.value && formal.allows(wish.value.dtype()) && !choices.chance(10)) return wish.value.dtype();
  return formal.allows(dtype_) && !choices.chance(5) ? dtype_ : choose_dtype(choices, wish.allowed);
}

Shape Builder::shape_of(ValueId value) {
  Shape shape;
  for (const analysis::Dim dim : analysis.facts(value).shape.value_or(analysis::Dims())) {
    shape.push_back(dim.is_number() ? dim.number() : 1);
  }
  if (element_count(shape).value_or(INT64_MAX) > kMostElements) throw Rejection{"a tensor is too large"};
  return shape;
}

int Builder::pliancy(const Operand& operand) const {
  if (!operand.pattern) return operand.given ? 0 : 2;
  const auto& form = program[operand.pattern].form;
  if (const auto* bind = std::get_if<pattern::Bind>(&form); bind != nullptr && operand.fresh.empty()) {
    if (bindings_[bind->slot.index].bound) return 0;
  }
  if (matches_a_node(program, operand.pattern) || std::holds_alternative<Call>(form)) return 1;
  if (std::holds_alternative<pattern::Equals>(form)) return 4;
  const auto* typed = std::get_if<pattern::Typed>(&form);
  return typed != nullptr && typed->constant ? 3 : 2;
}

ValueId Builder::value(const Operand& operand, Wish wish) {
  if (operand.given) return operand.given;
  forget(operand.fresh);
  if (operand.links != 0) return chain(operand.pattern, operand.links, wish);
  if (operand.pattern) return value(operand.pattern, std::move(wish));
  const ValueId made = leaf(wish, operand.list ? rule_.variables[operand.list.index] : "");
  if (operand.list) bindings_[operand.list.index].list.push_back(made);
  return made;
}

ValueId Builder::value(PatternId id, Wish wish) {
  const Choices::Topic topic(choices, topic_of(id));
  const auto from_setting = [&] { return literal(setting(id, wish.value), wish); };
  return std::visit(
      Overloaded{
          [&](const pattern::Any&) { return leaf(wish, {}); },
          [&](const pattern::Bind& form) { return variable(form, wish); },
          [&](const pattern::Optional& form) { return choices.chance(60) ? value(form.inner, wish) : ValueId(); },
          [&](const pattern::Typed& form) { return annotated(form, wish); },
          [&](const pattern::Equals&) { return from_setting(); }, [&](const pattern::List&) { return from_setting(); },
          [&](const pattern::Alternatives& form) { return value(choices.among(form.options), wish); },
          [&](const pattern::Guarded& form) { return value(form.inner, wish); },
          [&](const Call& form) {
            const std::size_t links = form.repeat == pattern::Repeat::Once         ? 1
                                      : form.repeat == pattern::Repeat::AtMostOnce ? choices.below(2)
                                                                                   : choices.below(4);
            return chain(id, links, wish);
          },
          [&](const pattern::Output& form) {
            const std::vector<ValueId> outputs = outputs_of(form.call, {.dtype = wish.dtype, .allowed = wish.allowed});
            return form.index < outputs.size() ? outputs[form.index] : ValueId();
          },
          [](const auto&) { return ValueId(); }},
      program[id].form);
}

ValueId Builder::variable(const pattern::Bind& form, Wish wish) {
  if (const Binding& known = bindings_[form.slot.index]; known.bound)
    return known.value ? known.value : literal(known.data, wish);
  const auto [first, last] = hints.annotations.equal_range(form.slot);
  for (auto entry = first; entry != last; ++entry)
    apply_annotation(std::get<pattern::Typed>(program[entry->second].form), wish);
  const std::string& name = rule_.variables[form.slot.index];
  const std::size_t values_before = model.value_limit();
  const ValueId made = form.inner ? value(form.inner, wish) : leaf(wish, name);
  if (made && made.index >= values_before && model.producer(made) && !name.empty())
    model.set_name(made, unused_name(name));
  bindings_[form.slot.index] = {.bound = true, .value = made};
  return made;
}

/// The dimensions' variables stay unbound, since the value may come out otherwise than wished.
void Builder::apply_annotation(const pattern::Typed& form, Wish& wish) {
  wish.constant = wish.constant || form.constant;
  std::uint64_t allowed = 0;
  for (const DType dtype : form.dtypes) allowed |= std::uint64_t{1} << static_cast<int>(dtype);
  if (allowed != 0) wish.allowed &= allowed;
  if (!form.shape) return;
  const std::vector<Binding> before = bindings_;
  const Shape proposal = wish.value   ? wish.value.shape()
                         : wish.shape ? *wish.shape
                                      : choose_shape(choices, usual_rank());
  wish.shape = to_shape(setting(form.shape, Tensor::of_ints(proposal)));
  bindings_ = before;
}

ValueId Builder::annotated(const pattern::Typed& form, Wish wish) {
  apply_annotation(form, wish);
  const ValueId made = value(form.inner, std::move(wish));
  if (made && form.shape) setting(form.shape, Tensor::of_ints(shape_of(made)));
  return made;
}

ValueId Builder::leaf(const Wish& wish, std::string_view name) {
  if (wish.value) {
    const Shape& shape = wish.shape.value_or(wish.value.shape());
    return model.add_constant(kMain, fit_tensor(dtype_for(wish), shape, padded_numbers(wish.value)),
                              name.empty() ? "c" : name);
  }
  if (!wish.constant && !hints.neighbours.empty() && neighbours_ < 2 && choices.chance(15)) {
    return neighbour(choices.among(hints.neighbours), {}, wish);
  }
  const DType dtype = dtype_for(wish);
  const Shape shape = wish.shape ? *wish.shape : choose_shape(choices, usual_rank());
  if (element_count(shape).value_or(INT64_MAX) > kMostElements) throw Rejection{"a tensor is too large"};
  const std::string_view own_name = unused_name(name.empty() ? "v" : name);
  if (wish.constant || choices.chance(wish.style ? 50 : 12)) {
    const ValueId constant =
        model.add_constant(kMain, choose_constant(choices, dtype, shape, hints.numbers, wish.style));
    model.set_name(constant, own_name);
    return constant;
  }
  const ValueId input = model.add_input(kMain, own_name, fixed_type(dtype, shape));
  instance.shapes[input] = shape;
  return input;
}

ValueId Builder::literal(const Tensor& data, const Wish& wish) {
  if (!data) return {};
  if (data.dtype() == DType::String) return model.add_constant(kMain, data, "c");
  Shape shape = data.shape();
  if (shape.empty()) shape = wish.value ? wish.value.shape() : wish.shape.value_or(Shape());
  return model.add_constant(kMain, fit_tensor(dtype_for(wish), shape, padded_numbers(data)), "c");
}

ValueId Builder::chain(PatternId id, std::size_t links, const Wish& wish) {
  const Call& call = std::get<Call>(program[id].form);
  if (links != 0) return node(id, wish, links - 1).front();
  return call.inputs.empty() ? ValueId() : value(call.inputs.front(), wish);
}

std::vector<Operand> Builder::operands_of(const Call& call) {
  std::vector<Operand> operands;
  const auto add_given = [&](std::span<const ValueId> values) {
    for (const ValueId given : values) operands.push_back({.given = given});
  };
  for (const PatternId id : call.inputs) {
    const auto& form = program[id].form;
    const auto* output = std::get_if<pattern::Output>(&form);
    if (const auto* rest = std::get_if<pattern::Rest>(&form)) {
      if (rest->slot && std::exchange(bindings_[rest->slot.index].bound, true)) {
        add_given(bindings_[rest->slot.index].list);
      } else {
        operands.insert(operands.end(), choices.below(3) + (call.inputs.size() == 1 ? 1 : 0), {.list = rest->slot});
      }
    } else if (const auto* each = std::get_if<pattern::Each>(&form)) {
      operands.insert(operands.end(), 1 + choices.weighted({15, 55, 30}),
                      {.pattern = each->element, .fresh = each->collected});
    } else if (output != nullptr && output->index == std::get<Call>(program[output->call].form).outputs.size()) {
      const std::vector<ValueId> outputs = outputs_of(output->call, {});
      add_given(std::span(outputs).subspan(output->index));
    } else {
      operands.push_back({.pattern = id});
    }
  }
  return operands;
}

std::vector<ValueId> Builder::outputs_of(PatternId call, const Wish& wish) {
  const auto built = std::ranges::find(lines_, call, &decltype(lines_)::value_type::first);
  if (built != lines_.end()) return built->second;
  std::vector<ValueId> outputs = node(call, wish);
  lines_.emplace_back(call, outputs);
  return outputs;
}

std::vector<ValueId> Builder::node(PatternId id, const Wish& wish, std::size_t links) {
  const Choices::Topic topic(choices, topic_of(id));
  const Call& call = std::get<Call>(program[id].form);
  const Op op = choices.among(call.ops);
  std::vector<Operand> operands = operands_of(call);
  if (links != 0 && !operands.empty()) operands.front() = {.pattern = id, .links = links};
  std::size_t count = call.outputs.size() + (call.more_outputs ? choices.below(3) : 0);
  if (call.outputs.empty()) ++count;
  return NodePlan(*this, op, call, std::move(operands), wish, count).build();
}

ValueId Builder::neighbour(Op op, ValueId operand, const Wish& wish) {
  const Call any{.others = pattern::Others::Any};
  const onnx::Schema* schema = onnx::find_schema(op, model.opset(kMain));
  if (schema == nullptr) throw Rejection{"an operator that a condition names is not in the opset"};
  std::vector<Operand> operands(std::max(schema->min_inputs, 1));
  operands.front().given = operand;
  ++neighbours_;
  return NodePlan(*this, op, any, std::move(operands), wish, schema->min_outputs).build().front();
}

}  // namespace regraft::verify
