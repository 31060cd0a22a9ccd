// The walk that computes facts on demand, and the facts of values that no node makes.

#include "analysis/analysis.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <utility>

#include "analysis/placeholder.hpp"
#include "analysis/state.hpp"

namespace regraft::analysis {

std::size_t Analysis::State::FactsHash::operator()(const Facts& facts) const {
  std::size_t hash = static_cast<std::size_t>(facts.dtype) * 2 + (facts.constant ? 1 : 0);
  for (const std::optional<Dims>* list : {&facts.shape, &facts.elements}) {
    if (!*list) continue;
    boost::hash_combine(hash, (*list)->size());
    for (const Dim dim : **list) boost::hash_combine(hash, dim.number() ^ std::int64_t{dim.expression()} << 24);
  }
  if (facts.fraction) boost::hash_combine(hash, facts.fraction->numerator.expression());
  return hash;
}

void Analysis::State::forget(ValueId value) {
  const Facts* old = std::exchange(slots[value.index], nullptr);
  if (old != nullptr && old->constant) constants.forget(value);
}

const Tensor* Analysis::State::stored_constant(ValueId value) const {
  return model.producer(value) || model.is_overridable(value) ? nullptr : model.initializer(value);
}

Facts Analysis::State::declared(ValueId value) {
  const TensorType* type = model.declared_type(value);
  if (type == nullptr) return {};
  Facts facts{.dtype = type->dtype};
  if (!type->shape) return facts;
  facts.shape.emplace();
  for (const Dimension& dim : *type->shape) {
    facts.shape->push_back(dim.size >= 0                     ? Dim(dim.size)
                           : is_placeholder(dim.name.text()) ? dims.fresh_size()
                           : is_tried_as_zero(dim.name)      ? Dim(0)
                                                             : dims.named(dim.name));
  }
  return facts;
}

const Facts* Analysis::State::of_source(ValueId value) {
  if (const Tensor* tensor = stored_constant(value)) return intern(facts_of(*tensor));
  Facts facts = declared(value);
  // Nothing holds the caller of a function, or the owner of a body, to the shape that is declared inside.
  if (model.is_input(value) && model.graph_of(value) != Model::main_graph()) facts.shape.reset();
  return intern(std::move(facts));
}

[[gnu::always_inline]] inline bool Analysis::State::request_operands(NodeId node) {
  const std::size_t before = pending.size();
  const auto request = [&](ValueId value) {
    if (value && known(value) == nullptr) pending.push_back({value});
  };
  std::ranges::for_each(model.inputs(node), request);
  if (model.has_nested_graphs(node)) std::ranges::for_each(model.captures(node), request);
  return pending.size() != before;
}

void Analysis::State::settle(NodeId node) {
  const FactList outputs = derive(node);
  for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
    const ValueId value = model.output(node, slot);
    if (value && known(value) == nullptr) set(value, outputs[slot]);
  }
}

const Facts& Analysis::State::compute(ValueId value) {
  if (!value) return *nothing_known;
  const std::size_t base = pending.size();
  pending.push_back({value});
  while (pending.size() > base) {
    const ValueId next = pending.back().value;
    if (known(next) == nullptr) {
      const NodeId maker = model.producer(next);
      const NodeId node = maker ? maker : iterating_owner(next);
      if (node && !std::exchange(pending.back().has_requested, true) && request_operands(node)) continue;
      if (const Facts* repeated = maker ? recall(maker) : nullptr) {
        set(next, repeated);
      } else {
        if (node) settle(node);
        if (known(next) == nullptr) set(next, of_source(next));
      }
    }
    pending.pop_back();
  }
  return *known(value);
}

Analysis::Analysis(const Model& model) : state_(std::make_unique<State>(model)) {}
Analysis::~Analysis() = default;

const Model& Analysis::model() const { return state_->model; }
DimAlgebra& Analysis::dims() { return state_->dims; }

CustomInference Analysis::set_custom_inference(CustomInference infer) {
  return std::exchange(state_->custom_inference, std::move(infer));
}

const Facts& Analysis::facts(ValueId value) { return state_->facts(value); }
bool Analysis::has_facts(ValueId value) const { return state_->known(value) != nullptr; }
void Analysis::prefetch(ValueId value) const {
  if (value.index < state_->slots.size()) __builtin_prefetch(static_cast<const void*>(&state_->slots[value.index]));
}
bool Analysis::is_constant(ValueId value) { return value && (state_->stored_constant(value) || facts(value).constant); }
Tensor Analysis::constant(ValueId value) { return value ? state_->constant(value) : Tensor(); }
bool Analysis::may_vary(NodeId node) { return state_->may_vary(node); }

TensorType Analysis::tensor_type(const Facts& facts) {
  TensorType type{.dtype = facts.dtype};
  if (!facts.shape) return type;
  type.shape.emplace();
  for (const Dim dim : *facts.shape) {
    type.shape->push_back({dim.is_number() ? dim.number() : -1, dims().name_of(dim).value_or(Symbol())});
  }
  return type;
}

std::string Analysis::to_string(const Facts& facts) {
  std::string text(regraft::to_string(facts.dtype));
  if (!facts.shape) return text;
  text += '[';
  for (std::size_t i = 0; i < facts.shape->size(); ++i)
    text.append(i == 0 ? "" : ",") += dims().to_string((*facts.shape)[i]);
  return text + ']';
}

void Analysis::forget_drafts(std::size_t first_value) {
  State& state = *state_;
  const std::size_t limit = state.model.value_limit();
  for (std::size_t index = first_value; index < state.used_slots; ++index) {
    if (index >= limit || !state.model.is_live(ValueId(index))) state.forget(ValueId(index));
  }
  state.used_slots = std::min(state.used_slots, std::max(limit, first_value));
}

}  // namespace regraft::analysis
