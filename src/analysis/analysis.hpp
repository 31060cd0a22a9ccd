#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/dim.hpp"
#include "regraft/model.hpp"

namespace regraft::analysis {

using Dims = std::vector<Dim>;

/// A floating number that is computed from sizes.
struct Fraction {
  Dim numerator;
  std::int64_t denominator = 1;  ///< Positive.
  friend bool operator==(Fraction, Fraction) = default;
};

/// What is proved about a value.
struct Facts {
  DType dtype = DType::Unknown;
  std::optional<Dims> shape;     ///< Nothing if even the rank is unknown.
  std::optional<Dims> elements;  ///< Those of a small integer or bool tensor, such as a shape, in row-major order.
  bool constant = false;         ///< Known before the model runs, whether or not it has been folded.
  bool dequantised = false;      ///< A constant that is computed by dequantising stored weights.
  bool invalid = false;          ///< Its producer provably cannot run on its inputs, as when shapes do not broadcast.
  std::optional<Fraction> fraction;  ///< The only element of a floating tensor, before it is rounded.
  friend bool operator==(const Facts&, const Facts&) = default;
};

/// Gives the element type and shape of each output of a custom operator, or nothing.
using CustomInference = std::function<std::optional<std::vector<Facts>>(NodeId)>;

/// Types, symbolic shapes and constants of one model, computed on demand, without recursion, and kept until an edit
/// is reported. Drafts are analysed like live nodes and values.
class Analysis {
 public:
  explicit Analysis(const Model& model);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;
  ~Analysis();

  const Model& model() const;
  DimAlgebra& dims();
  /// The callback may ask for the facts of the node's inputs. Returns the callback that it replaces.
  CustomInference set_custom_inference(CustomInference infer);

  /// The reference lasts as long as the analysis.
  const Facts& facts(ValueId value);
  bool has_facts(ValueId value) const;  ///< Whether they have been computed.
  void prefetch(ValueId value) const;   ///< A hint that they are about to be asked for.
  /// The same as `facts(value).constant`, but at once for a stored constant.
  bool is_constant(ValueId value);
  /// The value of a constant, computed if need be. No tensor if it is not constant, cannot be computed, or needs
  /// a tensor that is far larger than what the model stores.
  Tensor constant(ValueId value);
  /// The facts as a file would declare them.
  TensorType tensor_type(const Facts& facts);
  std::string to_string(const Facts& facts);  ///< "float[batch,3]".

  /// Whether running the node twice can give two results: it is random, holds or calls something random, or is an
  /// operator that we know nothing of.
  bool may_vary(NodeId node);

  /// Reports that a node now reads other values, or that its outputs got it as their producer, while each output keeps
  /// its meaning. Types and shapes known before are kept and only refined; constants are computed anew. Appends to
  /// `changed` each value, downstream too, whose facts or constant changed. Free where nothing had been computed.
  void node_changed(NodeId node, std::vector<ValueId>& changed);
  /// The same for a value that has become an initializer.
  void became_constant(ValueId value, std::vector<ValueId>& changed);
  /// Call after Model::discard_drafts, with the mark's value count: ids from there on may be used again.
  void forget_drafts(std::size_t first_value);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regraft::analysis
