#include "verify/instance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <unordered_map>

#include "analysis/analysis.hpp"
#include "support/fail.hpp"
#include "verify/data.hpp"
#include "verify/hazards.hpp"
#include "verify/rounding.hpp"

namespace regraft::verify {
namespace {

enum class Sizes : std::uint8_t { Usual, Ones, Equal, Other };

struct FeedPlan {
  std::optional<Style> style;  ///< Without one, each input has its own.
  Sizes sizes = Sizes::Usual;
};

constexpr std::array<FeedPlan, 13> kPlans{{{Style::Whole},
                                           {Style::Normal},
                                           {Style::Positive},
                                           {Style::Bits},
                                           {Style::Tiny},
                                           {Style::Large},
                                           {Style::Edges},
                                           {},
                                           {Style::Extreme},
                                           {Style::Unordered},
                                           {Style::Normal, Sizes::Ones},
                                           {Style::Normal, Sizes::Equal},
                                           {Style::Normal, Sizes::Other}}};

/// The instance's shapes, with other sizes where the model leaves them open.
std::map<ValueId, Shape> resized(const Instance& instance, Sizes sizes, Random& random) {
  std::map<ValueId, Shape> shapes = instance.shapes;
  std::unordered_map<Symbol, std::int64_t> named;
  for (auto& [input, shape] : shapes) {
    const auto& declared = instance.model.declared_type(input)->shape;
    for (std::size_t axis = 0; sizes != Sizes::Usual && declared && axis < shape.size(); ++axis) {
      const Dimension& dim = (*declared)[axis];
      if (dim.size >= 0) continue;
      const std::array<std::int64_t, 4> others{1, shape[axis], shape[axis] + 1, 2 * shape[axis]};
      const std::int64_t size = sizes == Sizes::Ones ? 1 : sizes == Sizes::Equal ? 4 : others[random() % others.size()];
      shape[axis] = dim.name ? named.emplace(dim.name, size).first->second : size;
    }
  }
  return shapes;
}

/// A feed in which no input is meant as an index would never run a model that looks something up.
bool is_index(const Model& model, ValueId input) {
  return std::ranges::any_of(model.readers(input), [&](Use use) {
    const std::string_view op = model.op(use.node).name();
    return (use.slot == 1 && (op.starts_with("Gather") || op.starts_with("Scatter"))) ||
           (use.slot == 3 && op == "RotaryEmbedding");
  });
}

/// What a comparison makes of NaN is defined. For operators such as Max and Relu, runtimes disagree.
bool only_compares(const Model& model) {
  analysis::Analysis analysis(model);
  return std::ranges::all_of(model.nodes(kMain),
                             [&](NodeId node) { return analysis.facts(model.output(node)).dtype == DType::Bool; });
}

Tensor without_zero_divisors(const Model& model, Tensor tensor) {
  const auto divides = [&](NodeId node) { return is_integer_division(model.op(node), tensor.dtype()); };
  if (!is_arithmetic(tensor.dtype()) || std::ranges::none_of(model.nodes(kMain), divides)) return tensor;
  std::vector<long double> numbers = numbers_of(tensor);
  std::ranges::replace(numbers, 0, 1);
  return fit_tensor(tensor.dtype(), tensor.shape(), numbers);
}

}  // namespace

Instance with_usual_sizes(Model model) {
  constexpr std::array<std::int64_t, 4> kSizes{2, 3, 5, 4};
  Instance instance;
  std::unordered_map<Symbol, std::int64_t> named;
  for (const Port& port : model.graph(kMain).inputs) {
    if (model.initializer(port.value) != nullptr) continue;
    const TensorType* type = model.declared_type(port.value);
    if (type == nullptr || type->dtype == DType::Unknown)
      fail("the input '{}' is not a tensor", model.name(port.value));
    Shape& shape = instance.shapes[port.value] = type->shape ? Shape() : Shape{2, 3};
    for (const Dimension& dim : type->shape.value_or(std::vector<Dimension>())) {
      const std::int64_t next = kSizes[named.size() % kSizes.size()];
      shape.push_back(dim.size >= 0 ? dim.size : named.emplace(dim.name, next).first->second);
    }
  }
  instance.model = std::move(model);
  return instance;
}

std::vector<runtime::Feed> make_feeds(const Instance& instance, std::span<const double> landmarks) {
  const Model& model = instance.model;
  // Integer arithmetic on extreme numbers overflows, and ONNX does not say what comes of that.
  const bool may_be_extreme = is_exact(model) && !orders_int64(model);
  std::vector<double> moderate;  // The others could overflow inside a kernel, where that cannot be seen.
  std::ranges::copy_if(landmarks, std::back_inserter(moderate), [](double number) { return std::abs(number) < 1e7; });
  Random random(instance.seed);
  std::vector<runtime::Feed> feeds;
  for (const FeedPlan& plan : kPlans) {
    const std::map<ValueId, Shape> shapes = resized(instance, plan.sizes, random);
    if (plan.sizes != Sizes::Usual && shapes == instance.shapes) continue;
    if (plan.style == Style::Extreme && !may_be_extreme) continue;
    if (plan.style == Style::Unordered && !only_compares(model)) continue;
    runtime::Feed& feed = feeds.emplace_back();
    for (const auto& [input, shape] : shapes) {
      Style style = plan.style.value_or(static_cast<Style>(random() % static_cast<int>(Style::Extreme)));
      if (style != Style::Whole && is_index(model, input)) style = Style::Bits;
      const Tensor tensor = draw_tensor(model.declared_type(input)->dtype, shape, style, random, moderate);
      feed.emplace_back(model.name(input), is_index(model, input) ? tensor : without_zero_divisors(model, tensor));
    }
    if (shapes.empty()) break;
  }
  return feeds;
}

}  // namespace regraft::verify
