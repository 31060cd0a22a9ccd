#include "analysis/budget.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <vector>

#include "analysis/site.hpp"

namespace regraft::analysis {
namespace {

constexpr std::int64_t kAllowance = std::int64_t{512} << 10;
constexpr std::int64_t kNodeBytes = 32;  // The least that a node takes in a file.

/// Whether at least `wanted` bytes go with the nodes `removed`.
bool frees(const Model& model, std::int64_t wanted, std::span<const NodeId> removed, std::span<const ValueId> kept) {
  boost::unordered_flat_set<std::uint32_t> gone;
  boost::unordered_flat_map<std::uint32_t, std::size_t> lost_readers;
  std::vector<NodeId> pending;
  const auto remove = [&](NodeId node) {
    if (gone.insert(node.index).second) pending.push_back(node);
  };
  const auto is_unused = [&](ValueId value) {
    return !value || (lost_readers[value.index] == model.reader_count(value) && !model.is_output(value) &&
                      std::ranges::count(kept, value) == 0);
  };
  std::ranges::for_each(removed, remove);
  while (!pending.empty() && wanted > 0) {
    const NodeId node = pending.back();
    pending.pop_back();
    wanted -= kNodeBytes;
    for (const Attribute& attribute : model.attributes(node)) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) wanted -= std::ssize(tensor->bytes());
    }
    for (const ValueId input : model.inputs(node)) {
      if (!input) continue;
      ++lost_readers[input.index];
      if (!is_unused(input)) continue;
      if (const NodeId maker = model.producer(input)) {
        if (std::ranges::all_of(model.outputs(maker), is_unused)) remove(maker);
      } else if (const Tensor* tensor = model.initializer(input); tensor != nullptr && !model.is_overridable(input)) {
        wanted -= std::ssize(tensor->bytes());
      }
    }
  }
  return wanted <= 0;
}

}  // namespace

std::optional<std::int64_t> predicted_bytes(const Facts& facts) {
  constexpr std::int64_t kTooMany = std::int64_t{1} << 48;
  const std::optional<Shape> shape = as_numbers(facts.shape);
  if (!shape) return std::nullopt;
  return std::min(byte_count(facts.dtype, *shape).value_or(kTooMany), kTooMany);
}

SizeBudget::SizeBudget(const Model& model) : limit_(model.constant_bytes() + model.constant_bytes() / 8 + kAllowance) {}

bool SizeBudget::allows(const Model& model, std::int64_t added, std::span<const NodeId> removed,
                        std::span<const ValueId> kept) const {
  const std::int64_t room = std::max<std::int64_t>(limit_ - model.constant_bytes(), 0);
  return added <= room || frees(model, added - room, removed, kept);
}

bool SizeBudget::is_paid_for(const Model& model, std::int64_t added, std::span<const NodeId> removed,
                             std::span<const ValueId> kept) {
  return frees(model, added, removed, kept);
}

}  // namespace regraft::analysis
