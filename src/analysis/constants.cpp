// The values of constants, computed on demand.

#include <algorithm>
#include <utility>

#include "analysis/evaluate.hpp"
#include "analysis/state.hpp"

namespace regraft::analysis {
namespace {

const Op kCastLike("CastLike"), kConstant("Constant");

constexpr std::size_t kLargeTensor = 4096;
constexpr std::size_t kCacheBytes = std::size_t{64} << 20;
constexpr std::size_t kSparedAtWork = 8;  // Enough that two paths from one huge tensor do not each compute it.

/// The size beyond which a tensor is not computed. Dequantising 4-bit weights makes them 8 times as large.
std::int64_t largest_tensor(const Model& model) { return 8 * model.constant_bytes() + (std::int64_t{32} << 20); }

std::size_t large_size(const std::optional<Tensor>& entry) {
  return entry && *entry && entry->bytes().size() >= kLargeTensor ? entry->bytes().size() : 0;
}

}  // namespace

const Tensor* ConstantCache::find(ValueId value) const {
  const auto found = entries_.find(value.index);
  return found != entries_.end() && found->second ? &*found->second : nullptr;
}

void ConstantCache::release(std::optional<Tensor>& entry) {
  large_bytes_ -= large_size(entry);
  entry.reset();
}

void ConstantCache::store(ValueId value, Tensor tensor) {
  std::optional<Tensor>& entry = entries_[value.index];
  release(entry);
  entry = std::move(tensor);
  large_bytes_ += large_size(entry);
  if (large_size(entry) != 0) large_.push_back(value);
}

void ConstantCache::note_seen(ValueId value) { release(entries_[value.index]); }

bool ConstantCache::forget(ValueId value) {
  const auto found = entries_.find(value.index);
  if (found == entries_.end()) return false;
  release(found->second);
  entries_.erase(found);
  return true;
}

void ConstantCache::trim(std::size_t spared) {
  for (; large_bytes_ > kCacheBytes && large_.size() > spared; large_.pop_front()) {
    const auto found = entries_.find(large_.front().index);
    if (found != entries_.end() && large_size(found->second) != 0) release(found->second);
  }
}

std::optional<Tensor> Analysis::State::at_hand(ValueId value) {
  if (!value) return Tensor();
  if (const Tensor* stored = stored_constant(value)) {
    if (known(value) != nullptr) constants.note_seen(value);
    return *stored;
  }
  const Facts& found = facts(value);
  if (!found.constant || !model.producer(value)) return Tensor();
  if (const Tensor* cached = constants.find(value)) return *cached;
  const NodeId node = model.producer(value);
  if (model.op(node) == kConstant) {
    constants.note_seen(value);
    return constant_attribute(model.attributes(node));
  }
  const std::optional<Shape> numbers = as_numbers(found.elements), shape = as_numbers(found.shape);
  if (!numbers || !shape) return std::nullopt;
  return Tensor::from_numbers(found.dtype, *shape, *numbers).value_or(Tensor());
}

std::vector<Tensor> Analysis::State::evaluate_node(NodeId node, std::span<const Tensor> inputs) {
  const std::span<const ValueId> outputs = model.outputs(node);
  std::size_t count = outputs.size();
  // An output that is left out must not be asked for: its presence can change what the others mean.
  while (model.op(node).name() != "Split" && count > 1 && !outputs[count - 1]) --count;
  std::optional<std::vector<Tensor>> results;
  if (inputs.size() == model.inputs(node).size()) {
    results =
        evaluate({model.op(node), record_of(node).opset, model.attributes(node), inputs, count, largest_tensor(model)});
  }
  if (!results) results.emplace();
  results->resize(outputs.size());
  for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
    if (outputs[slot] && facts(outputs[slot]).constant) constants.store(outputs[slot], (*results)[slot]);
  }
  return std::move(*results);
}

Tensor Analysis::State::constant(ValueId value) {
  std::optional<Tensor> result = at_hand(value);
  if (result) return std::move(*result);
  // A frame holds the inputs that it has so far, so the cache is free to drop them.
  struct Frame {
    ValueId value;
    std::vector<Tensor> inputs;
  };
  std::vector<Frame> frames{{value}};
  while (!frames.empty()) {
    Frame& frame = frames.back();
    const NodeId node = model.producer(frame.value);
    const bool failed = result && !*result && model.input(node, frame.inputs.size());
    if (result && !failed) frame.inputs.push_back(std::move(*result));
    const ValueId next = model.input(node, frame.inputs.size());
    if (failed || frame.inputs.size() == model.inputs(node).size()) {
      result = std::move(evaluate_node(node, frame.inputs)[model.output_slot(frame.value)]);
      frames.pop_back();
      constants.trim(frames.empty() ? 1 : kSparedAtWork);
    } else if (model.op(node) == kCastLike && frame.inputs.size() == 1) {
      result = Tensor({.dtype = facts(frame.value).dtype, .shape = {0}});
    } else if (result = at_hand(next); !result) {
      frames.push_back({next});
    }
  }
  return std::move(*result);
}

}  // namespace regraft::analysis
