#include "onnx/write.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "graph/ir_version.hpp"
#include "graph/spelling.hpp"
#include "onnx/shadowing.hpp"
#include "onnx/write_nodes.hpp"
#include "support/fail.hpp"

namespace regraft::onnx {
namespace {

using wire::Field;
using wire::Fields;
using wire::find_bytes;

constexpr std::int64_t kIrWithFunctionValueInfo = 10;

/// The live initializers of a graph, by the form in which they are written.
struct Initializers {
  std::vector<ValueId> stored;
  std::vector<ValueId> also_inputs;  ///< Those of `stored` that have to be added to the inputs.
  std::vector<ValueId> as_nodes;
  std::set<std::string_view> sparse;
};

class ModelWriter {
 public:
  ModelWriter(const Model& model, wire::Writer& out, const PlaceTensor& place)
      : model_(model),
        out_(out),
        attributes_{place, [this](GraphId graph) { write_graph(graph); }},
        described_(model.value_limit()) {}

  void write() {
    using namespace proto::model;
    const bool has_new_function = std::ranges::any_of(model_.functions(), [&](const Function& function) {
      return !function.erased && model_.graph(function.body).source.empty();
    });
    Passthrough rest(out_, model_.source, field_set({kGraph, kOpset, kFunction}));
    rest.set(kIrVersion, has_new_function ? std::max(model_.ir_version, kIrWithFunctions) : model_.ir_version);
    rest.reach(kGraph);
    out_.message(kGraph, [&] { write_graph(Model::main_graph()); });
    for (const OpsetImport& entry : model_.graph(Model::main_graph()).opsets) write_opset(kOpset, entry);
    rest.reach(kFunction);
    for (const Function& function : model_.functions()) {
      if (!function.erased) out_.message(kFunction, [&] { write_function(function); });
    }
    rest.finish();
  }

 private:
  void write_opset(std::uint32_t number, const OpsetImport& entry) {
    out_.message(number, [&] {
      Passthrough rest(out_, entry.source, 0);
      if (entry.source.empty() && !entry.domain) out_.bytes(proto::opset::kDomain, "");
      rest.set_domain(proto::opset::kDomain, entry.domain);
      rest.set(proto::opset::kVersion, entry.version);
      rest.finish();
    });
  }

  void write_graph(GraphId id) {
    using namespace proto::graph;
    const Graph& graph = model_.graph(id);
    Initializers initializers = classify_initializers(id, false);
    Passthrough rest(out_, graph.source, field_set({kNode, kInitializer, kInput, kOutput, kValueInfo}));
    write_body(kNode, id, initializers);
    const bool is_new = graph.source.begin() == nullptr;
    rest.set(kName, is_new && graph.name.empty() ? "graph" : graph.name);  // ONNX demands a name.
    rest.reach(kInitializer);
    for (const ValueId value : initializers.stored) {
      out_.message(kInitializer,
                   [&] { encode_tensor(out_, *model_.initializer(value), model_.name(value), attributes_.place); });
    }
    rest.reach(kInput);
    for (const Port& input : graph.inputs) write_port(kInput, input);
    for (const ValueId value : initializers.also_inputs) {
      const TensorType type = type_of(*model_.initializer(value));
      write_value_info(kInput, {value}, &type);
    }
    for (const Port& output : graph.outputs) write_port(kOutput, output);
    write_value_infos(kValueInfo, id);
    rest.filter(kAnnotation,
                [&](Source entry) { return !is_erased(id, find_bytes(entry, proto::annotation::kTensorName)); });
    rest.filter(kSparseInitializer, [&](Source entry) {
      return initializers.sparse.erase(
          find_bytes(find_bytes(entry, proto::sparse_tensor::kValues), proto::tensor::kName));
    });
    require_none_left(initializers.sparse);
    rest.finish();
  }

  void write_function(const Function& function) {
    using namespace proto::function;
    const Graph& body = model_.graph(function.body);
    const Initializers initializers = classify_initializers(function.body, true);
    require_none_left(initializers.sparse);
    Passthrough rest(out_, body.source, field_set({kInput, kOutput, kNode, kOpset, kDefault, kValueInfo}));
    rest.set(kName, function.op.name());
    rest.reach(kInput);
    for (const Port& input : body.inputs) out_.bytes(kInput, model_.name(input.value));
    for (const Port& output : body.outputs) out_.bytes(kOutput, model_.name(output.value));
    rest.reach(kNode);
    if (body.source.empty()) {
      for (const std::string_view name : undeclared_attributes(function)) out_.bytes(kAttributeName, name);
    }
    write_body(kNode, function.body, initializers);
    rest.reach(kOpset);
    for (const OpsetImport& entry : body.opsets) write_opset(kOpset, entry);
    if (!initializers.as_nodes.empty() && model_.opset(function.body) == 0) {
      write_opset(kOpset, {.version = std::max<std::int64_t>(model_.opset(Model::main_graph()), 1)});
    }
    rest.set_domain(kDomain, function.op.domain());
    for (const Attribute& value : function.defaults)
      out_.message(kDefault, [&] { attributes_.encode(out_, {}, value); });
    if (model_.ir_version >= kIrWithFunctionValueInfo || !body.value_infos.empty()) {
      write_value_infos(kValueInfo, function.body);
    }
    rest.set(kOverload, function.overload);
    rest.finish();
  }

  /// The attributes that the body of a function refers to and that have no default.
  std::set<std::string_view> undeclared_attributes(const Function& function) const {
    std::set<std::string_view> names;
    for (std::vector<GraphId> pending{function.body}; !pending.empty();) {
      const GraphId graph = pending.back();
      pending.pop_back();
      for (const NodeId node : model_.nodes(graph)) {
        std::ranges::copy(model_.nested_graphs(node), std::back_inserter(pending));
        for (const Attribute& attribute : model_.attributes(node)) {
          if (const auto* reference = std::get_if<AttributeReference>(&attribute.value))
            names.insert(reference->name.text());
        }
      }
    }
    for (const Attribute& value : function.defaults) names.erase(value.name.text());
    return names;
  }

  Initializers classify_initializers(GraphId id, bool is_function) const {
    const Graph& graph = model_.graph(id);
    const bool must_be_inputs = model_.ir_version < kIrWithConstantInitializers && !is_function;
    std::unordered_set<const char*> as_read;  // What the file itself left off its inputs stays that way.
    for (const Field& field : Fields(must_be_inputs ? graph.source : Source())) {
      if (field.number == proto::graph::kInitializer) as_read.insert(field.bytes().begin());
    }
    Initializers initializers;
    for (const ValueId value : graph.initializers) {
      if (!model_.is_live(value)) continue;
      const Tensor* tensor = model_.initializer(value);
      if (tensor == nullptr) {
        initializers.sparse.insert(model_.name(value));
        continue;
      }
      const bool lacks_input =
          must_be_inputs && !model_.is_input(value) && !as_read.contains(tensor->storage().source.begin());
      // The inputs of a nested graph are fixed by the operator that runs it.
      const bool as_node = is_function || (lacks_input && graph.owner);
      (as_node ? initializers.as_nodes : initializers.stored).push_back(value);
      if (lacks_input && !as_node) initializers.also_inputs.push_back(value);
    }
    return initializers;
  }

  static void require_none_left(const std::set<std::string_view>& sparse) {
    if (!sparse.empty())
      fail("the sparse initializer '{}' was renamed or moved, and cannot be written", *sparse.begin());
  }

  void write_body(std::uint32_t number, GraphId id, const Initializers& initializers) {
    for (const ValueId value : initializers.as_nodes) {
      out_.message(number, [&] {
        out_.bytes(proto::node::kOutput, model_.name(value));
        out_.bytes(proto::node::kOpType, "Constant");
        const Attribute attribute{Symbol("value"), *model_.initializer(value)};
        out_.message(proto::node::kAttribute, [&] { attributes_.encode(out_, {}, attribute); });
      });
    }
    write_nodes(out_, number, model_, id, attributes_);
  }

  /// The declared type, unless it lacks the element type that a file must give.
  const TensorType* writable_type(ValueId value) const {
    const TensorType* type = model_.declared_type(value);
    return type != nullptr && type->dtype != DType::Unknown ? type : nullptr;
  }

  /// `type`, if there is one, replaces that of the port's source.
  void write_value_info(std::uint32_t number, const Port& port, const TensorType* type) {
    using namespace proto::value_info;
    described_[port.value.index] = true;
    out_.message(number, [&] {
      Passthrough rest(out_, port.source, type != nullptr ? field_set({kType}) : 0);
      rest.set(kName, model_.name(port.value));
      if (type != nullptr) out_.message(kType, [&] { encode_type(out_, *type); });
      rest.finish();
    });
  }

  /// A new input or output takes its type from wherever the model has one.
  void write_port(std::uint32_t number, Port port) {
    if (port.source.empty()) port.source = value_info_source(port.value);
    const bool needs_type = port.source.empty() || model_.is_type_redeclared(port.value);
    const TensorType* type = needs_type ? writable_type(port.value) : nullptr;
    TensorType stored;
    // An output may be declared without a type, unless it is an initializer.
    const TensorType* declared = model_.declared_type(port.value);
    const bool is_untyped = port.source.empty() || declared == nullptr || declared->dtype == DType::Unknown;
    if (type == nullptr && is_untyped && model_.initializer(port.value) != nullptr) {
      type = &(stored = type_of(*model_.initializer(port.value)));
    }
    write_value_info(number, port, type);
  }

  Source value_info_source(ValueId value) {
    const auto [entry, is_new] = value_infos_.try_emplace(model_.graph_of(value));
    if (is_new) {
      const Graph& graph = model_.graph(entry->first);
      for (const auto* ports : {&graph.inputs, &graph.value_infos}) {
        for (const Port& port : *ports) entry->second.emplace(port.value, port.source);
      }
    }
    return entry->second[value];
  }

  void write_value_infos(std::uint32_t number, GraphId id) {
    const Graph& graph = model_.graph(id);
    const auto write_anew = [&](const Port& port) {
      if (const TensorType* type = writable_type(port.value)) write_value_info(number, port, type);
    };
    for (const Port& port : graph.value_infos) {
      if (!port.value) {
        out_.bytes(number, port.source);
      } else if (model_.is_live(port.value)) {
        const bool is_stale = port.source.empty() || model_.is_type_redeclared(port.value);
        is_stale ? write_anew(port) : write_value_info(number, port, nullptr);
      }
    }
    const auto add_if_redeclared = [&](ValueId value) {
      if (value && model_.is_type_redeclared(value) && model_.is_live(value) && !described_[value.index])
        write_anew({value});
    };
    for (const Port& input : graph.inputs) add_if_redeclared(input.value);
    std::ranges::for_each(graph.initializers, add_if_redeclared);
    for (const NodeId node : model_.nodes(id)) std::ranges::for_each(model_.outputs(node), add_if_redeclared);
  }

  /// Whether the graph had a value of this name and has none now.
  bool is_erased(GraphId graph, std::string_view name) {
    if (liveness_.empty()) {
      for (std::size_t index = 0; index < model_.value_limit(); ++index) {
        const ValueId value(index);
        liveness_[{model_.graph_of(value), model_.name(value)}] |= model_.is_live(value);
      }
    }
    const auto found = liveness_.find({graph, name});
    return found != liveness_.end() && !found->second;
  }

  const Model& model_;
  wire::Writer& out_;
  AttributeEncoder attributes_;
  std::vector<bool> described_;  // By value: a ValueInfoProto was written for it.
  // Few models need these two, which are filled on first use.
  std::unordered_map<GraphId, std::unordered_map<ValueId, Source>> value_infos_;
  std::map<std::pair<GraphId, std::string_view>, bool> liveness_;
};

}  // namespace

wire::Writer write_model(const Model& model, const PlaceTensor& place) {
  constexpr std::size_t kBytesPerNode = 256;  // Generous: pages that stay untouched cost nothing.
  wire::Writer out;
  out.reserve(std::min(model.source.size() + model.source.size() / 4, model.node_count() * kBytesPerNode));
  if (const std::vector<ValueId> clashes = clashing_values(model); !clashes.empty()) {
    Model renamed = model;
    for (const ValueId value : clashes) renamed.set_name(value, renamed.fresh_name(model.name(value)));
    ModelWriter(renamed, out, place).write();
  } else {
    ModelWriter(model, out, place).write();
  }
  return out;
}

}  // namespace regraft::onnx
