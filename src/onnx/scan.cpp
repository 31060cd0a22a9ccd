#include "onnx/scan.hpp"

#include "onnx/decode.hpp"
#include "support/fail.hpp"
#include "support/wire.hpp"

namespace regraft::onnx {
namespace {

struct Containment {
  Message outer;
  std::uint32_t number;
  Message inner;
};

constexpr Containment kContainments[] = {
    {Message::Graph, proto::graph::kNode, Message::Node},
    {Message::Graph, proto::graph::kInitializer, Message::Tensor},
    {Message::Graph, proto::graph::kSparseInitializer, Message::SparseTensor},
    {Message::Graph, proto::graph::kOutput, Message::Port},
    {Message::Node, proto::node::kAttribute, Message::Attribute},
    {Message::Attribute, proto::attribute::kTensor, Message::Tensor},
    {Message::Attribute, proto::attribute::kTensors, Message::Tensor},
    {Message::Attribute, proto::attribute::kGraph, Message::Graph},
    {Message::Attribute, proto::attribute::kGraphs, Message::Graph},
    {Message::Attribute, proto::attribute::kSparseTensor, Message::SparseTensor},
    {Message::Attribute, proto::attribute::kSparseTensors, Message::SparseTensor},
    {Message::SparseTensor, proto::sparse_tensor::kValues, Message::Tensor},
    {Message::SparseTensor, proto::sparse_tensor::kIndices, Message::Tensor},
    {Message::Model, proto::model::kGraph, Message::Graph},
    {Message::Model, proto::model::kFunction, Message::Function},
    {Message::Model, proto::model::kTrainingInfo, Message::Training},
    {Message::Function, proto::function::kNode, Message::Node},
    {Message::Function, proto::function::kDefault, Message::Attribute},
    {Message::Training, proto::training_info::kInitialization, Message::Graph},
    {Message::Training, proto::training_info::kAlgorithm, Message::Graph},
};

void scan_at(int depth, Message kind, Source message, const std::function<void(Message, Source)>& visit) {
  if (kind == Message::Graph) require_shallow(depth++);
  visit(kind, message);
  for (const wire::Field& field : wire::Fields(message)) {
    for (const Containment& rule : kContainments) {
      if (rule.outer == kind && rule.number == field.number) scan_at(depth, rule.inner, field.bytes(), visit);
    }
  }
}

}  // namespace

void require_shallow(int depth) {
  if (depth > kDeepestNesting) fail("its graphs are nested more than {} deep, which is the limit", kDeepestNesting);
}

void scan(Message kind, Source message, const std::function<void(Message, Source)>& visit) {
  scan_at(0, kind, message, visit);
}

void refuse_external_data(Message kind, Source message) {
  scan(kind, message, [](Message inner, Source tensor) {
    if (inner != Message::Tensor || !is_external(tensor)) return;
    fail("the tensor '{}' is external, which is not supported in sparse tensors, training graphs and default graphs",
         wire::find_bytes(tensor, proto::tensor::kName));
  });
}

}  // namespace regraft::onnx
