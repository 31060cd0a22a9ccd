// Keeping facts current as the model is edited.

#include <algorithm>
#include <utility>

#include "analysis/state.hpp"

namespace regraft::analysis {

const Facts* Analysis::State::refine(const Facts* old_facts, const Facts* new_facts) {
  if (old_facts == new_facts) return old_facts;
  const bool only_typed = !old_facts->constant && !old_facts->elements && !old_facts->fraction && !old_facts->invalid;
  if (new_facts == nothing_known && only_typed) return old_facts;
  Facts merged = *new_facts;
  if (merged.dtype == DType::Unknown) merged.dtype = old_facts->dtype;
  if (!merged.shape) {
    merged.shape = old_facts->shape;
  } else if (old_facts->shape && old_facts->shape->size() == merged.shape->size()) {
    for (std::size_t axis = 0; axis < merged.shape->size(); ++axis) {
      Dim& dim = (*merged.shape)[axis];
      if (!dim.is_number()) dim = dims.simpler((*old_facts->shape)[axis], dim);
    }
  }
  if (merged.elements && old_facts->elements && old_facts->elements->size() == merged.elements->size()) {
    for (std::size_t i = 0; i < merged.elements->size(); ++i) {
      const Dim old = (*old_facts->elements)[i];
      Dim& element = (*merged.elements)[i];
      if (dims.freshness(old) != 0 && dims.freshness(element) > dims.freshness(old)) element = old;
    }
  }
  return intern(std::move(merged));
}

void Analysis::State::rederive(NodeId node, std::vector<ValueId>& changed) {
  if (std::ranges::none_of(model.outputs(node), [&](ValueId output) { return known(output) != nullptr; })) return;
  for (const ValueId input : model.inputs(node)) facts(input);
  const Facts* repeated = recall(node);
  const FactList outputs = repeated != nullptr ? FactList{repeated} : derive(node);
  for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
    const ValueId value = model.output(node, slot);
    const Facts* old = known(value);
    if (old == nullptr) continue;
    const bool was_seen = old->constant && constants.forget(value);
    slots[value.index] = refine(old, outputs[slot]);
    if (was_seen || slots[value.index] != old) changed.push_back(value);
  }
}

// `changed` is the queue too. A value that changes again is listed again, which is how its readers hear of it.
void Analysis::State::propagate(std::vector<ValueId>& changed, std::size_t first) {
  for (; first < changed.size(); ++first) {
    const ValueId value = changed[first];
    NodeId previous;
    for (const Use use : model.readers(value)) {
      if (std::exchange(previous, use.node) != use.node) rederive(use.node, changed);
    }
    const NodeId owner = model.graph(model.graph_of(value)).owner;
    if (owner && model.is_output(value)) rederive(owner, changed);
  }
}

void Analysis::node_changed(NodeId node, std::vector<ValueId>& changed) {
  const std::size_t first = changed.size();
  state_->rederive(node, changed);
  state_->propagate(changed, first);
}

void Analysis::became_constant(ValueId value, std::vector<ValueId>& changed) {
  State& state = *state_;
  const Facts* old = state.known(value);
  if (old == nullptr) return;
  state.slots[value.index] = state.refine(old, state.of_source(value));
  const Tensor *cached = state.constants.find(value), *stored = state.stored_constant(value);
  const bool as_seen = cached != nullptr && stored != nullptr && *cached == *stored;
  const bool differs = state.constants.forget(value) && !as_seen;
  if (as_seen) state.constants.note_seen(value);
  if (!differs && state.slots[value.index] == old) return;
  changed.push_back(value);
  state.propagate(changed, changed.size() - 1);
}

}  // namespace regraft::analysis
