#pragma once

#include <boost/container/small_vector.hpp>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "onnx/proto.hpp"
#include "regraft/attribute.hpp"
#include "support/wire.hpp"

// The leaves of a model as messages: types, attributes and tensors.
namespace regraft::onnx {

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A set of field numbers below 64.
constexpr std::uint64_t field_set(std::initializer_list<std::uint32_t> numbers) {
  std::uint64_t set = 0;
  for (const std::uint32_t number : numbers) set |= std::uint64_t{1} << number;
  return set;
}

/// The fields of a Source that pass through, merged by number with those that the caller writes. That is protobuf's
/// own order, so an unchanged part comes out as the same bytes.
class Passthrough {
 public:
  /// Leaves out the `replaced` fields. Bit 63 stands for all the higher numbers too.
  Passthrough(wire::Writer& out, Source source, std::uint64_t replaced);

  /// The last string of that number that is still to be written, or empty.
  std::string_view text(std::uint32_t number) const;
  /// Call before writing fields of this number.
  void reach(std::uint32_t number) {
    if (lowest_ < number) copy_below(number);
  }
  /// Writes the source's repeated field without the entries that `keeps` turns down.
  void filter(std::uint32_t number, const std::function<bool(Source)>& keeps);
  /// Writes a field in place of the source's. An empty value is written only where the source had one.
  void set(std::uint32_t number, std::string_view value);
  void set(std::uint32_t number, std::int64_t value);
  /// Like `set`, but "ai.onnx" stays if that is how the source spells the standard domain.
  void set_domain(std::uint32_t number, Symbol domain);
  /// Writes each entry of the source's repeated field through `write`.
  void rewrite(std::uint32_t number, const std::function<void(Source)>& write);
  bool has(std::uint32_t number) const;
  void finish() { reach(UINT32_MAX); }

 private:
  void copy_below(std::uint32_t number);
  bool drop(std::uint32_t number);

  wire::Writer& out_;
  boost::container::small_vector<wire::Field, 6> fields_;  // A field that is dealt with gets the number kDone.
  static constexpr std::uint32_t kDone = UINT32_MAX;
  std::uint32_t lowest_ = kDone;  // No field that is left has a lower number.
};

struct Placement {
  std::string_view location;
  std::uint64_t offset = 0;
};
/// Says where in a data file a tensor's bytes will be, or nothing if they are to be in the model. May be empty.
using PlaceTensor = std::function<std::optional<Placement>(const Tensor&)>;

// Each of these writes the fields of one message.

/// A TensorProto. Without a name it keeps that of its source. `out` borrows the elements.
void encode_tensor(wire::Writer& out, const Tensor& tensor, std::optional<std::string_view> name,
                   const PlaceTensor& place);
void encode_type(wire::Writer& out, const TensorType& type);

/// Whether the attribute is written as its source is.
bool is_verbatim(const Attribute& attribute);

struct AttributeEncoder {
  PlaceTensor place;
  std::function<void(GraphId)> write_graph;

  /// An AttributeProto of a node whose operator is `op`.
  void encode(wire::Writer& out, Op op, const Attribute& attribute) const;
};

}  // namespace regraft::onnx
