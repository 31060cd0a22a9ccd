#include "engine/fold.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/evaluate.hpp"
#include "engine/convert.hpp"

namespace regraft::engine {
namespace {

const Op kCast("Cast"), kCastLike("CastLike");
const Op kCanWrap[] = {Op("Add"), Op("Sub"),       Op("Mul"),        Op("Neg"),   Op("Abs"),
                       Op("Pow"), Op("ReduceSum"), Op("ReduceProd"), Op("MatMul")};
const Symbol kTo("to");
constexpr std::int64_t kOpsetWithAllCasts = 19;

Tensor cast(const Tensor& tensor, DType dtype) {
  if (!tensor || tensor.dtype() == dtype) return tensor;
  const Attribute to{kTo, static_cast<std::int64_t>(dtype)};
  const auto result = analysis::evaluate({kCast, kOpsetWithAllCasts, {&to, 1}, {&tensor, 1}});
  return result ? result->front() : Tensor();
}

/// Whether integer results differ from the same computed in double by more than rounding can explain.
bool wrapped(const Tensor& result, const Tensor& in_double) {
  if (!in_double || in_double.size() != result.size()) return false;
  for (std::int64_t i = 0, size = result.size(); i < size; ++i) {
    if (!(std::abs(result.real_at(i) - in_double.real_at(i)) < 1 + 1e-9 * std::abs(in_double.real_at(i)))) return true;
  }
  return false;
}

bool overflows(analysis::Computation computation, const Tensor& result) {
  if (analysis::only_moves_data(computation.op)) return false;
  if (is_floating(result.dtype())) {
    const auto is_finite = [](const Tensor& input) { return !input || analysis::is_finite(input); };
    return !analysis::is_finite(result) && std::ranges::all_of(computation.inputs, is_finite);
  }
  if (!is_integer(result.dtype()) || !is_arithmetic(result.dtype())) return false;
  if (computation.op == kCast || computation.op == kCastLike)
    return wrapped(result, cast(computation.inputs[0], DType::Double));
  if (std::ranges::count(kCanWrap, computation.op) == 0) return false;
  std::vector<Tensor> inputs(computation.inputs.begin(), computation.inputs.end());
  for (Tensor& input : std::span(inputs).first(computation.op.name().starts_with("Reduce") ? 1 : inputs.size())) {
    input = cast(input, DType::Double);
  }
  computation.inputs = inputs;
  const auto in_double = analysis::evaluate(computation);
  return in_double && wrapped(result, in_double->front());
}

class Folder {
 public:
  explicit Folder(Context& context) : context_(context), model_(context.model) {
    computed_.insert(context.unrounded.begin(), context.unrounded.end());
  }

  std::optional<Unknown> fold(std::span<const ValueId> values) {
    for (const NodeId node : nodes_behind(values)) {
      if (std::optional<Unknown> refusal = compute(node)) return refusal;
    }
    for (const ValueId value : values) {
      const Tensor& exact = computed_[value];
      const DType dtype = context_.facts(value).dtype;
      const Tensor rounded = is_half(dtype) ? cast(exact, dtype) : exact;
      if (!rounded) return context_.unknown("{} cannot be computed", value);
      if (rounded.dtype() != exact.dtype() && !analysis::is_finite(rounded) && analysis::is_finite(exact)) {
        return context_.unknown("a computed constant overflows {}", dtype);
      }
      model_.set_initializer(value, rounded.reshaped(rounded.shape()));
    }
    return std::nullopt;
  }

 private:
  /// Not so for `Shape(x)` or `CastLike(c, x)`, which can be constant though `x` is not.
  bool reads_only_constants(NodeId node) {
    return std::ranges::all_of(model_.inputs(node),
                               [&](ValueId input) { return !input || context_.analysis.is_constant(input); });
  }

  /// The draft nodes that the values are computed by, in order.
  std::set<NodeId> nodes_behind(std::span<const ValueId> values) {
    std::set<NodeId> nodes;
    for (std::vector<ValueId> pending(values.begin(), values.end()); !pending.empty();) {
      const ValueId value = pending.back();
      pending.pop_back();
      const NodeId node = value && !model_.is_live(value) ? model_.producer(value) : NodeId();
      if (node && nodes.insert(node).second && reads_only_constants(node)) {
        pending.insert(pending.end(), model_.inputs(node).begin(), model_.inputs(node).end());
      }
    }
    return nodes;
  }

  std::optional<Unknown> compute(NodeId node) {
    const Op op = model_.op(node);
    const std::span<const ValueId> outputs = model_.outputs(node);
    if (!reads_only_constants(node)) {
      for (const ValueId output : outputs) computed_[output] = context_.analysis.constant(output);
      return std::nullopt;
    }
    std::vector<Tensor> inputs;
    bool widen = !analysis::only_moves_data(op);
    for (const ValueId input : model_.inputs(node)) {
      const auto found = computed_.find(input);
      inputs.push_back(!input                     ? Tensor()
                       : found != computed_.end() ? found->second
                                                  : context_.analysis.constant(input));
      if (input && !inputs.back()) return context_.unknown("the constant {} cannot be computed", input);
      if (input && inputs.back().dtype() != context_.facts(input).dtype) widen = true;
    }
    for (std::size_t slot = 0; widen && slot < inputs.size(); ++slot) {
      if (op == kCastLike && slot == 1) {
        inputs[slot] = cast(inputs[slot], context_.facts(model_.input(node, slot)).dtype);
      } else if (inputs[slot] && is_half(inputs[slot].dtype())) {
        inputs[slot] = cast(inputs[slot], DType::Float);
      }
    }
    const std::int64_t opset = op.domain() ? model_.opset(context_.graph, op.domain()) : context_.new_opset;
    const analysis::Computation computation{op, opset, model_.attributes(node), inputs, outputs.size()};
    const std::optional<std::vector<Tensor>> results = analysis::evaluate(computation);
    if (!results) return context_.unknown("{} cannot be computed on those constants", op);
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      const Tensor& result = (*results)[slot];
      if (overflows(computation, result))
        return context_.unknown("{} overflows {}, or gives no number", op, result.dtype());
      computed_[outputs[slot]] = result;
    }
    return std::nullopt;
  }

  Context& context_;
  Model& model_;
  std::map<ValueId, Tensor> computed_;  // A half-precision value may be held in float.
};

}  // namespace

std::optional<Unknown> fold_drafts(Context& context, std::span<const ValueId> values) {
  return Folder(context).fold(values);
}

}  // namespace regraft::engine
