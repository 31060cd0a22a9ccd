#include "onnx/read.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <utility>

#include "graph/held.hpp"
#include "onnx/references.hpp"
#include "onnx/scan.hpp"
#include "onnx/scope.hpp"
#include "onnx/sort.hpp"
#include "support/fail.hpp"
#include "support/wire.hpp"

namespace regraft::onnx {
namespace {

using wire::Field;
using wire::Fields;
using wire::find_bytes;
using Place = NameError::Place;

/// The messages of a graph or a function, by kind. A function's inputs and outputs are bare names.
struct Parts {
  bool is_function = false;
  std::vector<Source> nodes, initializers, sparse_initializers, inputs, outputs, value_infos, annotations;
};

/// One node while it is read. The lists keep their capacity from node to node.
struct NodeParts {
  std::vector<ValueId> inputs, outputs;
  std::vector<Attribute> attributes;
};

/// The writer reads these names, and damage must show before that.
void check_shardings(Source configuration) {
  for (const Field& field : Fields(configuration)) {
    if (field.number == proto::device_configuration::kSharding) find_bytes(field.bytes(), proto::sharding::kTensorName);
  }
}

void add_opset(std::vector<OpsetImport>& imports, Source source) {
  const std::string_view name = find_bytes(source, proto::opset::kDomain);
  imports.push_back(
      {Symbol(name == "ai.onnx" ? "" : name), wire::find_integer(source, proto::opset::kVersion), source});
}

/// Runtimes disagree on which of two versions counts.
void require_one_version_each(const std::vector<OpsetImport>& imports) {
  std::map<std::uint32_t, std::int64_t> versions;
  for (const OpsetImport& entry : imports) {
    const std::int64_t first = versions.emplace(entry.domain.index(), entry.version).first->second;
    if (first == entry.version) continue;
    fail("it imports the domain '{}' at two versions, {} and {}", entry.domain.text(), first, entry.version);
  }
}

class ModelReader {
 public:
  ModelReader(Model& model, TensorDecoder tensors) : model_(model), tensors_(std::move(tensors)) {}

  void read(Source source) {
    using namespace proto::model;
    std::vector<Source> graphs;
    std::vector<Source> functions;
    std::vector<Source> trainings;
    std::vector<OpsetImport> opsets;
    model_.source = source;
    model_.ir_version = 0;
    for (const Field& field : Fields(source)) {
      if (field.number == kIrVersion) model_.ir_version = field.integer();
      if (field.number == kGraph) graphs.push_back(field.bytes());
      if (field.number == kOpset) add_opset(opsets, field.bytes());
      if (field.number == kFunction) functions.push_back(field.bytes());
      if (field.number == kTrainingInfo) trainings.push_back(field.bytes());
    }
    if (graphs.size() != 1) wire::malformed(graphs.empty() ? "it holds no graph" : "it holds several main graphs");
    require_one_version_each(opsets);
    Scope scope(model_, Model::main_graph());
    read_graph(scope, graphs[0]);
    if (opsets.empty() && model_.ir_version >= 3 && model_.node_count() != 0) wire::malformed("it imports no opset");
    model_.graph(scope.graph).opsets = std::move(opsets);
    for (const Source training : trainings) hold_for_training(model_, scope, training, held_);
    for (const Source function : functions) read_function(function);
    if (!functions.empty()) check_functions(model_);
    hold_values(model_, held_);
    model_.came_with_data_file = tensors_.has_opened_a_file();
  }

 private:
  void read_graph(Scope& scope, Source source) {
    using namespace proto::graph;
    require_shallow(scope.depth);
    Parts parts;
    std::string_view name;
    for (const Field& field : Fields(source)) {
      switch (field.number) {
        case kNode: parts.nodes.push_back(field.bytes()); break;
        case kName: name = field.bytes(); break;
        case kInitializer: parts.initializers.push_back(field.bytes()); break;
        case kSparseInitializer: parts.sparse_initializers.push_back(field.bytes()); break;
        case kInput: parts.inputs.push_back(field.bytes()); break;
        case kOutput: parts.outputs.push_back(field.bytes()); break;
        case kValueInfo: parts.value_infos.push_back(field.bytes()); break;
        case kAnnotation: parts.annotations.push_back(field.bytes()); break;
        default: break;
      }
    }
    model_.graph(scope.graph).name = name;
    model_.graph(scope.graph).source = source;
    if (scope.outer == nullptr) model_.reserve(2 * parts.nodes.size() + parts.initializers.size());
    read_body(scope, parts);
  }

  void read_function(Source source) {
    using namespace proto::function;
    Scope scope(model_, model_.add_graph({}));
    Function function{.op = Op(find_bytes(source, kDomain), find_bytes(source, kName)),
                      .overload = find_bytes(source, kOverload),
                      .body = scope.graph};
    Graph& body = model_.graph(scope.graph);
    body.name = function.op.name();
    body.source = source;
    Parts parts{.is_function = true};
    for (const Field& field : Fields(source)) {
      switch (field.number) {
        case kNode: parts.nodes.push_back(field.bytes()); break;
        case kInput: parts.inputs.push_back(field.bytes()); break;
        case kOutput: parts.outputs.push_back(field.bytes()); break;
        case kValueInfo: parts.value_infos.push_back(field.bytes()); break;
        case kOpset: add_opset(body.opsets, field.bytes()); break;
        case kDefault: function.defaults.push_back(read_attribute(nullptr, field.bytes(), {})); break;
        default: break;
      }
    }
    require_one_version_each(body.opsets);
    read_body(scope, parts);
    model_.attach_function(std::move(function));
  }

  void read_body(Scope& scope, const Parts& parts) {
    const auto port = [&](Source message) {
      return parts.is_function ? std::pair(message, Source())
                               : std::pair(find_bytes(message, proto::value_info::kName), message);
    };
    scope.reserve(parts.inputs.size() + parts.initializers.size() + parts.nodes.size());
    std::vector<Port> inputs;
    inputs.reserve(parts.inputs.size());
    for (const Source input : parts.inputs) inputs.push_back({define(scope, port(input).first), port(input).second});
    read_initializers(scope, parts);
    read_nodes(scope, parts.nodes);
    std::vector<Port> outputs;
    for (const Source output : parts.outputs) {
      const auto [name, source] = port(output);
      outputs.push_back({scope.resolve(name), source});
      if (outputs.back().value) continue;
      throw NameError(fmt::format("the output '{}' of '{}' is undefined: no node, input or initializer makes it", name,
                                  model_.graph(scope.graph).name),
                      name, Place::Use);
    }
    read_value_infos(scope, parts.value_infos);
    for (const Port& output : outputs) note_type(scope, output);
    for (const Port& input : inputs) note_type(scope, input);
    model_.set_ports(scope.graph, std::move(inputs), std::move(outputs));
    for (const Source annotation : parts.annotations) hold_parameters(scope, annotation, held_);
  }

  ValueId define(Scope& scope, std::string_view name) {
    if (name.empty()) fail("an input or initializer of '{}' has no name", model_.graph(scope.graph).name);
    const ValueId value = model_.draft_value(scope.graph, name);
    scope.define(value);
    return value;
  }

  void read_initializers(Scope& scope, const Parts& parts) {
    const auto define_initializer = [&](Source tensor) {
      const std::string_view name = find_bytes(tensor, proto::tensor::kName);
      const ValueId input = scope.own(name);  // An input is still a draft until it gets its first initializer.
      return input && !model_.is_live(input) ? input : define(scope, name);
    };
    for (const Source tensor : parts.initializers) {
      const ValueId value = define_initializer(tensor);
      model_.set_initializer(value, tensors_.decode(tensor));
      model_.attach_initializer(value);
    }
    for (const Source sparse : parts.sparse_initializers) {
      refuse_external_data(Message::SparseTensor, sparse);
      model_.attach_initializer(define_initializer(find_bytes(sparse, proto::sparse_tensor::kValues)));
    }
  }

  /// Every output is defined before any input is looked up, because the nodes may be in any order.
  void read_nodes(Scope& scope, const std::vector<Source>& sources) {
    const ValueId first(model_.value_limit());
    for (const Source source : sources) {
      for (const Field& field : Fields(source)) {
        if (field.number == proto::node::kOutput && !field.bytes().empty())
          model_.draft_value(scope.graph, field.bytes());
      }
    }
    scope.define_outputs(first);
    std::vector<NodeId> nodes;
    nodes.reserve(sources.size());
    NodeParts parts;
    for (const Source source : sources) nodes.push_back(read_node(scope, source, parts));
    if (!scope.is_sorted) nodes = sort_drafts(model_, scope.graph, nodes);
    for (const NodeId node : nodes) model_.attach(node);
  }

  NodeId read_node(Scope& scope, Source source, NodeParts& parts) {
    using namespace proto::node;
    parts.inputs.clear();
    parts.outputs.clear();
    parts.attributes.clear();
    NodeLabel label{.source = source};
    std::string_view type;
    std::string_view domain;
    std::string_view undefined;
    std::uint32_t next_output = scope.next_output;
    for (const Field& field : Fields(source)) {
      switch (field.number) {
        case kInput:
          parts.inputs.push_back(field.bytes().empty() ? ValueId() : scope.resolve(field.bytes()));
          if (!parts.inputs.back() && undefined.empty()) undefined = field.bytes();
          break;
        case kOutput: parts.outputs.push_back(field.bytes().empty() ? ValueId() : ValueId(next_output++)); break;
        case kName: label.name = field.bytes(); break;
        case kOpType: type = field.bytes(); break;
        case kDomain: domain = field.bytes(); break;
        case kOverload: label.overload = field.bytes(); break;
        case kDeviceConfiguration: check_shardings(field.bytes()); break;
        case kAttribute: {
          const ValueId result = parts.outputs.empty() ? ValueId() : parts.outputs[0];
          parts.attributes.push_back(read_attribute(&scope, field.bytes(), result));
          break;
        }
        default: break;
      }
    }
    scope.next_output = next_output;
    if (type.empty()) fail("a node of '{}' has no operator", model_.graph(scope.graph).name);
    const NodeId node =
        model_.draft_node(scope.graph, intern(domain, type), parts.inputs, parts.outputs, parts.attributes);
    model_.set_label(node, label);
    if (parts.attributes.size() > 1) require_distinct_attributes(node);
    if (undefined.empty()) return node;
    throw NameError(fmt::format("{} reads '{}', which is undefined: no node, input or initializer makes it",
                                describe(model_, node), undefined),
                    undefined, Place::Use);
  }

  Op intern(std::string_view domain, std::string_view type) {
    auto& [last_domain, op] = ops_[type];
    if (!op || last_domain != domain) op = Op(last_domain = domain, type);
    return op;
  }

  void require_distinct_attributes(NodeId node) {
    for (const Attribute& attribute : model_.attributes(node)) {
      if (attribute.name.index() >= last_holder_.size()) last_holder_.resize(attribute.name.index() + 1);
      if (std::exchange(last_holder_[attribute.name.index()], node) != node) continue;
      fail("{} has the attribute '{}' twice", describe(model_, node), attribute.name.text());
    }
  }

  /// Without a scope, graphs stay opaque. `result` is the value by which a faulty tensor is named.
  Attribute read_attribute(Scope* scope, Source source, ValueId result) {
    using proto::attribute::Type;
    AttributeContents contents = decode_attribute(source);
    const auto with = [&](AttributeValue value) { return Attribute{Symbol(contents.name), std::move(value), source}; };
    if (contents.value) return with(std::move(*contents.value));

    const bool is_list = contents.type == Type::Tensors || contents.type == Type::Graphs;
    const bool has_tensors = contents.type == Type::Tensor || contents.type == Type::Tensors;
    const bool has_graphs = (contents.type == Type::Graph || contents.type == Type::Graphs) && scope != nullptr;
    std::vector<Tensor> tensors;
    std::vector<GraphId> graphs;
    for (const Field& field : Fields(source)) {
      if (field.number - 1 != static_cast<std::int64_t>(contents.type)) continue;
      if (has_tensors) tensors.push_back(tensors_.decode(field.bytes(), result ? model_.name(result) : ""));
      if (has_graphs) {
        Scope inner(model_, graphs.emplace_back(model_.add_graph({})), scope);
        read_graph(inner, field.bytes());
      }
    }
    if (is_list && has_tensors) return with(std::move(tensors));
    if (is_list && has_graphs) return with(std::move(graphs));
    if (tensors.size() + graphs.size() > 1) wire::malformed("an attribute has several values");
    if (!tensors.empty()) return with(std::move(tensors[0]));
    if (!graphs.empty()) return with(graphs[0]);
    refuse_external_data(Message::Attribute, source);
    return with(OpaqueAttribute{source});
  }

  void read_value_infos(const Scope& scope, const std::vector<Source>& sources) {
    std::vector<Port>& ports = model_.graph(scope.graph).value_infos;
    ports.reserve(sources.size());
    for (const Source source : sources) {
      const std::string_view name = find_bytes(source, proto::value_info::kName);
      ports.push_back({scope.own(name), source});
      if (!ports.back().value) model_.draft_value(scope.graph, name);  // So that no fresh name takes on this entry.
      note_type(scope, ports.back());
    }
  }

  void note_type(const Scope& scope, const Port& port) {
    if (!port.value || model_.graph_of(port.value) != scope.graph) return;
    const Source type = find_bytes(port.source, proto::value_info::kType);
    if (!type.empty()) model_.note_declared_type(port.value, decode_type(type));
  }

  Model& model_;
  TensorDecoder tensors_;
  boost::unordered_flat_map<std::string_view, std::pair<std::string_view, Op>> ops_;
  std::vector<NodeId> last_holder_;  // By the symbol of an attribute's name.
  std::vector<ValueId> held_;
};

}  // namespace

Model read_model(std::string_view bytes, const std::shared_ptr<const void>& owner, TensorDecoder::Origin origin) {
  Model model;
  model.keep_alive(owner);
  ModelReader(model, TensorDecoder(owner, std::move(origin))).read(bytes);
  return model;
}

}  // namespace regraft::onnx
