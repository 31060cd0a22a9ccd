// The calls that hand their work straight to libonnx: parsing, inference and the checker.

#include "onnx/module/module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <onnx/checker.h>
#include <onnx/defs/parser.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <clocale>
#include <map>
#include <mutex>

#include "support/wire.hpp"

namespace regraft::onnx::module {
namespace {

using ::onnx::AttributeProto;
using ::onnx::OpSchema;
using ::onnx::TensorProto;
using ::onnx::TypeProto;

class Parser : public ::onnx::OnnxParser {
 public:
  // libonnx reads numbers in the thread's locale, where a decimal comma would cut 1.5 to 1.
  explicit Parser(const std::string& text)
      : OnnxParser(text.c_str()), plain_(::newlocale(LC_ALL_MASK, "C", nullptr)), before_(::uselocale(plain_)) {}
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() {
    ::uselocale(before_);
    ::freelocale(plain_);
  }

  std::size_t offset() const { return next_ - start_; }

 private:
  locale_t plain_, before_;
};

/// The parser accepts a list of tensors, graphs or types, and drops its elements. Returns the name of such a list.
std::string dropped_list(const google::protobuf::RepeatedPtrField<::onnx::NodeProto>& nodes) {
  for (const ::onnx::NodeProto& node : nodes) {
    for (const AttributeProto& attribute : node.attribute()) {
      const AttributeProto::AttributeType type = attribute.type();
      const bool is_dropped = type == AttributeProto::UNDEFINED || type == AttributeProto::TENSORS ||
                              type == AttributeProto::GRAPHS || type == AttributeProto::TYPE_PROTOS;
      if (is_dropped && !attribute.has_ref_attr_name()) return attribute.name();
      if (std::string name = dropped_list(attribute.g().node()); !name.empty()) return name;
    }
  }
  return {};
}

/// libonnx's registry builds all of its schemas on first use. This calls the function that builds just the one.
const OpSchema* find_schema(const ::onnx::NodeProto& node, int since) {
  static std::mutex mutex;
  static auto* const built = new std::map<std::string, OpSchema>;
  const char* family = node.domain().empty() ? "Onnx" : node.domain() == "ai.onnx.ml" ? "OnnxML" : "OnnxPreview";
  const std::string tag = fmt::format("{}_{}_ver{}", node.op_type(), family, since);
  const std::scoped_lock lock(mutex);
  if (const auto found = built->find(tag); found != built->end()) return &found->second;
  const std::string symbol = fmt::format("_ZN4onnx11GetOpSchemaINS_{}{}EEENS_8OpSchemaEv", tag.size(), tag);
  const auto build = reinterpret_cast<OpSchema (*)()>(::dlsym(RTLD_DEFAULT, symbol.c_str()));
  if (build == nullptr) return ::onnx::OpSchemaRegistry::Schema(node.op_type(), since, node.domain());
  OpSchema& schema = built->emplace(tag, build()).first->second;
  schema.Finalize();
  return &schema;
}

class NodeContext : public ::onnx::InferenceContext {
 public:
  NodeContext(const ::onnx::NodeProto& node, const std::vector<InferenceRequest::Input>& inputs)
      : node_(node), types_(inputs.size()), values_(inputs.size()), outputs_(node.output_size()) {
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      std::ignore = types_[slot].ParseFromString(inputs[slot].type);
      std::ignore = values_[slot].ParseFromString(inputs[slot].value);
    }
  }

  bool knows_element_types() const {
    return std::ranges::none_of(
        types_, [](const TypeProto& type) { return type.has_tensor_type() && type.tensor_type().elem_type() == 0; });
  }
  std::string encode_outputs() const {
    wire::Writer out;
    for (const TypeProto& type : outputs_) out.bytes(1, type.SerializeAsString());
    return out.str();
  }
  void forget_outputs() { outputs_.assign(outputs_.size(), {}); }

  const AttributeProto* getAttribute(const std::string& name) const override {
    const auto found = std::ranges::find_if(node_.attribute(), [&](const auto& one) { return one.name() == name; });
    return found == node_.attribute().end() ? nullptr : &*found;
  }
  std::size_t getNumInputs() const override { return types_.size(); }
  std::size_t getNumOutputs() const override { return outputs_.size(); }
  const TypeProto* getInputType(std::size_t slot) const override {
    return types_.at(slot).has_tensor_type() ? &types_[slot] : nullptr;
  }
  const TensorProto* getInputData(std::size_t slot) const override {
    return values_.at(slot).has_data_type() ? &values_[slot] : nullptr;
  }
  TypeProto* getOutputType(std::size_t slot) override { return &outputs_.at(slot); }
  ::onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override { return nullptr; }
  const ::onnx::SparseTensorProto* getInputSparseData(std::size_t /*slot*/) const override { return nullptr; }
  const ::onnx::TensorShapeProto* getSymbolicInput(std::size_t /*slot*/) const override { return nullptr; }

 private:
  const ::onnx::NodeProto& node_;
  std::vector<TypeProto> types_;
  std::vector<TensorProto> values_;
  std::vector<TypeProto> outputs_;
};

}  // namespace

Outcome parse_text(const std::string& text) {
  Parser parser(text);
  ::onnx::ModelProto model;
  try {
    if (const auto status = parser.Parse(model); !status.IsOK()) {
      const std::string& message = status.ErrorMessage();  // The last line is the cause; the others give the place.
      return {.error = message.substr(message.rfind('\n') + 1), .offset = parser.offset()};
    }
  } catch (const std::logic_error&) {
    return {.error = "this number is malformed or out of range", .offset = parser.offset() - 1};
  }
  std::string dropped = dropped_list(model.graph().node());
  for (const ::onnx::FunctionProto& function : model.functions()) {
    if (dropped.empty()) dropped = dropped_list(function.node());
  }
  if (dropped.empty()) return {.bytes = model.SerializeAsString()};
  return {.error = fmt::format("the attribute '{}' is a list of tensors, graphs or types, which ONNX's parser drops",
                               dropped),
          .offset = text.find(dropped)};
}

Outcome infer(const InferenceRequest& request) try {
  ::onnx::NodeProto node;
  if (!node.ParseFromString(request.node)) return {.error = kUnreadable};
  const OpSchema& schema = *find_schema(node, request.since);
  schema.Verify(node);
  NodeContext context(node, request.inputs);
  try {
    schema.GetTypeAndShapeInferenceFunction()(context);
    if (context.knows_element_types()) schema.CheckInputOutputType(context);
  } catch (const std::exception&) {
    if (context.knows_element_types()) throw;
    context.forget_outputs();  // It may have objected only to what we do not know.
  }
  return {.bytes = context.encode_outputs()};
} catch (const std::exception& error) {
  return {.error = error.what()};
}

Outcome check(std::string_view model) try {
  ::onnx::ModelProto proto;
  if (!proto.ParseFromString(model)) return {.error = kUnreadable};
  ::onnx::checker::check_model(proto, true);
  return {};
} catch (const std::exception& error) {
  return {.error = error.what()};
}

}  // namespace regraft::onnx::module

extern "C" [[gnu::visibility("default")]] const regraft::onnx::Libonnx regraft_libonnx{
    regraft::onnx::module::parse_text, regraft::onnx::module::print_text, regraft::onnx::module::infer,
    regraft::onnx::module::check};
