#include "random_nodes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <sstream>

#include "onnx/schema.hpp"

namespace regraft::testing {
namespace {

class Maker {
 public:
  Maker(const std::string& name, std::mt19937& random) : random_(random) {
    node.op = Op(name);
    do {
      node.opset = pick(7, 23);
    } while ((schema_ = onnx::find_schema(node.op, node.opset)) == nullptr);
    do {
      dtype = one_of({DType::Float, DType::Float, DType::Float, DType::Int64, DType::Int32, DType::Double,
                      DType::Float16, DType::UInt8, DType::Int8, DType::Bool});
    } while (!schema_->input(is("Where") ? 1 : 0)->allows(dtype));
  }

  bool is(std::string_view name) const { return node.op.name() == name; }
  std::int64_t pick(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
  }
  bool coin() { return pick(0, 1) == 0; }
  template <class T>
  T one_of(std::initializer_list<T> all) {
    return all.begin()[pick(0, std::ssize(all) - 1)];
  }
  Shape numbers(std::size_t count, std::int64_t low, std::int64_t high) {
    Shape all(count);
    std::ranges::generate(all, [&] { return pick(low, high); });
    return all;
  }
  Shape shape(int least_rank = 0) { return numbers(pick(least_rank, 4), pick(0, 5) == 0 ? 0 : 1, 4); }
  Shape narrower(Shape wide) {
    wide.erase(wide.begin(), wide.begin() + (coin() ? 0 : pick(0, std::ssize(wide))));
    for (std::int64_t& size : wide) size = pick(0, 2) == 0 ? 1 : size;
    return wide;
  }
  Shape shuffled(Shape all) {
    std::ranges::shuffle(all, random_);
    return all;
  }
  Shape axes(std::size_t rank, std::size_t count) {
    Shape all(rank);
    std::iota(all.begin(), all.end(), 0);
    all = shuffled(all);
    all.resize(count);
    return all;
  }
  /// Some of them counted from the back, where the opset has that.
  Shape either_way(Shape axes, std::size_t rank) {
    for (std::int64_t& axis : axes) axis -= node.opset >= 11 && coin() ? rank : 0;
    return axes;
  }
  std::size_t axis(std::size_t rank) {
    const Shape chosen = axes(rank, 1);
    set("axis", either_way(chosen, rank)[0]);
    return chosen[0];
  }

  void data(const Shape& shape, DType type, std::int64_t low = -9, std::int64_t high = 9) {
    std::vector<double> values;
    for (const std::int64_t n :
         numbers(*element_count(shape), is_signed(type) ? low : 0, type == DType::Bool ? 1 : high)) {
      values.push_back(static_cast<double>(n) * (is_floating(type) ? 0.7 : 1));
    }
    node.inputs.push_back(*Tensor::from_numbers(type, shape, values));
    node.is_setting.push_back(false);
  }
  void data(const Shape& shape) { data(shape, dtype); }
  /// Gives the attribute or the input of that name, if the opset has either.
  bool set(std::string_view name, const AttributeValue& value) {
    if (schema_->attribute(Symbol(name)) != nullptr) {
      node.attributes.push_back({Symbol(name), value});
      return true;
    }
    const std::optional<std::size_t> slot = schema_->input_slot(Symbol(name));
    if (!slot) return false;
    node.inputs.resize(std::max(node.inputs.size(), *slot + 1));
    node.is_setting.resize(node.inputs.size(), true);
    const auto* reals = std::get_if<std::vector<float>>(&value);
    node.inputs[*slot] = reals
                             ? Tensor::from_bytes(DType::Float, {std::ssize(*reals)}, std::as_bytes(std::span(*reals)))
                             : Tensor::of_ints(std::get<Shape>(value));
    return true;
  }
  void flag(std::string_view name) { set(name, pick(0, 1)); }

  RandomNode node;
  DType dtype = DType::Float;

 private:
  std::mt19937& random_;
  const onnx::Schema* schema_ = nullptr;
};

void unary(Maker& m) { m.data(m.shape()); }

void binary(Maker& m) {
  const Shape shape = m.shape();
  const bool divides = m.is("Div") || m.is("Mod");
  if (m.is("Where")) m.data(m.narrower(shape), DType::Bool);
  m.data(m.is("PRelu") ? shape : m.narrower(shape));
  m.data(m.narrower(shape), m.dtype, divides ? 1 : -9);
  while (divides && !is_signed(m.dtype) && std::ranges::count(m.node.inputs[1].bytes(), std::byte{0}) != 0) {
    m.node.inputs[1] = *Tensor::from_numbers(m.dtype, {}, m.numbers(1, 1, 9));
  }
  if (m.is("Mod")) m.set("fmod", is_floating(m.dtype) ? 1 : m.pick(0, 1));
  if (m.is("Pow") && m.coin()) m.node.inputs[1] = *Tensor::from_numbers(m.dtype, {}, Shape{2});
  if ((m.is("Max") || m.is("Sum")) && m.node.opset >= 8 && m.dtype != DType::Float16) m.data(m.narrower(shape));
}

void cast(Maker& m) {
  const DType to =
      m.one_of({DType::Float, DType::Double, DType::Float16, DType::Int64, DType::Int16, DType::UInt8, DType::Bool});
  m.data(m.shape(), m.dtype, is_floating(m.dtype) && !is_signed(to) ? 0 : -9);
  if (!m.set("to", static_cast<std::int64_t>(to))) m.data({2}, to);
}

void reshape(Maker& m) {
  const Shape shape = m.shape();
  m.data(shape);
  Shape target = m.coin() ? shape : m.shuffled(shape);
  if (target.size() > 1 && m.coin()) {
    target[1] *= target[0];
    target.erase(target.begin());
  }
  if (m.coin()) target.insert(target.begin() + m.pick(0, std::ssize(target)), 1);
  if (!target.empty() && m.coin()) target[m.pick(0, std::ssize(target) - 1)] = m.one_of({-1, -1, 0});
  m.set("shape", target);
  if (m.coin()) m.flag("allowzero");
}

void by_axes(Maker& m) {
  Shape shape = m.shape(1);
  const Shape axes = m.axes(shape.size(), m.pick(1, std::ssize(shape)));
  const std::size_t rank = shape.size();
  for (const std::int64_t axis : axes) shape[axis] = m.is("Squeeze") ? 1 : shape[axis];
  if (m.is("Unsqueeze")) shape.resize(rank - axes.size());
  m.data(shape);
  if (m.is("Unsqueeze") || m.pick(0, 3) != 0) m.set("axes", m.either_way(axes, rank));
  m.flag("keepdims");
  m.flag("noop_with_empty_axes");
}

void by_axis(Maker& m) {
  Shape shape = m.shape(1);
  m.data(shape);
  const std::size_t axis = m.axis(shape.size());
  m.flag("keepdims");
  if (m.is("Gather"))
    m.data(m.shape(), m.coin() ? DType::Int64 : DType::Int32, -shape[axis], std::max(shape[axis] - 1, 0L));
  if (m.is("GatherElements")) m.data(m.numbers(shape.size(), 1, 2), DType::Int64, 0, 0);
  if (m.is("TopK")) {
    m.node.output_count = 2;
    if (!m.set("K", m.numbers(1, 0, shape[axis]))) m.set("k", std::int64_t{1});
  }
  for (std::int64_t more = m.is("Concat") ? m.pick(0, 2) : 0; more > 0; --more) {
    shape[axis] = m.pick(0, 3);
    m.data(shape);
  }
}

void split(Maker& m) {
  Shape shape = m.shape(1);
  const Shape sizes = m.numbers(m.node.output_count = m.pick(1, 3), 0, 3);
  shape[m.axis(shape.size())] = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
  m.data(shape);
  m.coin() ? m.set("split", sizes) : m.set("num_outputs", std::int64_t{std::ssize(sizes)});
}

void slice(Maker& m) {
  const Shape shape = m.shape(1);
  m.data(shape);
  const std::size_t count = m.pick(1, std::ssize(shape));
  for (const char* name : {"starts", "ends"}) {
    Shape bounds = m.numbers(count, -5, 5);
    for (std::int64_t& at : bounds)
      at = m.coin() ? at : m.one_of<std::int64_t>({0, INT64_MAX, INT64_MIN, INT32_MAX, -INT64_MAX, at});
    m.set(name, bounds);
  }
  if (m.coin()) m.set("axes", m.either_way(m.axes(shape.size(), count), shape.size()));
  if (m.coin()) m.set("steps", Shape(count, m.one_of({1, 2, 3, -1, -2})));
}

void rearrange(Maker& m) {
  const Shape shape = m.shape(1);
  if (!m.is("ConstantOfShape")) m.data(m.is("Expand") ? m.narrower(shape) : shape);
  if (m.coin()) m.set("perm", m.axes(shape.size(), shape.size()));
  m.set("shape", m.narrower(shape));
  m.set("repeats", m.numbers(shape.size(), 0, 3));
  m.set("pads", m.numbers(2 * shape.size(), m.coin() ? 0 : -1, 2));
  m.set("start", m.pick(-5, 5));
  if (m.coin()) m.set("end", m.pick(-5, 5));
  if (m.is("GatherND")) m.data({2, m.pick(1, std::ssize(shape))}, DType::Int64, 0, 0);
  if (m.is("ConstantOfShape") && m.set("input", shape) && m.coin()) m.set("value", Tensor::of_ints(Shape{7}));
}

void range(Maker& m) {
  for (const std::int64_t number : {m.pick(-4, 4), m.pick(-4, 9), m.one_of<std::int64_t>({1, 2, 3, -1, -2})}) {
    const double scale = is_floating(m.dtype) && m.coin() ? 0.3 : 1;
    m.node.inputs.push_back(*Tensor::from_numbers(m.dtype, {}, std::vector{static_cast<double>(number) * scale}));
    m.node.is_setting.push_back(true);
  }
}

void windowed(Maker& m) {
  const std::size_t count = m.pick(1, 2);
  const std::int64_t groups = m.pick(1, 2);
  Shape shape = m.numbers(count, 5, 9), kernel = m.numbers(count, 2, 3);
  shape.insert(shape.begin(), {m.pick(1, 2), 2 * groups});
  m.data(shape, DType::Float);
  if (!m.set("group", groups) || m.coin()) m.set("kernel_shape", kernel);
  kernel.insert(kernel.begin(), {m.is("Conv") ? 3 * groups : 2 * groups, 2});
  if (m.is("Conv") || m.is("ConvTranspose")) m.data(kernel, DType::Float);
  m.set("strides", m.numbers(count, 1, 4));
  if (m.coin()) m.set("dilations", m.numbers(count, 1, 2));
  if (m.coin()) m.set("output_padding", m.numbers(count, 0, 1));
  m.flag("ceil_mode");
  m.coin() ? m.set("pads", m.numbers(2 * count, 0, 1))
           : m.set("auto_pad", m.one_of<std::string>({"VALID", "SAME_UPPER", "SAME_LOWER"}));
}

void image(Maker& m) {
  m.data({m.pick(1, 2), 4, 2 * m.pick(1, 5), 2 * m.pick(1, 5)}, DType::Float);
  m.set("blocksize", std::int64_t{2});
  if (m.node.opset >= 11 && m.node.opset < 13) m.set("roi", std::vector<float>());
  if (m.node.opset < 13 || m.coin() || !m.set("sizes", Shape{1, 4, m.pick(1, 9), m.pick(1, 9)})) {
    m.set("scales", std::vector<float>{1, 1, m.one_of({0.5F, 2.0F, 1.5F}), m.one_of({0.6F, 0.7F, 3.0F})});
  }
}

void product(Maker& m) {
  const Shape batch = m.is("Gemm") ? Shape() : m.numbers(m.pick(0, 2), 1, 3), sizes = m.numbers(3, 1, 3);
  for (const int side : {0, 1}) {
    Shape shape = m.is("Einsum") ? batch : m.narrower(batch);
    shape.insert(shape.end(), {sizes[side], sizes[side + 1]});
    if (m.coin() && m.set(side == 0 ? "transA" : "transB", std::int64_t{1})) std::swap(shape[0], shape[1]);
    m.data(m.is("MatMul") && m.pick(0, 4) == 0 ? Shape{sizes[1]} : shape, DType::Float);
  }
  if (m.is("Gemm")) m.data(m.narrower({sizes[0], sizes[2]}), DType::Float);
  m.set("equation", m.one_of<std::string>({"...ij,...jk->...ik", "...ij, ...jk", "...kb,...ba -> a...",
                                           batch.size() == 1 ? "aij,ajk->ka" : "...ij,...jk->..."}));
}

void normalise(Maker& m) {
  const Shape shape = m.numbers(m.pick(3, 4), 1, 3);
  m.data(shape, DType::Float);
  const bool by_channel = m.is("BatchNormalization") || m.is("InstanceNormalization");
  const Shape weights = by_channel ? Shape{shape[1]} : Shape(shape.begin() + m.axis(shape.size()), shape.end());
  for (int i = m.is("BatchNormalization") ? 4 : m.is("RMSNormalization") ? 1 : 2; i > 0; --i)
    m.data(weights, DType::Float);
  if (m.is("LayerNormalization")) m.node.output_count = m.pick(1, 3);
}

void attention(Maker& m) {
  const std::int64_t batch = m.pick(1, 2), groups = m.pick(1, 2), length = m.pick(1, 3), keys = m.pick(1, 3),
                     past = m.pick(1, 3);
  const bool packed = m.coin() && m.set("q_num_heads", 2 * groups) && m.set("kv_num_heads", groups);
  for (const Shape& s : {Shape{2 * groups, length, 4}, Shape{groups, keys, 4}, Shape{groups, keys, 6}}) {
    m.data(packed ? Shape{batch, s[1], s[0] * s[2]} : Shape{batch, s[0], s[1], s[2]}, DType::Float);
  }
  if (m.coin()) return;
  for (const Shape& s : {Shape{length, past + keys}, Shape{batch, groups, past, 4}, Shape{batch, groups, past, 6}})
    m.data(s, DType::Float);
  m.node.output_count = m.pick(3, 4);
}

void recurrent(Maker& m) {
  const std::int64_t gates = m.is("LSTM") ? 4 : 3, directions = m.pick(1, 2);
  for (const Shape& s :
       {Shape{m.pick(1, 3), m.pick(1, 3), 5}, Shape{directions, 4 * gates, 5}, Shape{directions, 4 * gates, 4}})
    m.data(s, DType::Float);
  m.set("hidden_size", std::int64_t{4});
  m.set("direction", directions == 2 ? "bidirectional" : "reverse");
  m.node.output_count = m.pick(1, gates - 1);
}

constexpr std::pair<const char*, void (*)(Maker&)> kFamilies[] = {
    {"Abs Ceil Floor Identity IsNaN Neg NonZero Not Reciprocal Size Sqrt", unary},
    {"Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Or Pow PRelu Sub Sum Where Xor",
     binary},
    {"Cast CastLike", cast},
    {"Reshape", reshape},
    {"ReduceMax ReduceMean ReduceProd ReduceSum Squeeze Unsqueeze", by_axes},
    {"ArgMax Concat Flatten Gather GatherElements Softmax TopK", by_axis},
    {"Split", split},
    {"Slice", slice},
    {"ConstantOfShape Expand GatherND Pad Shape Tile Transpose", rearrange},
    {"Range", range},
    {"AveragePool Conv ConvTranspose LpPool MaxPool", windowed},
    {"DepthToSpace GlobalAveragePool Resize SpaceToDepth", image},
    {"Einsum Gemm MatMul", product},
    {"BatchNormalization InstanceNormalization LayerNormalization RMSNormalization", normalise},
    {"Attention", attention},
    {"GRU LSTM", recurrent},
};

std::vector<std::string> words(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace

std::vector<std::string> random_node_operators() {
  std::vector<std::string> all;
  for (const auto& family : kFamilies) std::ranges::copy(words(family.first), std::back_inserter(all));
  return all;
}

RandomNode random_node(const std::string& op, std::mt19937& random) {
  Maker maker(op, random);
  for (const auto& [names, make] : kFamilies) {
    if (std::ranges::count(words(names), op) != 0) make(maker);
  }
  return maker.node;
}

std::string to_string(const RandomNode& node) {
  std::string text = fmt::format("{}-{} with {} outputs:", node.op.name(), node.opset, node.output_count);
  for (const Tensor& input : node.inputs) {
    text += input ? fmt::format(" {}{}", to_string(input.dtype()), input.shape()) : " -";
    for (std::int64_t i = 0; input && input.size() <= 8 && i < input.size(); ++i)
      text += fmt::format(" {}", input.real_at(i));
    text += ';';
  }
  for (const Attribute& attribute : node.attributes) {
    text += fmt::format(" {}=", attribute.name.text());
    if (const auto* one = std::get_if<std::int64_t>(&attribute.value)) text += std::to_string(*one);
    if (const auto* many = std::get_if<Shape>(&attribute.value)) text += fmt::format("{}", *many);
    if (const auto* word = std::get_if<std::string>(&attribute.value)) text += *word;
  }
  return text;
}

}  // namespace regraft::testing
