#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "verify/builder.hpp"

namespace regraft::verify {

/// One node under construction, as its operator's recipe sees it. A recipe proposes valid inputs and settings, the
/// pattern overrules it where it says something, and the recipe goes on from what came of that.
class NodePlan {
 public:
  NodePlan(Builder& builder, Op op, const program::pattern::Call& call, std::vector<Operand> operands, const Wish& wish,
           std::size_t output_count);

  /// Runs the recipe, fills in what that left open, and adds the node. Returns its outputs, or throws Rejection.
  std::vector<ValueId> build();

  /// Builds an input, and returns its real shape. Without a wished type, it gets the one that the schema ties it to.
  Shape input(std::size_t slot, Wish wish = {});
  /// Builds the first input, in the shape that is wanted of the result if it has no `rank` to keep to.
  Shape data(std::optional<std::size_t> rank = {});
  /// The inputs in the order in which to build them: those that a wish can least change come first.
  std::vector<std::size_t> slots_by_pliancy() const;
  int pliancy(std::size_t slot) const { return slot < operands_.size() ? builder.pliancy(operands_[slot]) : 4; }
  ValueId built(std::size_t slot) const {
    return slot < inputs_.size() ? inputs_[slot].value_or(ValueId()) : ValueId();
  }
  DType dtype(std::size_t slot = 0) const { return builder.dtype_of(built(slot)); }

  /// Sets an attribute, or the input of that name. Returns what it now is, or no tensor if it is left out.
  Tensor set(std::string_view name, const Tensor& proposal);
  /// The same, but these return `usual` for one that is left out.
  std::int64_t set(std::string_view name, std::int64_t proposal, std::int64_t usual);
  Shape set(std::string_view name, const Shape& proposal, const Shape& usual);
  /// Sets an attribute to anything plausible.
  Tensor set_any(std::string_view name);
  /// Makes `set` write a setting that the node needs, although the schema calls it optional.
  NodePlan& insist(std::string_view name) {
    needed_ = Symbol(name);
    return *this;
  }
  void leave_out(std::string_view name) { settled_.emplace_back(name); }
  bool mentions(std::string_view name) const { return static_cast<bool>(pattern_for(Symbol(name))); }
  /// A list that is as long as the pattern demands, with the numbers that it fixes. Nothing if it leaves that open.
  std::optional<Shape> demanded(std::string_view name) const;

  Builder& builder;
  Choices& choices;
  const Op op;
  const std::int64_t opset;
  const onnx::Schema* const schema;  ///< Null for a custom operator.
  const Wish& wanted;
  std::size_t output_count;

 private:
  program::PatternId pattern_for(Symbol name) const;
  bool writes_unasked(Symbol name, bool required);
  void tie_type(std::size_t slot, Wish& wish) const;
  Tensor set_attribute(Symbol name, const onnx::AttributeSchema* attribute, const Tensor& proposal);
  Tensor set_input(std::size_t slot, Symbol name, const Tensor& proposal);
  void fill_in();

  const program::pattern::Call& call_;
  std::vector<Operand> operands_;
  std::vector<std::optional<ValueId>> inputs_;  // Nothing until it is decided.
  std::vector<Attribute> attributes_;
  std::vector<Symbol> settled_;
  Symbol needed_;
};

using Recipe = void (*)(NodePlan&);

/// Null if the schema and `NodePlan::build` suffice, or if nothing more is known.
Recipe find_layout_recipe(std::string_view op);
Recipe find_arithmetic_recipe(Op op);

}  // namespace regraft::verify
