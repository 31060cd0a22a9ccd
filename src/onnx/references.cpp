#include "onnx/references.hpp"

#include "graph/held.hpp"
#include "onnx/scan.hpp"
#include "support/wire.hpp"

namespace regraft::onnx {
namespace {

using wire::Field;
using wire::Fields;
using wire::find_bytes;

ValueId hold(Scope& scope, std::string_view name, std::vector<ValueId>& held) {
  const ValueId value = scope.resolve(name);
  if (value) held.push_back(value);
  return value;
}

}  // namespace

void hold_parameters(Scope& scope, Source annotation, std::vector<ValueId>& held) {
  using namespace proto::annotation;
  find_bytes(annotation, kTensorName);  // Damage must show now, and not when it is written.
  for (const Field& field : Fields(annotation)) {
    if (field.number == kParameter) hold(scope, find_bytes(field.bytes(), proto::entry::kValue), held);
  }
}

void hold_for_training(Model& model, Scope& scope, Source training, std::vector<ValueId>& held) {
  refuse_external_data(Message::Training, training);
  scan(Message::Training, training, [&](Message kind, Source message) {
    if (kind == Message::Port) hold(scope, find_bytes(message, proto::value_info::kName), held);
    if (kind != Message::Node) return;
    for (const Field& field : Fields(message)) {
      if (field.number == proto::node::kInput) hold(scope, field.bytes(), held);
      if (field.number == proto::node::kOutput) model.draft_value(scope.graph, field.bytes());  // No fresh name, then.
    }
  });
  for (const Field& field : Fields(training)) {
    using namespace proto::training_info;
    if (field.number != kInitializationBinding && field.number != kUpdateBinding) continue;
    const ValueId variable = hold(scope, find_bytes(field.bytes(), proto::entry::kKey), held);
    if (variable) make_variable(model, variable);
  }
}

}  // namespace regraft::onnx
