// Seeded inputs that real models accept.

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/random/normal_distribution.hpp>
#include <random>
#include <set>
#include <unordered_set>

#include "graph/ir_version.hpp"
#include "regraft/compare.hpp"
#include "regraft/traverse.hpp"
#include "support/fail.hpp"

namespace regraft {
namespace {

constexpr GraphId kMain(0);
constexpr std::int64_t kSequenceLength = 16;
constexpr std::int64_t kImageSide = 224;

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return boost::icontains(name, word); });
}

/// The size of an open dimension, going by its name and then by its place. With an empty past, a decoder's total
/// length and its new length are the same, so they need no relation.
std::int64_t usual_size(std::string_view name, std::size_t axis, std::size_t rank, bool is_image) {
  if (mentions(name, {"past"}) && !mentions(name, {"+"})) return 0;
  if (mentions(name, {"batch"})) return 1;
  if (mentions(name, {"seq", "len", "time"})) return kSequenceLength;
  if (mentions(name, {"channel"})) return 3;
  if (mentions(name, {"height", "width"})) return kImageSide;
  if (axis == 0 && rank > 1) return 1;
  return is_image ? kImageSide : kSequenceLength;
}

/// The number of rows of the smallest stored table that an input is looked up in, or nothing.
std::optional<std::int64_t> table_rows(const Model& model, ValueId input) {
  static const NodePredicate keeps_elements =
      is_one_of({Op("Reshape"), Op("Cast"), Op("Squeeze"), Op("Unsqueeze"), Op("Identity"), Op("Flatten"), Op("Slice"),
                 Op("Expand"), Op("Transpose")});
  static const Op gather("Gather");
  std::optional<std::int64_t> rows;
  std::unordered_set<ValueId> seen;
  for (std::vector<ValueId> pending{input}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (!value || !seen.insert(value).second) continue;
    for (const auto [node, slot] : model.readers(value)) {
      if (slot == 0 && keeps_elements(model, node)) pending.push_back(model.output(node));
      if (const Function* function = model.callee(node); function && slot < model.graph(function->body).inputs.size()) {
        pending.push_back(model.graph(function->body).inputs[slot].value);
      }
      if (slot != 1 || model.op(node) != gather || !model.input(node, 0)) continue;
      const Tensor table = stored_constant(model, model.input(node, 0));
      const Attribute* attribute = model.attribute(node, Symbol("axis"));
      const auto* axis = attribute != nullptr ? std::get_if<std::int64_t>(&attribute->value) : nullptr;
      if (!table || table.shape().empty()) continue;
      const std::int64_t rank = std::ssize(table.shape());
      const std::int64_t size = table.shape()[axis != nullptr ? (*axis % rank + rank) % rank : 0];
      rows = std::clamp<std::int64_t>(size, 1, rows.value_or(INT64_MAX));
    }
  }
  return rows;
}

Tensor converted(const Tensor& tensor, DType dtype, std::string_view name) {
  if (tensor.dtype() == dtype || dtype == DType::Unknown) return tensor;
  const auto convert = [&]<class Number>(Number (Tensor::*element)(std::int64_t) const) {
    std::vector<Number> numbers(tensor.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = (tensor.*element)(i);
    return Tensor::from_numbers(dtype, tensor.shape(), numbers);
  };
  std::optional<Tensor> result;
  if (is_arithmetic(tensor.dtype()))
    result = is_floating(tensor.dtype()) ? convert(&Tensor::real_at) : convert(&Tensor::integer_at);
  if (!result)
    fail("the input '{}' is {}, and the given {} values do not fit", name, to_string(dtype), to_string(tensor.dtype()));
  return *result;
}

class InputMaker {
 public:
  InputMaker(const Model& model, const InputOptions& options)
      : model_(model),
        options_(options),
        ports_(true_inputs(model, kMain)),
        sizes_(options.dims),
        random_(options.seed) {}

  NamedTensors make() {
    check_dims();
    NamedTensors feed;
    for (const auto& [name, tensor] : options_.given) feed.emplace_back(name, fit(input_named(name), tensor));
    std::vector<std::pair<ValueId, Shape>> missing;
    for (const Port& port : ports_) {
      const bool is_given =
          std::ranges::any_of(feed, [&](const auto& entry) { return entry.first == model_.name(port.value); });
      if (!is_given && model_.initializer(port.value) == nullptr)
        missing.emplace_back(port.value, shape_of(port.value));
    }
    for (const auto& [input, shape] : missing) feed.emplace_back(model_.name(input), generate(input, shape));
    return feed;
  }

 private:
  const TensorType& type_of(ValueId input) const {
    static const TensorType unknown;
    return model_.declared_type(input) != nullptr ? *model_.declared_type(input) : unknown;
  }

  std::string place(ValueId input, std::size_t axis) const { return fmt::format("{}:{}", model_.name(input), axis); }

  ValueId input_named(std::string_view name) const {
    std::vector<std::string_view> names;
    for (const Port& port : ports_) {
      if (model_.name(port.value) == name) return port.value;
      names.push_back(model_.name(port.value));
    }
    fail("the model has no input '{}'; its inputs are {}", name, fmt::join(names, ", "));
  }

  /// Also passes a size that is given by its place on to the dimension's name.
  void check_dims() {
    std::set<std::string> known;
    std::set<std::string> shown;
    for (const Port& port : ports_) {
      for (std::size_t axis = 0; const Dimension& dim : type_of(port.value).shape.value_or(std::vector<Dimension>())) {
        const std::string where = place(port.value, axis++);
        if (dim.size >= 0) continue;
        const std::string name = dim.name ? std::string(dim.name.text()) : where;
        known.insert({where, name});
        shown.insert(name);
        if (options_.dims.contains(where)) sizes_.emplace(name, options_.dims.at(where));
      }
    }
    for (const auto& [name, size] : options_.dims) {
      if (size < 0) fail("the dimension '{}' cannot have the size {}", name, size);
      if (known.contains(name)) continue;
      fail("the model's inputs have no open dimension '{}'; they have {}", name,
           shown.empty() ? "none" : fmt::to_string(fmt::join(shown, ", ")));
    }
  }

  Tensor fit(ValueId input, const Tensor& tensor) {
    const TensorType& type = type_of(input);
    if (!tensor) fail("the tensor given for '{}' is empty", model_.name(input));
    const Shape& shape = tensor.shape();
    const auto fits = [](const Dimension& dim, std::int64_t size) { return dim.size < 0 || dim.size == size; };
    if (type.shape && !std::ranges::equal(*type.shape, shape, fits)) {
      fail("the input '{}' is {}, but the given shape is [{}]", model_.name(input), to_string(type),
           fmt::join(shape, ","));
    }
    for (std::size_t axis = 0; type.shape && axis < shape.size(); ++axis) {
      if (const Symbol name = (*type.shape)[axis].name) sizes_[std::string(name.text())] = shape[axis];
    }
    if (shape.size() > 1 && !is_floating(type.dtype)) token_count_ = token_count_.value_or(shape.back());
    return converted(tensor, type.dtype, model_.name(input));
  }

  Shape shape_of(ValueId input) {
    const TensorType& type = type_of(input);
    if (!is_arithmetic(type.dtype) || !type.shape) {
      fail("cannot make up the input '{}', whose type is {}; give it in an .npz file", model_.name(input),
           to_string(type));
    }
    Shape shape;
    for (const Dimension& dim : *type.shape) {
      const std::string name(dim.name.text());
      const std::size_t rank = type.shape->size();
      const std::int64_t usual =
          usual_size(name, shape.size(), rank, rank == 4 && shape.size() >= 2 && is_floating(type.dtype));
      shape.push_back(
          dim.size >= 0 ? dim.size : sizes_.emplace(dim.name ? name : place(input, shape.size()), usual).first->second);
    }
    if (!byte_count(DType::Double, shape)) fail("the input '{}' would have too many elements", model_.name(input));
    if (shape.size() > 1 && !is_floating(type.dtype)) token_count_ = token_count_.value_or(shape.back());
    return shape;
  }

  Tensor generate(ValueId input, const Shape& shape) {
    const DType dtype = type_of(input).dtype;
    const std::string_view name = model_.name(input);
    const std::int64_t row = shape.empty() ? 1 : shape.back();
    std::vector<double> numbers(*element_count(shape));
    const auto fill = [&](const auto& at_column) {
      for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = at_column(static_cast<std::int64_t>(i) % row);
    };
    const std::int64_t most =
        bit_width(dtype) >= 32 ? INT32_MAX : (1 << (bit_width(dtype) - (is_signed(dtype) ? 1 : 0))) - 1;
    if (mentions(name, {"mask"})) {
      // The last quarter is padding, so that a model that ignores its mask shows it.
      fill([&](std::int64_t column) { return column < row - row / 4 ? 1 : 0; });
    } else if (is_floating(dtype)) {
      boost::random::normal_distribution<double> normal;  // Unlike std's, it is the same everywhere.
      fill([&](std::int64_t /*column*/) { return normal(random_); });
    } else if (dtype == DType::Bool) {
      fill([&](std::int64_t /*column*/) { return random_() % 2; });
    } else if (mentions(name, {"position"})) {
      const std::int64_t limit = std::min(most, table_rows(model_, input).value_or(most));
      fill([&](std::int64_t column) { return column % limit; });
    } else if (const std::optional<std::int64_t> rows = table_rows(model_, input)) {
      fill([&](std::int64_t /*column*/) { return random_() % std::min(*rows, most); });
    } else if (mentions(name, {"length", "lens"}) && shape.size() <= 1) {
      fill([&](std::int64_t /*column*/) { return std::min(most, token_count_.value_or(kSequenceLength)); });
    } else if (mentions(name, {"type_id", "segment"})) {
      fill([](std::int64_t /*column*/) { return 0; });
    } else {
      fill([&](std::int64_t /*column*/) { return 1 + random_() % 3; });  // Safe as a divisor, a count or a size.
    }
    return *Tensor::from_numbers(dtype, shape, numbers);
  }

  const Model& model_;
  const InputOptions& options_;
  std::vector<Port> ports_;
  std::map<std::string, std::int64_t> sizes_;
  std::optional<std::int64_t> token_count_;  // The last dimension of the first integer matrix.
  std::mt19937_64 random_;
};

}  // namespace

NamedTensors make_inputs(const Model& model, const InputOptions& options) { return InputMaker(model, options).make(); }

}  // namespace regraft
