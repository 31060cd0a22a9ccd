// Valid inputs and settings for the operators that compute.

#include <algorithm>
#include <map>

#include "verify/node_plan.hpp"

namespace regraft::verify {
namespace {

Shape broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (std::size_t i = 1; i <= b.size(); ++i) {
    if (a[a.size() - i] == 1) a[a.size() - i] = b[b.size() - i];
  }
  return a;
}

void require_rank(const Shape& shape, std::size_t least) {
  if (shape.size() < least) throw Rejection{"an input has too few dimensions"};
}

void elementwise(NodePlan& node) {
  const std::string_view op = node.op.name();
  std::optional<Shape> shape;
  for (const std::size_t slot : node.slots_by_pliancy()) {
    Wish wish{.shape = shape ? shape : node.wanted.shape};
    const int pliancy = node.pliancy(slot);
    if (shape && pliancy == 4 && !node.choices.chance(25)) {
      wish.shape = Shape();
    } else if (shape && (pliancy > 1 || node.choices.chance(25))) {
      wish.shape = op == "PRelu" ? choose_narrower(node.choices, *shape) : choose_partner(node.choices, *shape);
    }
    if (slot == 1 && (op == "Div" || op == "Mod" || op == "BitShift") && is_integer(node.dtype()))
      wish.style = Style::Positive;
    if (slot == 1 && op == "Pow") wish.style = Style::Whole;
    shape = broadcast(node.input(slot, wish), shape.value_or(Shape()));
  }
  if (op == "Mod") node.set("fmod", is_floating(node.dtype()) || node.choices.chance(50) ? 1 : 0, 0);
}

void cast(NodePlan& node) {
  node.input(
      0, {.shape = node.wanted.shape, .dtype = node.choices.chance(50) ? choose_dtype(node.choices) : DType::Unknown});
  const DType to =
      node.wanted.dtype != DType::Unknown ? node.wanted.dtype : choose_dtype(node.choices, node.wanted.allowed);
  node.set("to", static_cast<std::int64_t>(to), 0);
  if (node.op.name() == "CastLike") node.input(1, {.dtype = to});
}

void matmul(NodePlan& node) {
  Choices& choices = node.choices;
  const std::optional<Shape>& wanted = node.wanted.shape;
  Shape left = wanted && wanted->size() > 1
                   ? *wanted
                   : choose_shape(choices, std::max<std::size_t>(node.builder.usual_rank(), 1));
  const std::int64_t columns = wanted && !wanted->empty() ? wanted->back() : choose_size(choices);
  if (wanted) left.back() = choose_size(choices);
  if (node.pliancy(1) == 0 && node.pliancy(0) != 0) {
    const Shape right = node.input(1);
    require_rank(right, 1);
    if (right.size() > 2) left = right;
    left.back() = right[right.size() > 1 ? right.size() - 2 : 0];
    node.input(0, {left});
    return;
  }
  left = node.input(0, {left});
  require_rank(left, 1);
  const Shape batch(left.begin(), left.end() - std::min<std::size_t>(left.size(), 2));
  const std::size_t form = node.pliancy(1) == 3 ? choices.weighted({80, 8, 8, 4}) : choices.weighted({25, 55, 16, 4});
  Shape right = form == 1 ? batch : form == 2 ? choose_partner(choices, batch) : Shape();
  right.push_back(left.back());
  if (form != 3) right.push_back(columns);
  node.input(1, {right});
}

void gemm(NodePlan& node) {
  const bool flips_a = node.set("transA", node.choices.below(2), 0) != 0;
  const bool flips_b = node.set("transB", node.choices.below(2), 0) != 0;
  const Shape a = node.input(0, {choose_shape(node.choices, 2)});
  require_rank(a, 2);
  const std::int64_t inner = a[flips_a ? 0 : 1];
  const std::int64_t columns = node.choices.chance(25) ? inner : choose_size(node.choices);
  const Shape b = node.input(1, {flips_b ? Shape{columns, inner} : Shape{inner, columns}});
  require_rank(b, 2);
  node.input(2, {choose_narrower(node.choices, {a[flips_a ? 1 : 0], b[flips_b ? 0 : 1]})});
}

/// [batch, channels, ...] with room for a window.
Shape feature_maps(NodePlan& node) {
  std::size_t rank = node.wanted.shape && node.wanted.shape->size() > 2 ? node.wanted.shape->size()
                                                                        : 3 + node.choices.weighted({35, 60, 5});
  for (const std::string_view name : {"kernel_shape", "strides", "dilations", "pads"}) {
    if (const std::optional<Shape> list = node.demanded(name)) rank = 2 + list->size() / (name == "pads" ? 2 : 1);
  }
  Shape shape = choose_shape(node.choices, 2);
  while (shape.size() < rank) shape.push_back(node.choices.among({3, 4, 5, 2, 6, 1}));
  shape = node.input(0, {shape});
  require_rank(shape, 3);
  return shape;
}

/// Explicit padding and `auto_pad` exclude each other.
void set_padding(NodePlan& node, const Shape& window, bool stays_inside) {
  const bool automatic = node.mentions("auto_pad") || (!node.mentions("pads") && node.choices.chance(30));
  const Tensor mode = automatic ? node.set_any("auto_pad") : Tensor();
  node.leave_out("auto_pad");
  node.leave_out("pads");
  if (mode && mode.dtype() == DType::String && mode.storage().strings.front() != "NOTSET") return;
  Shape pads(2 * window.size());
  const bool padded = node.choices.chance(60);
  for (std::size_t i = 0; padded && i < pads.size(); ++i)
    pads[i] = node.choices.below(stays_inside ? window[i % window.size()] : 3);
  node.set("pads", pads, {});
}

Shape choose_window(NodePlan& node, const Shape& maps) {
  if (const std::optional<Shape> window = node.demanded("kernel_shape"); window && std::ranges::count(*window, 0) == 0)
    return *window;
  Shape window;
  const bool pointwise = node.choices.chance(15);
  for (std::size_t axis = 2; axis < maps.size(); ++axis) {
    window.push_back(
        pointwise ? 1
                  : std::clamp<std::int64_t>(node.choices.among({2, 3, 1}), 1, std::max<std::int64_t>(maps[axis], 1)));
  }
  return window;
}

void convolution(NodePlan& node) {
  const Shape maps = feature_maps(node);
  const std::int64_t channels = maps[1];
  const std::int64_t groups =
      node.set("group", node.choices.among<std::int64_t>({1, 1, channels, channels % 2 == 0 ? 2 : 1}), 1);
  if (groups < 1) throw Rejection{"a convolution has no groups"};
  const std::int64_t each = node.choices.among({2, 1, 3});
  const bool transposed = node.op.name() == "ConvTranspose";
  Shape weight = transposed ? Shape{channels, each} : Shape{groups * each, channels / groups};
  std::ranges::copy(choose_window(node, maps), std::back_inserter(weight));
  weight = node.input(1, {weight});
  require_rank(weight, 3);
  if (node.op.name() == "ConvInteger") {
    for (const std::size_t slot : {2, 3}) node.input(slot, {Shape()});
  } else {
    node.input(2, {Shape{transposed ? weight[1] * groups : weight[0]}});
  }
  const Shape window(weight.begin() + 2, weight.end());
  node.set("kernel_shape", window, {});
  set_padding(node, window, transposed);
  const Tensor strides = node.set_any("strides");
  Shape extra = strides ? to_shape(strides) : Shape(window.size(), 1);
  for (std::int64_t& stride : extra) stride = transposed ? node.choices.below(std::max<std::int64_t>(stride, 1)) : 0;
  node.set("output_padding", extra, {});
}

void pool(NodePlan& node) {
  const Shape maps = feature_maps(node);
  set_padding(node, node.set("kernel_shape", choose_window(node, maps), {}), true);
}

void global_pool(NodePlan& node) { feature_maps(node); }

void channel_norm(NodePlan& node) {
  const bool batch = node.op.name() == "BatchNormalization";
  const Shape shape = node.data(std::max<std::size_t>(node.builder.usual_rank(), batch ? 2 : 3));
  require_rank(shape, 2);
  std::int64_t count = shape[1];
  if (node.op.name() == "GroupNormalization") {
    const std::int64_t groups =
        node.set("num_groups", node.choices.among<std::int64_t>({1, count, count % 2 == 0 ? 2 : 1}), 1);
    if (node.opset < 21) count = groups;
  }
  for (std::size_t slot = 1; slot < 5; ++slot) {
    node.input(slot, {.shape = Shape{count},
                      .dtype = node.dtype(),
                      .style = slot == 4 ? std::optional(Style::Positive) : std::nullopt});
  }
  node.set("training_mode", node.output_count > 1 ? 1 : 0, 0);
  node.set("spatial", 1, 1);
}

void layer_norm(NodePlan& node) {
  const Shape shape = node.data();
  const std::size_t axis = from_front(node.set("axis", choose_axis(node.choices, shape.size()), -1), shape.size());
  const Shape normalised(shape.begin() + axis, shape.end());
  for (const std::size_t slot : {1, 2}) {
    const bool other = node.choices.chance(15);
    node.input(slot, {.shape = other ? choose_narrower(node.choices, shape) : normalised, .dtype = node.dtype()});
  }
}

void reduction(NodePlan& node) {
  const std::size_t rank = node.data().size();
  const std::optional<Shape> demanded = node.demanded("axes");
  const std::size_t count = demanded                  ? demanded->size()
                            : node.choices.chance(5)  ? 0
                            : node.choices.chance(40) ? 1 + node.choices.below(rank)
                                                      : 1;
  const Shape axes = choose_axes(node.choices, rank, count);
  node.set("axes", axes.empty() && node.opset < 18 ? Tensor() : Tensor::of_ints(axes));
}

void clip(NodePlan& node) {
  node.data();
  for (const std::string_view name : {"min", "max"}) {
    const Style style = node.choices.chance(50) ? Style::Edges : name == "min" ? Style::Negative : Style::Positive;
    node.set(name, choose_constant(node.choices, node.dtype(), {}, node.builder.hints.numbers, style));
  }
}

void dropout(NodePlan& node) {
  node.data();
  node.set("ratio", *Tensor::from_numbers(DType::Float, {}, std::vector{node.choices.among({0.5, 0.1, 0.0})}));
  node.set("training_mode", node.choices.below(2), 0);
  node.set("seed", 1, 0);
}

/// One scale for the tensor, or one for each entry of an axis.
void quantisation(NodePlan& node) {
  const bool dequantises = node.op.name() == "DequantizeLinear";
  const DType narrow = node.choices.among({DType::UInt8, DType::Int8});
  const Shape shape = node.input(0, {.shape = node.wanted.shape, .dtype = dequantises ? narrow : DType::Unknown});
  Shape each;
  if (node.opset >= 13 && !shape.empty() && node.choices.chance(25)) {
    each = {shape[from_front(node.set("axis", choose_axis(node.choices, shape.size()), 1), shape.size())]};
  }
  node.input(1, {.shape = each, .dtype = dequantises ? DType::Unknown : node.dtype(), .style = Style::Positive});
  node.input(2, {.shape = each,
                 .dtype = dequantises || node.wanted.dtype != DType::Unknown ? DType::Unknown : narrow,
                 .style = Style::Whole});
  for (const std::string_view name : {"block_size", "output_dtype", "precision"}) node.set(name, 0, 0);
  if (!each.empty()) node.leave_out("axis");
}

void top_k(NodePlan& node) {
  const Shape shape = node.data();
  const std::size_t axis = from_front(node.set("axis", choose_axis(node.choices, shape.size()), -1), shape.size());
  const std::int64_t count = 1 + node.choices.below(shape[axis]);
  if (node.opset < 10) node.set("k", count, 0);
  if (node.opset >= 10) node.set("K", Shape{count}, {});
  node.set("sorted", 1, 1);  // Otherwise the order is the runtime's own.
}

void cumulative(NodePlan& node) { node.set("axis", choose_axis(node.choices, node.data().size()), 0); }

void attention(NodePlan& node) {
  Choices& choices = node.choices;
  const Shape q = node.data(4);
  if (q.size() != 4) throw Rejection{"an Attention's queries have no axis for the heads"};
  const Shape k = node.input(
      1, {Shape{q[0], choices.chance(30) ? 1 : q[1], choices.chance(50) ? q[2] : choose_size(choices), q[3]}});
  require_rank(k, 4);
  node.input(
      2, {.shape = Shape{k[0], k[1], k[2], choices.chance(30) ? choose_size(choices) : q[3]}, .dtype = node.dtype()});
  Shape mask = choose_narrower(choices, {q[0], q[1]});
  mask.insert(mask.end(), {q[2], k[2]});
  node.input(3, {.shape = mask, .dtype = choices.chance(25) ? DType::Bool : node.dtype()});
  for (const std::string_view name : {"q_num_heads", "kv_num_heads", "softmax_precision"}) node.leave_out(name);
}

void rotary(NodePlan& node) {
  Shape shape = choose_shape(node.choices, 4);
  shape.back() *= 2;
  shape = node.input(0, {shape});
  require_rank(shape, 4);
  node.input(3, {.shape = Shape{shape[0], shape[2]}, .style = Style::Bits});
  const Shape cache = node.built(3) ? Shape{4, shape[3] / 2} : Shape{shape[0], shape[2], shape[3] / 2};
  for (const std::size_t slot : {1, 2}) node.input(slot, {cache});
  node.set("num_heads", shape[1], 0);
  node.set("rotary_embedding_dim", node.choices.chance(50) ? shape[3] : 0, 0);
}

/// The last axis holds the real and perhaps the imaginary part.
void fourier(NodePlan& node) {
  Shape shape = choose_shape(node.choices, node.choices.between(2, 3));
  shape.push_back(node.choices.between(1, 2));
  const std::int64_t axis = node.choices.between(1, std::ssize(shape) - 2);
  node.input(0, {shape});
  node.set("dft_length", shape[axis] + node.choices.below(2), 0);
  node.set("axis", axis, 0);
}

void regions(NodePlan& node) {
  node.data(4);
  const std::int64_t count = node.choices.between(1, 3);
  node.input(1, {.shape = Shape{count, 4},
                 .value = *Tensor::from_numbers(DType::Float, {4}, std::vector{0.0, 0.5, 1.5, 2.0})});
  node.input(2, {.value = Tensor::of_ints(Shape(count))});
}

}  // namespace

Recipe find_arithmetic_recipe(Op op) {
  static const std::map<std::string_view, Recipe> recipes{{"Attention", attention},
                                                          {"AveragePool", pool},
                                                          {"BatchNormalization", channel_norm},
                                                          {"Cast", cast},
                                                          {"CastLike", cast},
                                                          {"Clip", clip},
                                                          {"Conv", convolution},
                                                          {"ConvInteger", convolution},
                                                          {"ConvTranspose", convolution},
                                                          {"CumSum", cumulative},
                                                          {"DequantizeLinear", quantisation},
                                                          {"DFT", fourier},
                                                          {"Dropout", dropout},
                                                          {"Gemm", gemm},
                                                          {"GlobalAveragePool", global_pool},
                                                          {"GlobalLpPool", global_pool},
                                                          {"GlobalMaxPool", global_pool},
                                                          {"GroupNormalization", channel_norm},
                                                          {"InstanceNormalization", channel_norm},
                                                          {"LayerNormalization", layer_norm},
                                                          {"LpPool", pool},
                                                          {"LRN", global_pool},
                                                          {"MatMul", matmul},
                                                          {"MatMulInteger", matmul},
                                                          {"MaxPool", pool},
                                                          {"QuantizeLinear", quantisation},
                                                          {"RMSNormalization", layer_norm},
                                                          {"RoiAlign", regions},
                                                          {"RotaryEmbedding", rotary},
                                                          {"TopK", top_k}};
  if (const auto found = recipes.find(op.name()); found != recipes.end()) return found->second;
  return onnx::is_broadcasting(op) ? elementwise : op.name().starts_with("Reduce") ? reduction : nullptr;
}

}  // namespace regraft::verify
