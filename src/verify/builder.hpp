#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/analysis.hpp"
#include "verify/hints.hpp"
#include "verify/instance.hpp"
#include "verify/palette.hpp"

// Builds a model from a rule's pattern. Wishes go down from each node to its operands, and the types and shapes that
// the operands really got come back up. Nothing here is sure to give a match: the engine has the last word.
namespace regraft::verify {

/// The topics from this one on are the builder's.
inline constexpr std::uint32_t kFirstPatternTopic = 32;

/// What a reader would like a value to be.
struct Wish {
  std::optional<Shape> shape;
  DType dtype = DType::Unknown;
  std::uint64_t allowed = kAnyType;  ///< If `dtype` is open.
  Tensor value;                      ///< For an input that takes only certain numbers.
  std::optional<Style> style;
  bool constant = false;
};

/// One input of a node that is to be built.
struct Operand {
  program::PatternId pattern;  ///< Without one, and without `given`, any value will do.
  ValueId given;
  program::Slot list;                    ///< The `*xs` that it joins.
  std::span<const program::Slot> fresh;  ///< The variables that it binds anew, as an element of `*Relu(xs)`.
  std::size_t links = 0;                 ///< If `pattern` is a chain: how many of its nodes are still to come.
};

/// The elements of an integer tensor.
Shape to_shape(const Tensor& tensor);
/// Its elements, or one 0 if it has none, so that they can fill any shape.
std::vector<long double> padded_numbers(const Tensor& tensor);

class Builder {
 public:
  Builder(const engine::RuleRef& rule, const Hints& hints, Choices& choices);

  /// Throws Rejection.
  Instance build() &&;

  /// No value if the pattern leaves the input out.
  ValueId value(const Operand& operand, Wish wish);
  /// What an attribute or a shape must be to match `pattern`, as near to `proposal` as may be. No tensor for absent.
  Tensor setting(program::PatternId pattern, const Tensor& proposal);
  /// The same without a proposal or an effect: no tensor unless the pattern fixes a list's length or a number.
  Tensor peek(program::PatternId pattern) const;
  /// How little say a wish has: 0 for a value that exists, up to 4 for a number.
  int pliancy(const Operand& operand) const;

  DType dtype_for(const Wish& wish);
  std::size_t usual_rank() { return choices.chance(15) ? choices.below(5) : rank_; }
  DType dtype_of(ValueId value) { return analysis.facts(value).dtype; }
  Shape shape_of(ValueId value);
  std::string_view unused_name(std::string_view hint);

  const program::Program& program;
  const Hints& hints;
  Choices& choices;
  Instance instance;
  Model& model = instance.model;
  analysis::Analysis analysis{model};

 private:
  using PatternId = program::PatternId;
  using Call = program::pattern::Call;
  /// What a variable stands for: a value, a list of them, an attribute or a dimension, or with none of those, absence.
  struct Binding {
    bool bound = false;
    ValueId value;
    std::vector<ValueId> list;
    Tensor data;
  };

  // builder.cpp
  ValueId value(PatternId id, Wish wish);
  ValueId variable(const program::pattern::Bind& form, Wish wish);
  ValueId annotated(const program::pattern::Typed& form, Wish wish);
  void apply_annotation(const program::pattern::Typed& form, Wish& wish);
  ValueId leaf(const Wish& wish, std::string_view name);
  ValueId literal(const Tensor& data, const Wish& wish);
  ValueId chain(PatternId id, std::size_t links, const Wish& wish);
  std::vector<ValueId> node(PatternId id, const Wish& wish, std::size_t links = 0);
  std::vector<ValueId> outputs_of(PatternId call, const Wish& wish);
  std::vector<Operand> operands_of(const Call& call);
  ValueId neighbour(Op op, ValueId operand, const Wish& wish);
  void add_outputs();
  void forget(std::span<const program::Slot> slots);

  // builder_settings.cpp
  Tensor list_setting(const program::pattern::List& form, const Tensor& proposal);
  Tensor data_of(const Binding& binding) const;

  const program::Rule& rule_;
  std::vector<Binding> bindings_;
  std::vector<std::pair<PatternId, std::vector<ValueId>>> lines_;  // Those with several outputs that have been built.
  std::vector<std::string_view> names_;
  std::vector<ValueId> results_;
  DType dtype_ = DType::Float;
  std::size_t rank_ = 0;
  std::size_t neighbours_ = 0;
};

}  // namespace regraft::verify
