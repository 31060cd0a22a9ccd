#include "verify/edits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/analysis.hpp"
#include "graph/ir_version.hpp"
#include "verify/hazards.hpp"
#include "verify/palette.hpp"

namespace regraft::verify {
namespace {

const Op kConstant("Constant");
const Symbol kTo("to");

constexpr std::int64_t kMostElements = 1 << 22;

class Editor {
 public:
  Editor(Instance& instance, const Hints& hints, Choices& choices)
      : shapes_(instance.shapes), model_(instance.model), hints_(hints), choices_(choices) {
    for (const NodeId node : model_.nodes(kMain)) nodes_.push_back(node);
    for (const auto& [input, shape] : shapes_) inputs_.push_back(input);
    for (const ValueId value : model_.graph(kMain).initializers) {
      const Tensor* tensor = model_.initializer(value);
      if (model_.is_live(value) && tensor != nullptr && is_arithmetic(tensor->dtype())) constants_.push_back(value);
    }
    leaves_ = inputs_;
    leaves_.insert(leaves_.end(), constants_.begin(), constants_.end());
  }

  /// Every dimension of one size becomes symbolic, or a single one does, or an input loses its rank.
  void open_dimension() {
    const ValueId chosen = pick(inputs_);
    const std::size_t reach = choices_.weighted({50, 20, 15, 15});
    if (reach == 3) return model_.declare_type(chosen, {model_.declared_type(chosen)->dtype});
    const std::size_t place = choices_.below(shapes_[chosen].size());
    const std::int64_t size = pick_at(shapes_[chosen], place);
    for (const auto& [input, shape] : shapes_) {
      TensorType type = *model_.declared_type(input);
      for (std::size_t axis = 0; type.shape && axis < shape.size(); ++axis) {
        if (reach == 1 && input == chosen && axis == place) (*type.shape)[axis] = {};
        if (reach == 2 || (reach == 0 && shape[axis] == size)) (*type.shape)[axis] = {.name = name_for(shape[axis])};
      }
      model_.declare_type(input, type);
    }
  }

  void fix_dimensions() {
    for (const auto& [input, shape] : shapes_) model_.declare_type(input, fixed_type(dtype_of(input), shape));
  }

  /// One size becomes another wherever it occurs, in targets of Reshapes too; or its multiples do, in proportion.
  void resize() {
    const std::int64_t from = pick(shape_of(pick(leaves_))), to = choose_size(choices_);
    const bool multiples = from > 1 && choices_.chance(60);
    const auto scaled = [&](std::int64_t size) {
      return size == from ? to : multiples && size > 0 && size < 100'000 && size % from == 0 ? size / from * to : size;
    };
    for (const ValueId leaf : leaves_) {
      Shape shape = shape_of(leaf);
      if (!is_setting(leaf)) {
        std::ranges::transform(shape, shape.begin(), scaled);
        reshape(leaf, shape, true);
      } else if (from > 1 && holds_sizes(leaf)) {
        std::vector<long double> numbers = numbers_of(*model_.initializer(leaf));
        std::ranges::transform(numbers, numbers.begin(),
                               [&](long double size) { return scaled(static_cast<std::int64_t>(size)); });
        store(leaf, fit_tensor(DType::Int64, shape, numbers));
      }
    }
  }

  /// One input or constant gets a shape that is likely to broadcast in another way.
  void reshape_one() {
    const ValueId leaf = pick(leaves_);
    Shape shape = shape_of(leaf);
    switch (choices_.below(6)) {
      case 0: shape.insert(shape.begin(), choices_.among({1, 1, 2})); break;
      case 1: shape = choose_narrower(choices_, shape); break;
      case 2: pick_at(shape, choices_.below(shape.size())) = choose_size(choices_); break;
      case 3: {
        std::int64_t& first = pick_at(shape, choices_.below(shape.size()));
        std::swap(first, shape[choices_.below(shape.size())]);
        break;
      }
      case 4: shape.push_back(1); break;
      default: shape = choose_partner(choices_, result_shape(leaf));
    }
    reshape(leaf, shape, false);
  }

  /// One element type becomes another throughout.
  void retype() {
    const DType from = dtype_of(pick(leaves_));
    const DType to = is_floating(from) && choices_.chance(50)
                         ? choices_.among({DType::Float16, DType::Double, DType::Float})
                         : choose_dtype(choices_);
    for (const ValueId leaf : leaves_) {
      if (dtype_of(leaf) != from || is_setting(leaf)) continue;
      if (const Tensor* tensor = model_.initializer(leaf)) {
        store(leaf, fit_tensor(to, tensor->shape(), numbers_of(*tensor)));
      } else {
        model_.declare_type(leaf, {to, model_.declared_type(leaf)->shape});
      }
    }
    for (const NodeId node : nodes_) {
      const Attribute* cast = model_.attribute(node, kTo);
      if (cast != nullptr && cast->value == AttributeValue(static_cast<std::int64_t>(from)))
        set(node, kTo, static_cast<std::int64_t>(to));
    }
  }

  void change_attribute() {
    std::vector<std::pair<NodeId, const onnx::AttributeSchema*>> all;
    for (const NodeId node : nodes_) {
      if (const onnx::Schema* schema = schema_of(model_.op(node))) {
        for (const onnx::AttributeSchema& attribute : schema->attributes) all.emplace_back(node, &attribute);
      }
    }
    const auto [node, attribute] = pick(all);
    if (attribute->kind == onnx::AttributeKind::Graph) throw Rejection{"a nested graph is not edited"};
    analysis::Analysis analysis(model_);
    const std::size_t rank = analysis.facts(model_.input(node, 0)).shape.value_or(analysis::Dims(2)).size();
    const bool drops =
        model_.attribute(node, attribute->name) != nullptr && !attribute->required && choices_.chance(20);
    set(node, attribute->name, drops ? std::nullopt : choose_attribute(choices_, model_.op(node), *attribute, rank));
  }

  void change_constant() {
    const ValueId constant = pick(constants_);
    const Tensor old = *model_.initializer(constant);
    if (!is_setting(constant) && choices_.chance(50)) {
      return store(constant, choose_constant(choices_, old.dtype(), old.shape(), hints_.numbers));
    }
    std::vector<long double> numbers = numbers_of(old);
    const std::size_t place = choices_.below(numbers.size());
    long double& one = pick_at(numbers, place);
    switch (choices_.below(5)) {
      case 0: one += choices_.among({1, -1, 2, -2}); break;
      case 1: one = choices_.between(0, 8) - 4; break;
      case 2: std::swap(one, numbers[choices_.below(numbers.size())]); break;
      case 3: one = hints_.numbers.empty() ? 0 : choices_.among(hints_.numbers); break;
      default:
        const double factor = choices_.among({-1.0, 2.0, 0.5, 1e3, 1e-3, 1e-30});
        for (long double& number : numbers) number *= factor;
    }
    store(constant, fit_tensor(old.dtype(), old.shape(), numbers));
  }

  /// An input becomes a constant, or a constant an input. One that holds a setting keeps that as its default.
  void change_constness() {
    const ValueId leaf = pick(leaves_);
    const Shape shape = shape_of(leaf);
    if (shapes_.erase(leaf) != 0) {
      model_.set_initializer(leaf, choose_constant(choices_, dtype_of(leaf), shape, hints_.numbers));
      model_.attach_initializer(leaf);
      model_.freeze_input(leaf);
    } else if (!model_.is_input(leaf)) {
      model_.declare_type(leaf, fixed_type(dtype_of(leaf), shape));
      model_.attach_input(leaf);
    }
  }

  void change_opset() { model_.import_opset(kMain, {}, choices_.between(7, 24)); }

  void exchange_operands() {
    const NodeId node = pick(nodes_);
    const std::size_t count = model_.inputs(node).size();
    if (count < 2) throw Rejection{"a node has no operands to exchange"};
    const std::size_t slot = choices_.below(count - 1);
    const ValueId first = model_.input(node, slot);
    model_.connect(node, slot, model_.input(node, slot + 1));
    model_.connect(node, slot + 1, first);
  }

  /// An input of a node reads another earlier value of its type, or a new input of the graph.
  void rewire() {
    const NodeId node = pick(nodes_);
    const std::size_t slot = choices_.below(model_.inputs(node).size());
    const ValueId old = model_.input(node, slot);
    analysis::Analysis analysis(model_);
    const TensorType type = analysis.tensor_type(analysis.facts(old));
    std::vector<ValueId> others = leaves_;
    for (const NodeId earlier : nodes_) {
      if (model_.precedes(earlier, node) && model_.output(earlier)) others.push_back(model_.output(earlier));
    }
    std::erase_if(others,
                  [&](ValueId other) { return other == old || analysis.tensor_type(analysis.facts(other)) != type; });
    if (!shapes_.contains(old) || (!others.empty() && choices_.chance(50)))
      return model_.connect(node, slot, pick(others));
    const ValueId twin = model_.add_input(kMain, {}, *model_.declared_type(old));
    shapes_[twin] = shapes_[old];
    model_.connect(node, slot, twin);
  }

  /// A node becomes another of the pattern's operators that takes the same inputs and attributes.
  void change_operator() {
    const NodeId node = pick(nodes_);
    const std::vector<ValueId> inputs(model_.inputs(node).begin(), model_.inputs(node).end());
    const std::span<const Attribute> attributes = model_.attributes(node);
    std::vector<Op> ops = hints_.matched;
    std::erase_if(ops, [&](Op op) { return op == model_.op(node) || !fits(schema_of(op), inputs.size(), attributes); });
    if (model_.outputs(node).size() != 1 || !model_.output(node)) throw Rejection{"a node has several outputs"};
    const NodeId other = model_.add_node(kMain, node, pick(ops), inputs, {attributes.begin(), attributes.end()});
    model_.swap_definitions(model_.output(node), model_.output(other));
    model_.erase(node);
  }

  void add_output() {
    const ValueId value = model_.output(pick(nodes_));
    if (value && !model_.is_output(value)) model_.add_output(kMain, value);
  }

  static bool fits(const onnx::Schema* schema, std::size_t input_count, std::span<const Attribute> attributes) {
    const auto count = static_cast<int>(input_count);
    return schema != nullptr && schema->min_inputs <= count && count <= schema->max_inputs &&
           std::ranges::all_of(attributes,
                               [&](const Attribute& one) { return schema->attribute(one.name) != nullptr; });
  }

 private:
  template <class T>
  static T& pick_at(std::vector<T>& options, std::size_t place) {
    if (place >= options.size()) throw Rejection{"there is nothing to change"};
    return options[place];
  }
  template <class T>
  T pick(std::vector<T> options) {
    return pick_at(options, choices_.below(options.size()));
  }

  /// One that no dimension of another size has.
  Symbol name_for(std::int64_t size) const {
    const auto is_taken = [&](Symbol name) {
      return std::ranges::any_of(shapes_, [&](const auto& entry) {
        const auto& dims = model_.declared_type(entry.first)->shape;
        const auto agrees = [&](const Dimension& dim, std::int64_t real) { return dim.name != name || real == size; };
        return dims && !std::ranges::equal(*dims, entry.second, agrees);
      });
    };
    std::string name = fmt::format("N{}", size);
    while (is_taken(Symbol(name))) name += '_';
    return Symbol(name);
  }

  const onnx::Schema* schema_of(Op op) const { return onnx::find_schema(op, model_.opset(kMain, op.domain())); }
  Shape shape_of(ValueId leaf) const {
    return shapes_.contains(leaf) ? shapes_.at(leaf) : model_.initializer(leaf)->shape();
  }
  DType dtype_of(ValueId leaf) const {
    return model_.initializer(leaf) != nullptr ? model_.initializer(leaf)->dtype() : model_.declared_type(leaf)->dtype;
  }

  /// The shape of what the value's first reader makes, on the inputs' usual shapes.
  Shape result_shape(ValueId value) const {
    if (model_.reader_count(value) == 0) return {};
    const Model fixed = with_fixed_shapes(model_, shapes_);
    analysis::Analysis analysis(fixed);
    Shape shape;
    for (const analysis::Dim dim :
         analysis.facts(fixed.output((*fixed.readers(value).begin()).node)).shape.value_or(analysis::Dims())) {
      shape.push_back(dim.is_number() ? dim.number() : 1);
    }
    return shape;
  }

  /// Whether it is a constant such as a shape or a list of axes, rather than data.
  bool is_setting(ValueId leaf) const {
    if (shapes_.contains(leaf) || dtype_of(leaf) != DType::Int64) return false;
    const auto is_int64 = [&](ValueId input) { return dtype_of(input) == DType::Int64; };
    return std::ranges::none_of(inputs_, is_int64) || std::ranges::any_of(model_.readers(leaf), [&](Use use) {
             return use.slot != 0 && !onnx::is_broadcasting(model_.op(use.node));
           });
  }

  bool holds_sizes(ValueId setting) const {
    return std::ranges::none_of(model_.readers(setting), [&](Use use) {
      const onnx::Schema* schema = schema_of(model_.op(use.node));
      const onnx::Formal* formal = schema != nullptr ? schema->input(use.slot) : nullptr;
      const std::string_view name = formal != nullptr ? formal->name.text() : "axes";
      return name == "axes" || name == "axis" || name == "indices" || name == "steps" || name == "pads";
    });
  }

  void store(ValueId constant, Tensor tensor) {
    if (!tensor) throw Rejection{"a constant does not fit its new type"};
    if (model_.is_input(constant)) model_.declare_type(constant, fixed_type(tensor.dtype(), tensor.shape()));
    model_.set_initializer(constant, std::move(tensor));
  }

  /// A constant repeats its elements as need be. A dimension keeps its name if it stays, or changes `everywhere`.
  void reshape(ValueId leaf, const Shape& shape, bool everywhere) {
    if (shape == shape_of(leaf)) return;
    if (element_count(shape).value_or(INT64_MAX) > kMostElements / 64) throw Rejection{"a tensor is too large"};
    if (const Tensor* tensor = model_.initializer(leaf))
      return store(leaf, fit_tensor(tensor->dtype(), shape, numbers_of(*tensor)));
    TensorType type = fixed_type(dtype_of(leaf), shape);
    const auto& old = model_.declared_type(leaf)->shape;
    for (std::size_t axis = 0; old && old->size() == shape.size() && axis < shape.size(); ++axis) {
      if ((*old)[axis].size < 0 && (everywhere || shape[axis] == shapes_[leaf][axis]))
        (*type.shape)[axis] = (*old)[axis];
    }
    shapes_[leaf] = shape;
    if (old) model_.declare_type(leaf, type);
  }

  void set(NodeId node, Symbol name, std::optional<AttributeValue> value) {
    std::vector<Attribute> attributes(model_.attributes(node).begin(), model_.attributes(node).end());
    std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name == name; });
    if (value) attributes.push_back({name, std::move(*value)});
    model_.set_attributes(node, std::move(attributes));
  }

  std::map<ValueId, Shape>& shapes_;
  Model& model_;
  const Hints& hints_;
  Choices& choices_;
  std::vector<NodeId> nodes_;
  std::vector<ValueId> inputs_, constants_, leaves_;
};

}  // namespace

void edit(Instance& instance, const Hints& hints, Choices& choices) {
  constexpr std::array kEdits{&Editor::open_dimension,
                              &Editor::fix_dimensions,
                              &Editor::resize,
                              &Editor::reshape_one,
                              &Editor::retype,
                              &Editor::change_attribute,
                              &Editor::change_constant,
                              &Editor::change_constness,
                              &Editor::change_opset,
                              &Editor::rewire,
                              &Editor::exchange_operands,
                              &Editor::change_operator,
                              &Editor::add_output};
  Editor editor(instance, hints, choices);
  (editor.*kEdits[choices.weighted({16, 4, 14, 14, 6, 12, 12, 5, 4, 3, 3, 5, 2})])();
}

void store_constants(Model& model) {
  require_ir_version(model, kIrWithConstantInitializers);
  for (const NodeId node : model.nodes(kMain)) {
    if (model.op(node) != kConstant || model.is_output(model.output(node))) continue;
    const ValueId value = model.output(node);
    const Tensor tensor = analysis::Analysis(model).constant(value);
    if (!tensor) continue;
    model.replace_uses(value, model.add_constant(kMain, tensor, model.name(value)));
    model.erase(node);
  }
}

void settle_types(Model& model) {
  model.graph(kMain).value_infos.clear();
  analysis::Analysis analysis(model);
  for (const NodeId node : model.nodes(kMain)) {
    const Op op = model.op(node);
    const onnx::Schema* schema = onnx::find_schema(op, model.opset(kMain, op.domain()));
    const bool is_custom = onnx::schema_versions(op).empty();
    const analysis::Facts& facts = analysis.facts(model.output(node));
    if (facts.invalid || (!is_custom && !Editor::fits(schema, model.inputs(node).size(), model.attributes(node)))) {
      throw Rejection{fmt::format("no valid {} was found", op.name())};
    }
    for (std::size_t slot = 0; !is_custom && slot < model.inputs(node).size(); ++slot) {
      const DType dtype = analysis.facts(model.input(node, slot)).dtype;
      if (dtype != DType::Unknown && !schema->input(slot)->allows(dtype))
        throw Rejection{fmt::format("no valid {} was found", op.name())};
    }
    const analysis::Dim count = analysis.dims().product(facts.shape.value_or(analysis::Dims()));
    if (count.is_number() && count.number() > kMostElements) throw Rejection{"a tensor is too large"};
  }
  for (const Port& port : model.graph(kMain).outputs) {
    const TensorType type = analysis.tensor_type(analysis.facts(port.value));
    if (type.dtype != DType::Unknown && model.producer(port.value)) model.declare_type(port.value, type);
  }
}

}  // namespace regraft::verify
