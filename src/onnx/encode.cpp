#include "onnx/encode.hpp"

#include <algorithm>
#include <ranges>
#include <string>

#include "onnx/schema.hpp"
#include "support/overloaded.hpp"

namespace regraft::onnx {
namespace {

using proto::attribute::Type;
using wire::Field;
using wire::Writer;

void encode_entry(Writer& out, std::uint32_t number, std::string_view key, std::string_view value) {
  out.message(number, [&] {
    out.bytes(proto::entry::kKey, key);
    out.bytes(proto::entry::kValue, value);
  });
}

/// A reference carries the type of what it stands for, which only the operator's schema can tell.
Type reference_type(Op op, Symbol name) {
  constexpr Type kByKind[] = {Type::Int,     Type::Float,  Type::String, Type::Ints,     Type::Floats,
                              Type::Strings, Type::Tensor, Type::Graph,  Type::Undefined};
  for (const Schema& schema : schema_versions(op) | std::views::reverse) {
    if (const AttributeSchema* known = schema.attribute(name)) return kByKind[static_cast<int>(known->kind)];
  }
  return Type::Undefined;
}

/// Tensors may move to or from a data file, and graphs are edited in place, so these two are always written anew.
bool holds_messages(const AttributeValue& value) {
  return std::holds_alternative<Tensor>(value) || std::holds_alternative<std::vector<Tensor>>(value) ||
         std::holds_alternative<GraphId>(value) || std::holds_alternative<std::vector<GraphId>>(value);
}

/// Writes the fields that hold a value, and returns its type.
Type encode_value(Writer& out, const AttributeValue& value, const AttributeEncoder& encoder) {
  using namespace proto::attribute;
  const auto element =
      Overloaded{[&](std::uint32_t number, std::int64_t integer) { out.integer(number, integer); },
                 [&](std::uint32_t number, float real) { out.real32(number, real); },
                 [&](std::uint32_t number, const std::string& text) { out.bytes(number, text); },
                 [&](std::uint32_t number, GraphId graph) { out.message(number, [&] { encoder.write_graph(graph); }); },
                 [&](std::uint32_t number, const Tensor& tensor) {
                   out.message(number, [&] { encode_tensor(out, tensor, std::nullopt, encoder.place); });
                 }};
  constexpr std::uint32_t kByAlternative[] = {kInt,    kFloat,   kString, kInts,   kFloats, kStrings,
                                              kTensor, kTensors, kGraph,  kGraphs, 1,       1};
  static_assert(std::size(kByAlternative) == std::variant_size_v<AttributeValue>);
  const std::uint32_t number = kByAlternative[value.index()];
  std::visit(Overloaded{[](AttributeReference) {}, [](OpaqueAttribute) {},
                        [&]<class T>(const std::vector<T>& list) {
                          for (const T& item : list) element(number, item);
                        },
                        [&](const auto& item) { element(number, item); }},
             value);
  return static_cast<Type>(number - 1);
}

}  // namespace

Passthrough::Passthrough(Writer& out, Source source, std::uint64_t replaced) : out_(out) {
  for (const Field& field : wire::Fields(source)) {
    if ((replaced >> std::min(field.number, 63U) & 1) != 0) continue;
    fields_.emplace_back() = field;  // `push_back` would keep every field out of the registers.
    lowest_ = std::min(lowest_, field.number);
  }
}

std::string_view Passthrough::text(std::uint32_t number) const {
  const auto found = std::find_if(fields_.rbegin(), fields_.rend(), [&](const Field& f) { return f.number == number; });
  return found == fields_.rend() ? std::string_view() : found->bytes();
}

void Passthrough::copy_below(std::uint32_t number) {
  lowest_ = kDone;
  for (Field& field : fields_) {
    if (field.number < number) {
      out_.borrow(field.whole);
      field.number = kDone;
    }
    lowest_ = std::min(lowest_, field.number);
  }
}

void Passthrough::filter(std::uint32_t number, const std::function<bool(Source)>& keeps) {
  for (Field& field : fields_) {
    if (field.number == number && !keeps(field.bytes())) field.number = kDone;
  }
  reach(number + 1);
}

void Passthrough::rewrite(std::uint32_t number, const std::function<void(Source)>& write) {
  reach(number);
  filter(number, [&](Source entry) {
    out_.message(number, [&] { write(entry); });
    return false;
  });
}

bool Passthrough::has(std::uint32_t number) const {
  return std::ranges::find(fields_, number, &Field::number) != fields_.end();
}

bool Passthrough::drop(std::uint32_t number) {
  reach(number);
  if (lowest_ != number) return false;
  for (Field& field : fields_) {
    if (field.number == number) field.number = kDone;
  }
  copy_below(number);
  return true;
}

void Passthrough::set(std::uint32_t number, std::string_view value) {
  if (drop(number) || !value.empty()) out_.bytes(number, value);
}

void Passthrough::set(std::uint32_t number, std::int64_t value) {
  if (drop(number) || value != 0) out_.integer(number, value);
}

void Passthrough::set_domain(std::uint32_t number, Symbol domain) {
  set(number, domain ? domain.text() : text(number) == "ai.onnx" ? "ai.onnx" : "");
}

void encode_tensor(Writer& out, const Tensor& tensor, std::optional<std::string_view> name, const PlaceTensor& place) {
  using namespace proto::tensor;
  constexpr std::uint64_t kData =
      field_set({kFloatData, kInt32Data, kInt64Data, kRawData, kDoubleData, kUInt64Data, kExternalData, kDataLocation});
  const Tensor::Storage& storage = tensor.storage();
  const std::optional<Placement> placement = place && !storage.bytes.empty() ? place(tensor) : std::nullopt;
  const bool keeps_data = !storage.source.empty() && !storage.external && !placement;
  Passthrough rest(out, storage.source, keeps_data ? 0 : kData);
  if (storage.source.empty()) {
    for (const std::int64_t size : storage.shape) out.integer(kDims, size);
    out.integer(kDataType, static_cast<std::int64_t>(storage.dtype));
    for (const std::string& element : storage.strings) out.bytes(kStringData, element);
  }
  if (name) rest.set(kName, *name);
  if (placement) {
    rest.reach(kExternalData);
    encode_entry(out, kExternalData, "location", placement->location);
    encode_entry(out, kExternalData, "offset", std::to_string(placement->offset));
    encode_entry(out, kExternalData, "length", std::to_string(storage.bytes.size()));
    out.integer(kDataLocation, kExternal);
  } else if (!keeps_data && storage.dtype != DType::String) {
    rest.reach(kRawData);
    out.header(kRawData, storage.bytes.size());
    out.borrow(as_text(storage.bytes));
  }
  rest.finish();
}

void encode_type(Writer& out, const TensorType& type) {
  out.message(proto::type::kTensor, [&] {
    out.integer(proto::tensor_type::kElementType, static_cast<std::int64_t>(type.dtype));
    if (!type.shape) return;
    out.message(proto::tensor_type::kShape, [&] {
      for (const Dimension& dimension : *type.shape) {
        out.message(proto::shape::kDim, [&] {
          if (dimension.size >= 0) return out.integer(proto::dim::kValue, dimension.size);
          if (dimension.name) out.bytes(proto::dim::kParam, dimension.name.text());
        });
      }
    });
  });
}

bool is_verbatim(const Attribute& attribute) {
  // Inlining points a reference elsewhere, while its source goes on giving its type.
  return !attribute.source.empty() && !holds_messages(attribute.value) &&
         !std::holds_alternative<AttributeReference>(attribute.value) &&
         wire::find_bytes(attribute.source, proto::attribute::kName) == attribute.name.text();
}

void AttributeEncoder::encode(Writer& out, Op op, const Attribute& attribute) const {
  using namespace proto::attribute;
  const AttributeValue& value = attribute.value;
  if (is_verbatim(attribute)) return out.borrow(attribute.source);
  const auto* opaque = std::get_if<OpaqueAttribute>(&value);
  const auto* reference = std::get_if<AttributeReference>(&value);
  const bool is_new = attribute.source.empty();
  const Source source = opaque != nullptr && is_new ? opaque->source : attribute.source;
  Passthrough rest(out, source, holds_messages(value) ? field_set({kTensor, kTensors, kGraph, kGraphs}) : 0);
  rest.set(kName, attribute.name.text());
  if (!is_new && !holds_messages(value) && reference == nullptr) return rest.finish();
  const Type type = reference != nullptr ? reference_type(op, attribute.name) : encode_value(out, value, *this);
  if (is_new && type != Type::Undefined) out.integer(kType, static_cast<std::int64_t>(type));
  if (reference != nullptr) rest.set(kReference, reference->name.text());
  rest.finish();
}

}  // namespace regraft::onnx
