// A model in ONNX text syntax. libonnx's own printer rounds floats, leaves out the elements of most types and forgets
// the defaults of functions, so this is ours. What it writes is parsed again and compared with the model.

#include <fmt/format.h>
#include <google/protobuf/descriptor.h>
#include <onnx/defs/parser.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "onnx/module/module.hpp"
#include "support/wire.hpp"

namespace regraft::onnx::module {
namespace {

using namespace ::onnx;
using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

template <class Stored, class List>
void unpack(const std::string& bytes, List* list) {
  for (std::size_t at = 0; at + sizeof(Stored) <= bytes.size(); at += sizeof(Stored)) {
    Stored element{};
    std::memcpy(&element, &bytes[at], sizeof element);
    list->Add(element);
  }
}

/// Moves raw_data to the typed field, which is where the parser puts elements.
void make_typed(TensorProto& tensor) {
  const std::string& raw = tensor.raw_data();
  switch (tensor.data_type()) {
    case TensorProto::FLOAT:
    case TensorProto::COMPLEX64: unpack<float>(raw, tensor.mutable_float_data()); break;
    case TensorProto::DOUBLE:
    case TensorProto::COMPLEX128: unpack<double>(raw, tensor.mutable_double_data()); break;
    case TensorProto::INT64: unpack<std::int64_t>(raw, tensor.mutable_int64_data()); break;
    case TensorProto::UINT64: unpack<std::uint64_t>(raw, tensor.mutable_uint64_data()); break;
    case TensorProto::UINT32: unpack<std::uint32_t>(raw, tensor.mutable_uint64_data()); break;
    case TensorProto::INT32: unpack<std::int32_t>(raw, tensor.mutable_int32_data()); break;
    case TensorProto::INT16: unpack<std::int16_t>(raw, tensor.mutable_int32_data()); break;
    case TensorProto::INT8: unpack<std::int8_t>(raw, tensor.mutable_int32_data()); break;
    case TensorProto::UINT16:
    case TensorProto::FLOAT16:
    case TensorProto::BFLOAT16: unpack<std::uint16_t>(raw, tensor.mutable_int32_data()); break;
    default: unpack<std::uint8_t>(raw, tensor.mutable_int32_data());
  }
  tensor.clear_raw_data();
}

/// Whether a name can stand without quotes wherever a name can stand.
bool is_plain(const std::string& name) {
  const auto is_word = [](char c) {
    return (c >= '0' && c <= '9') || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z');
  };
  return !name.empty() && name[0] > '9' && std::ranges::all_of(name, is_word) &&
         !PrimitiveTypeNameMap::IsTypeName(name) && name != "seq" && name != "map" && name != "optional" &&
         name != "sparse_tensor";
}

/// Also brings the model to the form that parsing gives, where the two say the same.
class Printer {
 public:
  std::string text;

  void print(ModelProto& model) {
    put("<ir_version: ", model.ir_version(), ", opset_import: ");
    print_opsets(model.opset_import());
    print_key("producer_name", model.producer_name());
    print_key("producer_version", model.producer_version());
    print_key("domain", model.domain());
    if (model.model_version() != 0) put(", model_version: ", model.model_version());
    print_key("doc_string", model.doc_string());
    if (model.metadata_props_size() != 0) {
      list(", metadata_props: [", model.metadata_props(), "]",
           [&](const auto& entry) { put(quoted(entry.key()), ": ", quoted(entry.value())); });
    }
    put(">\n");
    print(*model.mutable_graph());
    for (FunctionProto& function : *model.mutable_functions()) print(function);
    put("\n");
  }

 private:
  template <class... Parts>
  void put(const Parts&... parts) {
    (put_one(parts), ...);
  }
  void put_one(std::string_view part) { text += part; }
  void put_one(std::integral auto number) { text += std::to_string(number); }
  template <std::floating_point Real>
  void put_one(Real number) {
    // The parser takes a subnormal number for an underflow unless it is exact.
    const bool is_subnormal = std::fpclassify(number) == FP_SUBNORMAL;
    const std::string digits = is_subnormal ? fmt::format("{:.{}g}", double{number}, 767) : fmt::format("{}", number);
    put(digits, digits.find_first_of(".en") == std::string::npos ? ".0" : "");
  }

  template <class Items, class Print>
  void list(std::string_view open, Items&& items, std::string_view close, Print print_item) {
    put(open);
    std::string_view separator;
    for (auto& item : items) {
      put(std::exchange(separator, ", "));
      print_item(item);
    }
    put(close);
  }
  void numbers(std::string_view open, const auto& items, std::string_view close) {
    list(open, items, close, [&](auto number) { put(number); });
  }
  void names(std::string_view open, const auto& items, std::string_view close) {
    list(open, items, close, [&](const std::string& item) { put(name(item)); });
  }
  void strings(std::string_view open, const auto& items, std::string_view close) {
    list(open, items, close, [&](const std::string& item) { put(quoted(item)); });
  }
  void new_line() { put("\n", std::string(2 * depth_, ' ')); }

  static std::string quoted(std::string_view content) {
    std::string result = "\"";
    for (const char c : content) result.append(c == '"' || c == '\\' ? 1 : 0, '\\').push_back(c);
    return result + '"';
  }
  static std::string name(const std::string& content) { return is_plain(content) ? content : quoted(content); }
  static const std::string& element(std::int32_t dtype) { return PrimitiveTypeNameMap::ToString(dtype); }

  void print_key(std::string_view key, const std::string& value) {
    if (!value.empty()) put(", ", key, ": ", quoted(value));
  }
  void print_opsets(const OpsetIdList& opsets) {
    list("[", opsets, "]", [&](const auto& opset) { put(quoted(opset.domain()), ": ", opset.version()); });
  }

  void print_tensor_type(const auto& type) {
    put(element(type.elem_type()));
    if (type.has_shape() && type.shape().dim_size() == 0) return;
    list("[", type.shape().dim(), "]", [&](const TensorShapeProto::Dimension& dim) {
      dim.has_dim_value() ? put(dim.dim_value()) : put(dim.has_dim_param() ? name(dim.dim_param()) : "?");
    });
  }

  void print(const TypeProto& type) {
    if (type.has_tensor_type()) return print_tensor_type(type.tensor_type());
    if (type.has_sparse_tensor_type()) {
      put("sparse_tensor(");
      print_tensor_type(type.sparse_tensor_type());
    } else if (type.has_map_type()) {
      put("map(", element(type.map_type().key_type()), ", ");
      print(type.map_type().value_type());
    } else if (type.has_sequence_type() || type.has_optional_type()) {
      put(type.has_sequence_type() ? "seq(" : "optional(");
      print(type.has_sequence_type() ? type.sequence_type().elem_type() : type.optional_type().elem_type());
    } else {
      return;
    }
    put(")");
  }

  void print(ValueInfoProto& info) {
    if (info.type().ByteSizeLong() == 0) info.clear_type();
    print(info.type());
    put(info.has_type() ? " " : "", name(info.name()));
  }

  void print(TensorProto& tensor) {
    make_typed(tensor);
    put(element(tensor.data_type()));
    if (tensor.dims_size() != 0) numbers("[", tensor.dims(), "]");
    if (!tensor.name().empty()) put(" ", name(tensor.name()), " =");
    numbers(" {", tensor.float_data(), "");
    numbers("", tensor.double_data(), "");
    numbers("", tensor.int32_data(), "");
    numbers("", tensor.int64_data(), "");
    numbers("", tensor.uint64_data(), "");
    strings("", tensor.string_data(), "}");
  }

  void print(AttributeProto& attribute) {
    const bool is_empty_list = attribute.type() >= AttributeProto::FLOATS &&
                               attribute.floats_size() + attribute.ints_size() + attribute.strings_size() == 0;
    put(attribute.name());
    if (attribute.type() != AttributeProto::UNDEFINED && (is_empty_list || attribute.has_ref_attr_name())) {
      put(": ", AttributeTypeNameMap::ToString(attribute.type()));
    }
    put(" = ");
    if (attribute.has_ref_attr_name()) return put("@", name(attribute.ref_attr_name()));
    switch (attribute.type()) {
      case AttributeProto::INT: return put(attribute.i());
      case AttributeProto::FLOAT: return attribute.clear_i(), put(attribute.f());  // The parser can set both.
      case AttributeProto::STRING: return put(quoted(attribute.s()));
      case AttributeProto::INTS: return numbers("[", attribute.ints(), "]");
      case AttributeProto::FLOATS: return numbers("[", attribute.floats(), "]");
      case AttributeProto::STRINGS: return strings("[", attribute.strings(), "]");
      case AttributeProto::TENSOR: return print(*attribute.mutable_t());
      case AttributeProto::TYPE_PROTO: return print(attribute.tp());
      case AttributeProto::GRAPH: return print(*attribute.mutable_g());
      default:
        throw std::runtime_error(fmt::format("the syntax has no form for the attribute '{}', of type {}",
                                             attribute.name(), AttributeTypeNameMap::ToString(attribute.type())));
    }
  }

  void print(NodeList& nodes) {
    put("{");
    ++depth_;
    for (NodeProto& node : nodes) {
      new_line();
      if (!node.name().empty()) put("[", name(node.name()), "] ");
      names("", node.output(), " = ");
      put(node.domain(), node.domain().empty() ? "" : ".", node.op_type());
      if (!node.overload().empty()) put(":", node.overload());
      const bool nests = std::ranges::any_of(node.attribute(), &AttributeProto::has_g);
      if (nests) names("(", node.input(), ")");
      if (node.attribute_size() != 0)
        list(" <", *node.mutable_attribute(), nests ? ">" : "> ", [&](auto& one) { print(one); });
      if (!nests) names("(", node.input(), ")");
    }
    --depth_;
    new_line();
    put("}");
  }

  void print_declarations(TensorList& initializers, ValueInfoList& infos) {
    if (initializers.empty() && infos.empty()) return;
    ++depth_;
    std::string_view separator = "<";
    const auto start_entry = [&] { put(std::exchange(separator, ",")), new_line(); };
    for (TensorProto& tensor : initializers) start_entry(), print(tensor);
    for (ValueInfoProto& info : infos) start_entry(), print(info);
    --depth_;
    new_line();
    put("> ");
  }

  void print(GraphProto& graph) {
    put(name(graph.name()));
    list(" (", *graph.mutable_input(), ")", [&](auto& info) { print(info); });
    list(" => (", *graph.mutable_output(), ") ", [&](auto& info) { print(info); });
    print_declarations(*graph.mutable_initializer(), *graph.mutable_value_info());
    print(*graph.mutable_node());
  }

  void print(FunctionProto& function) {
    put("\n\n<domain: ", quoted(function.domain()), ", opset_import: ");
    print_opsets(function.opset_import());
    print_key("overload", function.overload());
    print_key("doc_string", function.doc_string());
    put(">\n", name(function.name()));
    if (function.attribute_size() + function.attribute_proto_size() != 0) {
      names(" <", function.attribute(),
            function.attribute_size() != 0 && function.attribute_proto_size() != 0 ? ", " : "");
      list("", *function.mutable_attribute_proto(), ">", [&](auto& one) { print(one); });
    }
    names(" (", function.input(), ")");
    names(" => (", function.output(), ") ");
    TensorList none;
    print_declarations(none, *function.mutable_value_info());
    print(*function.mutable_node());
  }

  std::size_t depth_ = 0;
};

/// The fields of a message, without those that only spell out a default.
std::vector<wire::Field> significant_fields(const Descriptor& type, std::string_view message) {
  std::vector<wire::Field> fields;
  for (const wire::Field& field : wire::Fields(message)) {
    const FieldDescriptor* known = type.FindFieldByNumber(field.number);
    const bool is_plain_field = known != nullptr && !known->is_repeated() && known->message_type() == nullptr &&
                                known->containing_oneof() == nullptr;
    if (!is_plain_field || field.varint != 0 || !field.payload.empty()) fields.push_back(field);
  }
  return fields;
}

/// The path of the first field of `wanted` that `got` does not have alike, such as ".graph.node[3].doc_string".
std::optional<std::string> first_loss(const Descriptor& type, std::string_view wanted, std::string_view got) {
  if (wanted == got) return std::nullopt;
  const std::vector<wire::Field> ours = significant_fields(type, wanted);
  const std::vector<wire::Field> theirs = significant_fields(type, got);
  for (std::size_t at = 0, index = 0; at < ours.size(); ++at) {
    index = at > 0 && ours[at - 1].number == ours[at].number ? index + 1 : 0;
    const bool is_there = at < theirs.size() && theirs[at].number == ours[at].number;
    if (is_there && theirs[at].whole == ours[at].whole) continue;
    const FieldDescriptor* known = type.FindFieldByNumber(ours[at].number);
    if (known == nullptr) return fmt::format(".(unknown field {})", ours[at].number);
    std::optional<std::string> inner = "";
    if (is_there && known->message_type() != nullptr) {
      inner = first_loss(*known->message_type(), ours[at].payload, theirs[at].payload);
    }
    const bool is_counted = known->is_repeated() && !known->is_packed();
    if (inner) return fmt::format(".{}{}{}", known->name(), is_counted ? fmt::format("[{}]", index) : "", *inner);
  }
  return ours.size() == theirs.size() ? std::nullopt : std::optional<std::string>("");
}

}  // namespace

Outcome print_text(std::string_view model) try {
  ModelProto proto;
  if (!proto.ParseFromString(model)) return {.error = kUnreadable};
  Printer printer;
  printer.print(proto);
  const Outcome again = parse_text(printer.text);
  if (!again.error.empty()) {
    const std::size_t start = again.offset - std::min<std::size_t>(again.offset, 30);
    return {.error =
                fmt::format("the syntax has no form for a name or a type near `{}`", printer.text.substr(start, 60))};
  }
  if (const auto path = first_loss(*ModelProto::descriptor(), proto.SerializeAsString(), again.bytes)) {
    return {.error = fmt::format("the syntax has no form for model{}", *path)};
  }
  return {.bytes = std::move(printer.text)};
} catch (const std::exception& error) {
  return {.error = error.what()};
}

}  // namespace regraft::onnx::module
