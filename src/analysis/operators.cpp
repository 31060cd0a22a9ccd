// The tables of shape rules and kernels, and the checks and types that come from the schemas.

#include "analysis/operators.hpp"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <numeric>
#include <string>
#include <utility>

#include "onnx/infer.hpp"

namespace regraft::analysis {
namespace {

constexpr std::int64_t kOldestOpset = 7;  // Before it, broadcasting was asked for by attributes.

/// Entries by Op::index.
template <class Entry>
class OperatorTable {
 public:
  OperatorTable(std::initializer_list<std::span<const Entry>> families) {
    for (const std::span<const Entry> family : families) {
      for (const Entry& entry : family) add(entry);
    }
  }
  const Entry* find(Op op, std::int64_t opset) const {
    return opset >= kOldestOpset && op.index() < entries_.size() ? entries_[op.index()] : nullptr;
  }

 private:
  void add(const Entry& entry) {
    for (std::size_t start = 0, end = 0; start < entry.operators.size(); start = end + 1) {
      end = std::min(entry.operators.find(' ', start), entry.operators.size());
      const Op op(entry.operators.substr(start, end - start));
      entries_.resize(std::max<std::size_t>(entries_.size(), op.index() + 1));
      entries_[op.index()] = &entry;
    }
  }

  std::vector<const Entry*> entries_;
};

const ShapeRule* find_rule(Op op, std::int64_t opset) {
  static const OperatorTable<ShapeRule> table{elementwise_rules(), layout_rules(), indexing_rules(), window_rules(),
                                              network_rules()};
  return table.find(op, opset);
}

/// The element type that the site's inputs give to a type variable.
DType bound_type(const Site& site, const onnx::Schema& schema, Symbol variable) {
  for (std::size_t slot = 0; variable && slot < site.inputs.size(); ++slot) {
    if (site.dtype(slot) != DType::Unknown && schema.input(slot)->type_variable == variable) return site.dtype(slot);
  }
  return DType::Unknown;
}

void check_signature(const Site& site, const onnx::Schema& schema) {
  require(std::ssize(site.inputs) >= schema.min_inputs && std::ssize(site.inputs) <= schema.max_inputs);
  require(std::ssize(site.outputs) >= std::max(schema.min_outputs, 1) &&
          std::ssize(site.outputs) <= schema.max_outputs);
  for (std::size_t slot = 0; slot < site.inputs.size(); ++slot) {
    const onnx::Formal& formal = *schema.input(slot);
    require(site.has(slot) || formal.arity == onnx::Arity::Optional);
    const DType dtype = site.dtype(slot);
    if (dtype == DType::Unknown) continue;
    require(formal.allows(dtype) && (!formal.type_variable || bound_type(site, schema, formal.type_variable) == dtype));
  }
  for (const Attribute& attribute : site.attributes) {
    require(schema.attribute(attribute.name) != nullptr || attribute.name.text().starts_with("__"));
  }
  for (const onnx::AttributeSchema& wanted : schema.attributes) {
    require(!wanted.required || std::ranges::count(site.attributes, wanted.name, &Attribute::name) != 0);
  }
}

void assign_types(Site& site, const onnx::Schema& schema) {
  for (std::size_t slot = 0; slot < site.outputs.size(); ++slot) {
    const onnx::Formal& formal = *schema.output(slot);
    site.outputs[slot].dtype = std::has_single_bit(formal.dtypes) ? static_cast<DType>(std::countr_zero(formal.dtypes))
                                                                  : bound_type(site, schema, formal.type_variable);
  }
}

void mark_invalid(Site& site) {
  for (Facts& output : site.outputs) output = {.dtype = output.dtype, .invalid = true};
}

/// libonnx passes the names of dimensions along, so each expression goes to it under a name of its own.
class Aliases {
 public:
  Dimension outward(Dim dim) {
    if (dim.is_number()) return {.size = dim.number()};
    const auto found = std::ranges::find(pairs_, dim, &Pair::second);
    if (found != pairs_.end()) return {.name = found->first};
    return {.name = pairs_.emplace_back(Symbol("#" + std::to_string(pairs_.size())), dim).first};
  }
  Dim inward(const Dimension& dimension, DimAlgebra& dims) const {
    if (dimension.size >= 0) return dimension.size;
    const auto found = std::ranges::find(pairs_, dimension.name, &Pair::first);
    return found != pairs_.end() ? found->second : dims.fresh_size();
  }

 private:
  using Pair = std::pair<Symbol, Dim>;
  std::vector<Pair> pairs_;
};

}  // namespace

const Kernel* find_kernel(Op op, std::int64_t opset) {
  static const OperatorTable<Kernel> table{movement_kernels(), arithmetic_kernels()};
  return table.find(op, opset);
}

bool infer_natively(Site& site, const onnx::Schema& schema) {
  try {
    check_signature(site, schema);
    assign_types(site, schema);
    if (std::ranges::any_of(site.attributes, is_set_by_caller)) return true;
    const ShapeRule* rule = find_rule(site.op, site.opset);
    if (rule == nullptr) return false;
    for (std::size_t slot = 0; slot < rule->ranked_inputs; ++slot) {
      if (site.has(slot) && !site.is_ranked(slot)) return true;
    }
    rule->infer(site);
    carry_fraction(site);
  } catch (const Invalid&) {
    mark_invalid(site);
  }
  return true;
}

void infer_by_libonnx(Site& site, const onnx::Schema& schema) {
  Aliases aliases;
  std::vector<onnx::InferenceInput> inputs(site.inputs.size());
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    inputs[slot].present = site.has(slot);
    if (!site.has(slot)) continue;
    if (site.dtype(slot) == DType::Unknown) return;
    inputs[slot].type.dtype = site.dtype(slot);
    if (!site.is_ranked(slot)) continue;
    std::vector<Dimension>& shape = inputs[slot].type.shape.emplace();
    for (const Dim dim : site.shape(slot)) shape.push_back(aliases.outward(dim));
    if (small_size(*site.inputs[slot])) inputs[slot].value = site.constant(slot);
  }
  const auto types = onnx::infer_node(schema, site.attributes, inputs, site.outputs.size());
  // It also objects to some sizes that are only unknown.
  const auto is_fixed = [](const Facts* input) { return input == nullptr || as_numbers(input->shape); };
  if (!types && std::ranges::all_of(site.inputs, is_fixed)) mark_invalid(site);
  for (std::size_t slot = 0; types && slot < std::min(types->size(), site.outputs.size()); ++slot) {
    const TensorType& type = (*types)[slot];
    if (type.dtype != DType::Unknown) site.set_dtype(type.dtype, slot);
    if (!type.shape) continue;
    Dims& shape = site.outputs[slot].shape.emplace();
    for (const Dimension& dimension : *type.shape) shape.push_back(aliases.inward(dimension, site.dims));
  }
}

// The kernel moves the positions of the elements, as it would move any numbers.
void move_elements(Site& site, std::size_t data_inputs) {
  const auto data = site.inputs.first(data_inputs);
  if (std::ranges::none_of(data, [](const Facts* input) { return input->elements.has_value(); }) ||
      !std::ranges::all_of(data, [](const Facts* input) { return small_size(*input).has_value(); }) ||
      !std::ranges::all_of(site.outputs, [](const Facts& output) { return small_size(output).has_value(); })) {
    return;
  }
  Dims pool;
  std::vector<Tensor> positions;
  for (std::size_t slot = 0; slot < data_inputs; ++slot) {
    const Dims elements = *site.integers(slot);
    Shape numbered(elements.size());
    std::iota(numbered.begin(), numbered.end(), std::ssize(pool));
    positions.push_back(
        Tensor::from_bytes(DType::Int64, *as_numbers(site.inputs[slot]->shape), std::as_bytes(std::span(numbered))));
    pool.insert(pool.end(), elements.begin(), elements.end());
  }
  const std::vector<Tensor> moved = find_kernel(site.op, site.opset)->run(site, positions);
  for (std::size_t slot = 0; slot < moved.size(); ++slot) {
    Dims& elements = site.outputs[slot].elements.emplace(moved[slot].size());
    for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = pool[moved[slot].integer_at(i)];
  }
}

}  // namespace regraft::analysis
