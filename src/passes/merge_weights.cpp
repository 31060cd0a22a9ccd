// Makes equal initializers one.

#include <boost/container_hash/hash.hpp>
#include <string_view>

#include "passes/pass.hpp"
#include "passes/scoped_table.hpp"

namespace regraft::passes {
namespace {

constexpr std::size_t kSample = 64;

std::size_t hash_bytes(std::size_t seed, std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  boost::hash_combine(seed, std::hash<std::string_view>()(text));
  return seed;
}

/// Reads only the middle of a large tensor, whose other pages then stay on disk.
std::size_t hash_sample(const Tensor& tensor) {
  std::size_t seed = boost::hash_value(tensor.shape());
  boost::hash_combine(seed, tensor.dtype());
  boost::hash_combine(seed, tensor.storage().strings);
  const std::span<const std::byte> bytes = tensor.bytes();
  return hash_bytes(seed, bytes.size() <= kSample ? bytes : bytes.subspan((bytes.size() - kSample) / 2, kSample));
}

}  // namespace

std::size_t merge_weights(Context& context) {
  Model& model = context.model;
  // The second table is for tensors whose samples agree with that of a different one, as in pruned weights.
  ScopedTable<ValueId> by_sample(model);
  ScopedTable<ValueId> by_content(model);
  std::size_t count = 0;
  for (const GraphId graph : model.graphs()) {
    for (const ValueId value : std::vector(model.graph(graph).initializers)) {
      const Tensor* tensor = model.is_live(value) ? model.initializer(value) : nullptr;
      // The elements of a type that we do not know may be somewhere that we do not look.
      if (tensor == nullptr || (bit_width(tensor->dtype()) == 0 && tensor->dtype() != DType::String)) continue;
      if (model.is_overridable(value) || model.is_output(value)) continue;
      const auto is_equal = [&](ValueId other) { return other == value || *model.initializer(other) == *tensor; };
      const std::size_t sample = hash_sample(*tensor);
      ValueId first = by_sample.find_or_add(graph, sample, value, [](ValueId) { return true; });
      if (!is_equal(first)) first = by_content.find_or_add(graph, hash_bytes(sample, tensor->bytes()), value, is_equal);
      if (first == value) continue;
      context.replace(value, first);
      model.erase_unused(value);
      ++count;
    }
  }
  return count;
}

}  // namespace regraft::passes
