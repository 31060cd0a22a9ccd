#include "engine/build.hpp"

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>

#include "engine/compare.hpp"
#include "engine/convert.hpp"

namespace regraft::engine {
namespace {

const Op kSplit("Split"), kPow("Pow");
const Symbol kSplitSizes("split"), kNumOutputs("num_outputs");

template <class T>
using Few = boost::container::small_vector<T, 6>;
using Refusal = std::optional<Unknown>;

template <class T, class Container>
std::span<T> span_of(Container& container) {
  return {container.data(), container.size()};
}

/// One node on its way from a rule's arguments to a draft.
class NodeBuilder {
 public:
  NodeBuilder(Context& context, Op op) : context_(context), op_(op) {}

  Datum build(std::span<const Datum> arguments, std::span<const Named> keywords, std::size_t output_count) {
    Refusal refusal = find_schema();
    if (!refusal) refusal = place_arguments(arguments);
    if (!refusal) refusal = place_keywords(keywords);
    if (!refusal && output_count == kImpliedOutputs) output_count = implied_outputs();
    if (!refusal) refusal = make_inputs();
    if (!refusal && schema_ != nullptr) refusal = complete(output_count);
    return refusal ? Datum(*refusal) : draft(output_count);
  }

 private:
  Refusal find_schema() {
    const Symbol domain = op_.domain();
    const std::int64_t imported = domain ? context_.model.opset(context_.graph, domain) : context_.new_opset;
    const std::int64_t wanted = context_.unit->domain_version(domain);
    const std::span<const onnx::Schema> versions = onnx::schema_versions(op_);
    if (versions.empty()) {
      if (imported == 0 || imported >= wanted) return std::nullopt;
      return context_.unknown("{} needs version {} of its domain, the model has {}", op_, wanted, imported);
    }
    const std::int64_t opset = imported != 0 ? imported : wanted;
    schema_ = onnx::find_schema(op_, opset);
    if (schema_ != nullptr) return std::nullopt;
    const auto later = std::ranges::find_if(
        versions, [&](const auto& version) { return version.since > opset && !version.deprecated; });
    if (later == versions.end()) return context_.unknown("{} is not known in opset {}", op_, opset);
    return context_.unknown("{} needs opset {}, the model has {}", op_, later->since, opset);
  }

  Refusal place_arguments(std::span<const Datum> arguments) {
    for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
      if (schema_ == nullptr || schema_->input(slot) != nullptr) {
        inputs_.push_back(arguments[slot]);
      } else if (const Symbol name = newest_input_name(op_, slot)) {
        if (Refusal refusal = place({name, arguments[slot]})) return refusal;
      } else if (!arguments[slot].is<None>()) {
        return context_.unknown("{} takes at most {} inputs", op_, schema_->max_inputs);
      }
    }
    return std::nullopt;
  }

  /// `**attrs` first, so that a keyword overrides it.
  Refusal place_keywords(std::span<const Named> keywords) {
    std::vector<Named> passed;
    for (const Named& keyword : keywords) {
      if (keyword.name || keyword.value.is<None>()) continue;
      if (!keyword.value.is<OtherAttributes>()) return context_.unknown("{} cannot follow **", keyword.value);
      expand_attributes(context_, *keyword.value.as<OtherAttributes>(), schema_, passed);
    }
    for (const Named& setting : passed) {
      if (std::ranges::find(keywords, setting.name, &Named::name) != keywords.end()) continue;
      if (Refusal refusal = place(setting)) return refusal;
    }
    for (const Named& keyword : keywords) {
      if (Refusal refusal = keyword.name ? place(keyword) : std::nullopt) return refusal;
    }
    return std::nullopt;
  }

  Refusal place(const Named& setting) {
    if (const auto* unknown = setting.value.as<Unknown>()) return *unknown;
    if (setting.value.is<None>()) return std::nullopt;
    const Symbol name = schema_ != nullptr ? name_in(*schema_, setting.name) : setting.name;
    if (schema_ == nullptr) return place_custom(setting);
    if (const onnx::AttributeSchema* attribute = schema_->attribute(name))
      return add_attribute(name, setting, attribute->kind);
    if (const std::optional<std::size_t> slot = schema_->input_slot(name)) return set_input(*slot, setting.value);
    if (is_implied(name, setting.value)) return std::nullopt;
    return context_.unknown("{} has no {} in opset {}", op_, name, context_.new_opset);
  }

  /// Whether this version, which lacks the setting, behaves as if it had that value.
  bool is_implied(Symbol name, const Datum& given) {
    const Datum value = given.is<ValueId>() ? setting_from_input(context_, *given.as<ValueId>()) : given;
    if (op_ == kSplit && name == kNumOutputs) return true;
    if (const List* list = value.as<List>();
        list != nullptr && (name.text() == "steps" || name.text() == "dilations")) {
      return std::ranges::all_of(list->items(), [](const Datum& step) { return to_integer(step) == 1; });
    }
    return equal(context_, value, default_from_other_versions(context_, *schema_, name)) == true;
  }

  Refusal place_custom(const Named& setting) {
    std::optional<onnx::AttributeKind> kind;
    if (const program::OperatorDeclaration* declared = context_.unit->declaration(op_)) {
      for (std::size_t slot = 0; slot < declared->inputs.size(); ++slot) {
        if (declared->inputs[slot].name == setting.name) return set_input(slot, setting.value);
      }
      for (const auto& attribute : declared->attributes) {
        if (attribute.name == setting.name) kind = attribute.kind;
      }
    }
    return add_attribute(setting.name, setting, kind);
  }

  Refusal set_input(std::size_t slot, const Datum& value) {
    if (slot >= inputs_.size()) inputs_.resize(slot + 1, None{});
    if (inputs_[slot].is<None>()) inputs_[slot] = value;
    return std::nullopt;
  }

  Refusal add_attribute(Symbol name, const Named& setting, std::optional<onnx::AttributeKind> kind) {
    if (has_attribute(name)) return std::nullopt;
    if (setting.attribute != nullptr && setting.attribute->name == name) {
      attributes_.push_back(*setting.attribute);
      return std::nullopt;
    }
    std::optional<AttributeValue> value = to_attribute(context_, setting.value, kind);
    if (!value) return context_.unknown("{} cannot be the attribute {} of {}", setting.value, name, op_);
    attributes_.push_back({name, std::move(*value)});
    return std::nullopt;
  }

  bool has_attribute(Symbol name) const {
    return std::ranges::find(attributes_, name, &Attribute::name) != attributes_.end();
  }

  std::size_t implied_outputs() {
    for (const Attribute& attribute : attributes_) {
      const auto* count = std::get_if<std::int64_t>(&attribute.value);
      const auto* sizes = std::get_if<std::vector<std::int64_t>>(&attribute.value);
      if (attribute.name == kNumOutputs && count != nullptr && *count > 0) return *count;
      if (attribute.name == kSplitSizes && sizes != nullptr && !sizes->empty()) return sizes->size();
    }
    if (op_ == kSplit && inputs_.size() > 1) {
      const Datum sizes = elements_of(context_, inputs_[1]);
      if (sizes.is<List>() && sizes.as<List>()->count != 0) return sizes.as<List>()->count;
    }
    if (schema_ != nullptr) return std::max<std::size_t>(schema_->outputs.size(), 1);
    const program::OperatorDeclaration* declared = context_.unit->declaration(op_);
    return declared != nullptr ? std::max<std::size_t>(declared->results.size(), 1) : 1;
  }

  /// The type of a number or list in an input position. Unknown if it must follow an input whose type is unknown.
  DType literal_dtype(std::size_t slot) {
    const DType natural = natural_dtype(inputs_[slot]);
    if (schema_ == nullptr) return natural;
    const onnx::Formal& formal = *schema_->input(slot);
    if (std::has_single_bit(formal.dtypes)) return static_cast<DType>(std::countr_zero(formal.dtypes));
    std::optional<DType> followed;
    bool beside_real = false;
    for (std::size_t other = 0; other < inputs_.size(); ++other) {
      const bool tied = formal.type_variable && schema_->input(other)->type_variable == formal.type_variable;
      if (tied && natural_dtype(inputs_[other]) == DType::Float) beside_real = true;
      if (!inputs_[other].is<ValueId>() || !(tied || op_ == kPow)) continue;
      const DType dtype = context_.facts(*inputs_[other].as<ValueId>()).dtype;
      if (dtype != DType::Unknown && (tied || is_floating(dtype))) return dtype;
      if (tied) followed = dtype;
    }
    if (followed) return *followed;
    for (const DType dtype : {beside_real ? DType::Float : natural, DType::Int64, DType::Float, DType::Int32}) {
      if (formal.allows(dtype)) return dtype;
    }
    return natural;
  }

  Refusal make_inputs() {
    while (!inputs_.empty() && inputs_.back().is<None>()) inputs_.pop_back();
    for (std::size_t slot = 0; slot < inputs_.size(); ++slot) {
      Datum& input = inputs_[slot];
      if (!input.is<ValueId>() && !input.is<None>() && !input.is<Unknown>()) {
        const DType dtype = literal_dtype(slot);
        input = dtype != DType::Unknown
                    ? make_constant(context_, input, dtype)
                    : context_.unknown("{} must have the type of another input of {}, which is unknown", input, op_);
      }
      if (const auto* unknown = input.as<Unknown>()) return *unknown;
      values_.push_back(input.is<None>() ? ValueId() : *input.as<ValueId>());
    }
    return std::nullopt;
  }

  Refusal check_types() {
    Few<std::pair<Symbol, DType>> variables;
    for (std::size_t slot = 0; slot < values_.size(); ++slot) {
      const onnx::Formal& formal = *schema_->input(slot);
      if (!values_[slot] && formal.arity != onnx::Arity::Optional)
        return context_.unknown("{} needs its input {}", op_, formal.name);
      const DType dtype = values_[slot] ? context_.facts(values_[slot]).dtype : DType::Unknown;
      if (dtype == DType::Unknown) continue;
      if (!formal.allows(dtype)) {
        return context_.unknown("{} does not take {} as {} in opset {}", op_, dtype, formal.name, context_.new_opset);
      }
      const auto earlier = std::ranges::find(variables, formal.type_variable, &std::pair<Symbol, DType>::first);
      if (earlier == variables.end()) {
        variables.emplace_back(formal.type_variable, dtype);
      } else if (formal.type_variable && earlier->second != dtype) {
        return context_.unknown("{} cannot mix {} and {}", op_, earlier->second, dtype);
      }
    }
    return std::nullopt;
  }

  Refusal complete(std::size_t output_count) {
    if (op_ == kSplit && schema_->attribute(kNumOutputs) != nullptr) {  // It needs exactly one of the two.
      const auto is_count = [](const Attribute& attribute) { return attribute.name == kNumOutputs; };
      attributes_.erase(std::remove_if(attributes_.begin(), attributes_.end(), is_count), attributes_.end());
      if (values_.size() < 2) attributes_.push_back({kNumOutputs, static_cast<std::int64_t>(output_count)});
    }
    if (std::ssize(values_) < schema_->min_inputs)
      return context_.unknown("{} needs {} inputs", op_, schema_->min_inputs);
    if (std::cmp_less(output_count, schema_->min_outputs) || std::cmp_greater(output_count, schema_->max_outputs)) {
      return context_.unknown("{} cannot have {} outputs", op_, output_count);
    }
    for (const onnx::AttributeSchema& attribute : schema_->attributes) {
      if (attribute.required && !has_attribute(attribute.name))
        return context_.unknown("{} needs {}", op_, attribute.name);
    }
    return check_types();
  }

  Datum draft(std::size_t output_count) {
    context_.spend(output_count);
    Few<ValueId> outputs;
    while (outputs.size() < output_count) outputs.push_back(context_.model.draft_value(context_.graph));
    context_.model.draft_node(context_.graph, op_, span_of<ValueId>(values_), span_of<ValueId>(outputs),
                              span_of<Attribute>(attributes_));
    if (schema_ != nullptr) {
      const analysis::Facts& facts = context_.facts(outputs.front());
      if (facts.invalid) return context_.unknown("{} cannot run on those inputs and attributes", op_);
      if (facts.dtype != DType::Unknown && !schema_->output(0)->allows(facts.dtype)) {
        return context_.unknown("{} does not give {} in opset {}", op_, facts.dtype, context_.new_opset);
      }
    }
    return output_count == 1 ? Datum(outputs.front()) : Datum(context_.list(outputs, std::identity()));
  }

  Context& context_;
  Op op_;
  const onnx::Schema* schema_ = nullptr;
  Few<Datum> inputs_;
  Few<ValueId> values_;
  Few<Attribute> attributes_;
};

}  // namespace

Datum build_node(Context& context, Op op, std::span<const Datum> arguments, std::span<const Named> keywords,
                 std::size_t output_count) {
  return NodeBuilder(context, op).build(arguments, keywords, output_count);
}

}  // namespace regraft::engine
