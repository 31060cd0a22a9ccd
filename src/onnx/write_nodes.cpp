#include "onnx/write_nodes.hpp"

#include <functional>
#include <utility>

namespace regraft::onnx {
namespace {

using wire::Field;
using wire::Fields;

class NodeWriter {
 public:
  NodeWriter(wire::Writer& out, const Model& model, const AttributeEncoder& attributes)
      : out_(out), model_(model), attributes_(attributes) {}

  /// Nodes that are as they were read, and were neighbours in the file, are borrowed from it as one run.
  void write(std::uint32_t number, GraphId graph) {
    const Source whole = model_.graph(graph).source;
    Source run;
    Source after_run;
    for (const NodeId node : model_.nodes(graph)) {
      const Source source = model_.label(node).source;
      const bool is_unchanged = is_as_read(node);
      const Field next = is_unchanged && !after_run.empty() ? wire::take_field(after_run) : Field();
      if (next.number == number && next.payload.begin() == source.begin()) {
        run = {run.begin(), source.end()};
        continue;
      }
      out_.borrow(run);
      run = after_run = {};
      if (!is_unchanged) {
        out_.message(number, [&] { write_node(node); });
        continue;
      }
      out_.header(number, source.size());
      run = source;
      const std::less_equal<> in_order;
      if (in_order(whole.begin(), source.begin()) && in_order(source.end(), whole.end())) {
        after_run = {source.end(), whole.end()};
      }
    }
    out_.borrow(run);
  }

 private:
  bool is_as_read(NodeId node) const {
    using namespace proto::node;
    const NodeLabel& label = model_.label(node);
    if (label.inherited) return false;
    std::span<const ValueId> inputs = model_.inputs(node);
    std::span<const ValueId> outputs = model_.outputs(node);
    std::span<const Attribute> attributes = model_.attributes(node);
    const auto take_value = [&](std::span<const ValueId>& values, std::string_view name) {
      return !values.empty() && name_or_empty(std::exchange(values, values.subspan(1))[0]) == name;
    };
    const auto take_attribute = [&](Source source) {
      if (attributes.empty() || attributes[0].source.begin() != source.begin()) return false;
      return is_verbatim(std::exchange(attributes, attributes.subspan(1))[0]);
    };
    std::string_view texts[kOverload + 1];
    for (const Field& field : Fields(label.source)) {
      if (field.number > kOverload || field.number == kDoc) continue;
      if (field.number == kInput && !take_value(inputs, field.bytes())) return false;
      if (field.number == kOutput && !take_value(outputs, field.bytes())) return false;
      if (field.number == kAttribute && !take_attribute(field.bytes())) return false;
      texts[field.number] = field.bytes();
    }
    const Op op = model_.op(node);
    return inputs.empty() && outputs.empty() && attributes.empty() && texts[kName] == label.name &&
           texts[kOverload] == label.overload && texts[kOpType] == op.name() && texts[kDomain] == op.domain().text();
  }

  void write_node(NodeId node) {
    using namespace proto::node;
    const NodeLabel& label = model_.label(node);
    const Op op = model_.op(node);
    Passthrough rest(
        out_, label.source,
        label.inherited ? ~field_set({kDoc, kMetadata}) : field_set({kInput, kOutput, kOpType, kAttribute}));
    for (const ValueId input : model_.inputs(node)) out_.bytes(kInput, name_or_empty(input));
    for (const ValueId output : model_.outputs(node)) out_.bytes(kOutput, name_or_empty(output));
    rest.set(kName, label.name);
    out_.bytes(kOpType, op.name());
    for (const Attribute& attribute : model_.attributes(node)) {
      out_.message(kAttribute, [&] { attributes_.encode(out_, op, attribute); });
    }
    rest.set_domain(kDomain, op.domain());
    rest.set(kOverload, label.overload);
    if (rest.has(kDeviceConfiguration)) {
      rest.rewrite(kDeviceConfiguration, [&](Source entry) { write_device_configuration(node, entry); });
    }
    rest.finish();
  }

  std::string_view name_or_empty(ValueId value) const { return value ? model_.name(value) : std::string_view(); }

  /// A sharding names an input or an output of its node, and follows whatever is in that slot now.
  void write_device_configuration(NodeId node, Source source) {
    const auto current_name = [&](std::string_view old_name) {
      std::size_t inputs = 0;
      std::size_t outputs = 0;
      for (const Field& field : Fields(model_.label(node).source)) {
        ValueId value;
        if (field.number == proto::node::kInput) value = model_.input(node, inputs++);
        if (field.number == proto::node::kOutput) value = model_.output(node, outputs++);
        if (value && field.bytes() == old_name) return model_.name(value);
      }
      return old_name;
    };
    Passthrough configuration(out_, source, 0);
    configuration.rewrite(proto::device_configuration::kSharding, [&](Source entry) {
      Passthrough sharding(out_, entry, 0);
      sharding.set(proto::sharding::kTensorName, current_name(sharding.text(proto::sharding::kTensorName)));
      sharding.finish();
    });
    configuration.finish();
  }

  wire::Writer& out_;
  const Model& model_;
  const AttributeEncoder& attributes_;
};

}  // namespace

void write_nodes(wire::Writer& out, std::uint32_t number, const Model& model, GraphId graph,
                 const AttributeEncoder& attributes) {
  NodeWriter(out, model, attributes).write(number, graph);
}

}  // namespace regraft::onnx
