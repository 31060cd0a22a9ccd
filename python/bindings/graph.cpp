// Model, Graph, Node and Value: reading and editing by hand.

#include <fmt/format.h>

#include "graph/spelling.hpp"
#include "handles.hpp"
#include "onnx/schema.hpp"
#include "regraft/clone.hpp"
#include "regraft/edit.hpp"
#include "regraft/io.hpp"
#include "regraft/traverse.hpp"
#include "support/fail.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace regraft::python {
namespace {

using namespace nb::literals;
using onnx::AttributeKind;
using Anything = Typed<nb::detail::const_name("typing.Any")>;
using PyTensorType = Typed<nb::detail::const_name("regraft._records.TensorType")>;

[[noreturn]] void refuse(std::string_view role, nb::handle object) {
  throw nb::type_error(fmt::format("{} cannot be this {}", role, nb::inst_name(object).c_str()).c_str());
}

template <class T>
T convert(std::string_view role, nb::handle object) {
  T value{};
  if (!nb::try_cast(object, value)) refuse(role, object);
  return value;
}

/// For an operator without a schema.
AttributeKind kind_of(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return AttributeKind::String;
  if (is_array(value) && nb::hasattr(value, "__len__")) return AttributeKind::Tensor;
  if (PyIndex_Check(value.ptr()) != 0) return AttributeKind::Int;
  if (const std::optional<Numbers> list = to_numbers(value)) {
    return list->index() == 0 ? AttributeKind::Ints : AttributeKind::Floats;
  }
  return nb::hasattr(value, "__len__") ? AttributeKind::Strings : AttributeKind::Float;
}

Attribute to_attribute(const onnx::Schema* schema, std::string_view name, nb::handle value) {
  const onnx::AttributeSchema* declared = schema != nullptr ? schema->attribute(Symbol(name)) : nullptr;
  if (schema != nullptr && declared == nullptr) fail("{} has no attribute '{}'", to_string(schema->op), name);
  const std::string role = fmt::format("the attribute '{}'", name);
  const auto with = [&](AttributeValue converted) { return Attribute{Symbol(name), std::move(converted)}; };
  switch (declared != nullptr ? declared->kind : kind_of(value)) {
    case AttributeKind::Int: return with(convert<std::int64_t>(role, value));
    case AttributeKind::Float: return with(convert<float>(role, value));
    case AttributeKind::String: return with(convert<std::string>(role, value));
    case AttributeKind::Ints: return with(convert<std::vector<std::int64_t>>(role, value));
    case AttributeKind::Floats: return with(convert<std::vector<float>>(role, value));
    case AttributeKind::Strings: return with(convert<std::vector<std::string>>(role, value));
    case AttributeKind::Tensor: return with(to_tensor(value));
    default: refuse(role, value);
  }
}

nb::object from_attribute(const ModelPtr& owner, const AttributeValue& value) {
  return std::visit(Overloaded{[](const Tensor& tensor) { return to_python(tensor); },
                               [](const std::vector<Tensor>& tensors) -> nb::object {
                                 nb::list arrays;
                                 for (const Tensor& tensor : tensors) arrays.append(to_python(tensor));
                                 return arrays;
                               },
                               [&](GraphId graph) { return nb::cast(PyGraph{owner, graph}); },
                               [&](const std::vector<GraphId>& graphs) { return nb::cast(handles(owner, graphs)); },
                               [](const AttributeReference& reference) {
                                 return record("AttributeReference", reference.name.text());
                               },
                               [](const OpaqueAttribute& opaque) -> nb::object {
                                 return nb::bytes(opaque.source.data(), opaque.source.size());
                               },
                               [](const std::string& text) -> nb::object { return to_text(text); },
                               [](const auto& plain) { return nb::cast(plain); }},
                    value);
}

Operand to_operand(const ModelPtr& owner, nb::handle input) {
  if (input.is_none()) return ValueId();
  if (nb::isinstance<PyValue>(input)) return nb::cast<const PyValue&>(input).in(owner);
  if (nb::isinstance<PyNode>(input)) return nb::cast<const PyNode&>(input).in(owner);
  if (is_array(input)) return to_tensor(input);
  if (nb::isinstance<nb::int_>(input)) return convert<std::int64_t>("an input", input);
  if (nb::isinstance<nb::float_>(input)) return nb::cast<double>(input);
  std::optional<Numbers> numbers = to_numbers(input);
  if (!numbers) refuse("an input", input);
  return std::visit([](auto& list) { return Operand(std::move(list)); }, *numbers);
}

const onnx::Schema* schema_in(const Model& model, GraphId graph, Op op) {
  return onnx::find_schema(op, model.opset(graph, op.domain()));
}

NewNode to_new_node(const ModelPtr& owner, GraphId graph, std::string_view name, const nb::args& inputs,
                    std::size_t outputs, const nb::kwargs& attributes) {
  const Op op = parse_op(name);
  const std::int64_t opset = owner->model.opset(graph, op.domain());
  if (opset == 0) fail("the model does not import the domain '{}'; call import_opset first", op.domain().text());
  const onnx::Schema* schema = schema_in(owner->model, graph, op);
  if (schema == nullptr && opset <= onnx::newest_opset(op.domain())) {
    if (onnx::schema_versions(op).empty()) fail_no_such("operator", op.name(), onnx::operator_names(op.domain()));
    fail("{} does not exist in opset {}", name, opset);
  }
  NewNode node{.op = op, .output_count = outputs};
  for (const nb::handle input : inputs) node.inputs.push_back(to_operand(owner, input));
  for (const auto [key, value] : attributes) {
    node.attributes.push_back(to_attribute(schema, nb::cast<std::string>(key), value));
  }
  return node;
}

/// Binds a call that makes a node, as `name(op, *inputs, outputs=1, **attributes)`.
template <class Id>
void bind_maker(nb::class_<Handle<Id>>& type, const char* name, NodeId (*make)(Model&, Id, NewNode), const char* doc) {
  const std::string signature = fmt::format(
      "def {}(self, op: str, *inputs: regraft._records.Operand, outputs: int = 1, **attributes: object) -> Node", name);
  type.def(
      name,
      [make](const Handle<Id>& self, std::string_view op, const nb::args& inputs, std::size_t outputs,
             const nb::kwargs& attributes) {
        GraphId graph;
        if constexpr (std::is_same_v<Id, GraphId>) {
          graph = self.id;
        } else {
          graph = self.model().graph_of(self.id);
        }
        NewNode node = to_new_node(self.owner, graph, op, inputs, outputs, attributes);
        return PyNode{self.owner, make(self.owner->edit(), self.id, std::move(node))};
      },
      "op"_a, "inputs"_a, "outputs"_a = 1, "attributes"_a, nb::sig(signature.c_str()), doc);
}

template <class Id>
nb::class_<Handle<Id>> bind_handle(nb::module_& module, const char* name, const char* doc) {
  nb::class_<Handle<Id>> type(module, name, doc);
  type.def(
      "__eq__", [](const Handle<Id>& self, const Handle<Id>& other) { return self == other; }, nb::is_operator(),
      nb::sig("def __eq__(self, other: object, /) -> bool"));
  type.def("__hash__", [](const Handle<Id>& self) { return self.id.index; });
  return type;
}

std::vector<std::optional<PyValue>> slots(const ModelPtr& owner, std::span<const ValueId> values) {
  std::vector<std::optional<PyValue>> all;
  for (const ValueId value : values) all.push_back(handle_or_none(owner, value));
  return all;
}

std::vector<PyValue> ports(const ModelPtr& owner, const std::vector<Port>& list) {
  std::vector<PyValue> all;
  all.reserve(list.size());
  for (const Port& port : list) all.push_back({owner, port.value});
  return all;
}

TensorType inferred_type(const PyValue& value) {
  if (!value.model().is_live(value.id)) fail("the value '{}' has been erased", value.model().name(value.id));
  auto& analysis = value.owner->analysis;
  if (!analysis) analysis = std::make_unique<analysis::Analysis>(value.model());
  return analysis->tensor_type(analysis->facts(value.id));
}

void bind_value(nb::class_<PyValue>& type) {
  type.def_prop_ro("name", [](const PyValue& self) { return to_text(self.model().name(self.id)); })
      .def_prop_ro("producer",
                   [](const PyValue& self) { return handle_or_none(self.owner, self.model().producer(self.id)); })
      .def_prop_ro(
          "users", [](const PyValue& self) { return handles(self.owner, users(self.model(), self.id)); },
          "The nodes of its graph that read it, themselves or in their nested graphs.")
      .def_prop_ro(
          "type", [](const PyValue& self) { return PyTensorType(to_python(inferred_type(self))); },
          "As far as it can be inferred.")
      .def_prop_ro(
          "constant",
          [](const PyValue& self) {
            const Tensor tensor = stored_constant(self.model(), self.id);
            return tensor ? std::optional<Array>(to_python(tensor)) : std::nullopt;
          },
          "A copy of the stored tensor, if no caller can override it.")
      .def_prop_ro("is_input", [](const PyValue& self) { return self.model().is_input(self.id); })
      .def_prop_ro("is_output", [](const PyValue& self) { return self.model().is_output(self.id); })
      .def(
          "replace_uses",
          [](const PyValue& self, const PyValue& other) {
            self.owner->edit().replace_uses(self.id, other.in(self.owner));
          },
          "other"_a, "Makes all that reads this read `other`, except the node that makes `other`.")
      .def(
          "erase_unused", [](const PyValue& self) { self.owner->edit().erase_unused(self.id); },
          "Erases what makes this value if nothing reads it, and in turn what only that kept alive.")
      .def("__repr__",
           [](const PyValue& self) { return to_text(fmt::format("<Value '{}'>", self.model().name(self.id))); });
}

void set_attribute(const PyNode& self, std::string_view name, const Anything& value) {
  std::optional<Attribute> fresh;
  if (!value.is_none()) {
    fresh =
        to_attribute(schema_in(self.model(), self.model().graph_of(self.id), self.model().op(self.id)), name, value);
  }
  const std::span<const Attribute> old = self.model().attributes(self.id);
  std::vector<Attribute> attributes(old.begin(), old.end());
  std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name.text() == name; });
  if (fresh) attributes.push_back(std::move(*fresh));
  self.owner->edit().set_attributes(self.id, std::move(attributes));
}

void bind_node_queries(nb::class_<PyNode>& type) {
  type.def_prop_ro(
          "op", [](const PyNode& self) { return to_text(to_string(self.model().op(self.id))); },
          "'Relu', or with its domain 'com.acme.Silu'.")
      .def_prop_ro("name", [](const PyNode& self) { return to_text(self.model().name(self.id)); })
      .def_prop_ro("graph", [](const PyNode& self) { return PyGraph{self.owner, self.model().graph_of(self.id)}; })
      .def_prop_ro(
          "inputs", [](const PyNode& self) { return slots(self.owner, self.model().inputs(self.id)); },
          "None for one that is left out.")
      .def_prop_ro("outputs", [](const PyNode& self) { return slots(self.owner, self.model().outputs(self.id)); })
      .def_prop_ro(
          "output",
          [](const PyNode& self) {
            if (!self.model().output(self.id)) fail("{} has no first output", describe(self.model(), self.id));
            return PyValue{self.owner, self.model().output(self.id)};
          },
          "The first output.")
      .def_prop_ro(
          "attributes",
          [](const PyNode& self) {
            const std::span<const Attribute> own = self.model().attributes(self.id);
            std::map<std::string, Anything> all;
            // Converting runs Python, and so other threads, whose edits would end the span.
            for (const Attribute& attribute : std::vector(own.begin(), own.end())) {
              all.emplace(attribute.name.text(), from_attribute(self.owner, attribute.value));
            }
            return all;
          },
          "A copy of those that the node sets.")
      .def_prop_ro("users", [](const PyNode& self) { return handles(self.owner, users(self.model(), self.id)); })
      .def_prop_ro("input_nodes",
                   [](const PyNode& self) { return handles(self.owner, input_nodes(self.model(), self.id)); })
      .def_prop_ro("is_erased", [](const PyNode& self) { return !self.model().is_live(self.id); })
      .def(
          "metadata",
          [](const PyNode& self, std::string_view key) { return to_text(metadata(self.model(), self.id, key)); },
          "key"_a, "An entry of its metadata_props, or ''.")
      .def("__repr__",
           [](const PyNode& self) { return to_text(fmt::format("<{}>", describe(self.model(), self.id))); });
}

void bind_node_edits(nb::class_<PyNode>& type) {
  bind_maker(type, "insert_before", insert_before, "Adds a node, which nothing reads yet.");
  bind_maker(type, "insert_after", insert_after, "Adds a node, which nothing reads yet.");
  bind_maker(type, "replace", replace_node,
             "Puts a new node in its place, which gets its name and makes the same values.");
  type.def(
          "replace_with",
          [](const PyNode& self, const std::vector<PyValue>& values) {
            return handles(self.owner, replace_node(self.owner->edit(), self.id, ids_in(self.owner, values)));
          },
          "values"_a,
          "Makes the readers of its outputs read `values`, and erases it. Returns what now stands for each.")
      .def(
          "set_input",
          [](const PyNode& self, std::size_t slot, const std::optional<PyValue>& value) {
            self.owner->edit().set_input(self.id, slot, value ? value->in(self.owner) : ValueId());
          },
          "slot"_a, "value"_a.none())
      .def("set_attribute", set_attribute, "name"_a, "value"_a.none(), "None removes it.")
      .def(
          "erase", [](const PyNode& self) { self.owner->edit().erase(self.id); }, "Refused while an output is read.")
      .def(
          "inline", [](const PyNode& self) { inline_call(self.owner->edit(), self.id); },
          "Replaces a call of a local function by the function's body.");
}

void bind_graph_class(nb::class_<PyGraph>& type) {
  bind_maker(type, "append", append, "Adds a node at the end.");
  type.def_prop_ro("name", [](const PyGraph& self) { return to_text(self.model().graph(self.id).name); })
      .def_prop_ro(
          "owner", [](const PyGraph& self) { return handle_or_none(self.owner, self.model().graph(self.id).owner); },
          "The node that it is nested in.")
      .def_prop_ro(
          "nodes", [](const PyGraph& self) { return handles(self.owner, self.model().nodes(self.id)); },
          "In execution order. The list is a copy, so the graph may be edited in a loop over it.")
      .def_prop_ro("inputs", [](const PyGraph& self) { return ports(self.owner, self.model().graph(self.id).inputs); })
      .def_prop_ro("outputs",
                   [](const PyGraph& self) { return ports(self.owner, self.model().graph(self.id).outputs); })
      .def(
          "add_input",
          [](const PyGraph& self, std::string_view name, std::string_view dtype,
             const std::vector<PyDimension>& shape) {
            if (!dtype_named(dtype)) fail("there is no element type '{}'; use ONNX's names, such as 'float'", dtype);
            return PyValue{self.owner,
                           self.owner->edit().add_input(self.id, name, {*dtype_named(dtype), to_shape(shape)})};
          },
          "name"_a, "dtype"_a, "shape"_a)
      .def(
          "add_output",
          [](const PyGraph& self, const PyValue& value) {
            const ValueId id = value.in(self.owner);
            TensorType inferred = inferred_type(value);
            self.owner->edit().add_output(self.id, id);
            if (inferred.dtype != DType::Unknown && !self.model().is_input(id))
              self.owner->edit().declare_type(id, inferred);
          },
          "value"_a, "Makes the value an output, of its inferred type.")
      .def(
          "add_constant",
          [](const PyGraph& self, const Array& array, std::string_view name_hint) {
            Tensor tensor = to_tensor(array);
            return PyValue{self.owner, self.owner->edit().add_constant(self.id, std::move(tensor), name_hint)};
          },
          "array"_a, "name_hint"_a = "const");
}

void bind_model_parts(nb::class_<OwnedModel>& type) {
  type.def_prop_ro(
          "graph", [](const ModelPtr& self) { return PyGraph{self, Model::main_graph()}; }, "The main graph.")
      .def_prop_ro(
          "graphs", [](const ModelPtr& self) { return handles(self, self->model.graphs()); },
          "The main graph, the bodies of functions, and the graphs nested in those.")
      .def(
          "node",
          [](const ModelPtr& self, std::string_view name) { return PyNode{self, node_named(self->model, name)}; },
          "name"_a)
      .def(
          "value",
          [](const ModelPtr& self, std::string_view name) { return PyValue{self, value_named(self->model, name)}; },
          "name"_a)
      .def(
          "opset",
          [](const OwnedModel& self, std::string_view domain) {
            return self.model.opset(Model::main_graph(), Symbol(domain));
          },
          "domain"_a = "", "The version that the model imports, or 0.")
      .def(
          "import_opset",
          [](OwnedModel& self, std::string_view domain, std::int64_t version) {
            self.edit().import_opset(Model::main_graph(), Symbol(domain), version);
          },
          "domain"_a, "version"_a, "Declares a domain. It converts no node: `optimize(opset=...)` does that.");
}

}  // namespace

void bind_graph(nb::module_& module, nb::class_<OwnedModel>& model) {
  auto graph = bind_handle<GraphId>(module, "Graph", "The main graph, a nested one, or the body of a function.");
  auto node =
      bind_handle<NodeId>(module, "Node", "A node of a Model. An edit is done whole, or raises and changes nothing.");
  auto value = bind_handle<ValueId>(module, "Value", "An input, a constant, or an output of a node.");
  bind_graph_class(graph);
  bind_node_queries(node);
  bind_node_edits(node);
  bind_value(value);
  bind_model_parts(model);
}

}  // namespace regraft::python
