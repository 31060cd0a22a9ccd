#pragma once

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_node_set.hpp>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/site.hpp"
#include "onnx/schema.hpp"

namespace regraft::analysis {

/// Interned facts, one for each input or output of a node.
using FactList = boost::container::small_vector<const Facts*, 4>;

inline std::span<const Facts* const> as_span(const FactList& list) { return {list.data(), list.size()}; }

/// Whether a standard operator does. `third_input` gives the facts of a Dropout's training mode, or null.
bool draws_random_numbers(Op op, std::int64_t opset, const std::function<const Facts*()>& third_input);

/// How many nodes of local functions are looked at to infer one call.
constexpr int kCallBudget = 4096;

/// The constants that have been asked for. Small ones stay; large ones give way to newer ones.
class ConstantCache {
 public:
  /// Null if it is not held. No tensor if it could not be computed.
  const Tensor* find(ValueId value) const;
  void store(ValueId value, Tensor tensor);
  void note_seen(ValueId value);  ///< Records that something may depend on the value, and holds no tensor.
  bool forget(ValueId value);     ///< Returns whether it had been stored or seen.
  void trim(std::size_t spared);  ///< Lets large tensors go while there are too many, but for the `spared` newest.

 private:
  void release(std::optional<Tensor>& entry);

  boost::unordered_flat_map<std::uint32_t, std::optional<Tensor>> entries_;
  std::deque<ValueId> large_;
  std::size_t large_bytes_ = 0;
};

/// Invariant: if a value has facts, so has everything that they were derived from.
struct Analysis::State {
  explicit State(const Model& analysed) : model(analysed) {}

  // ---- analysis.cpp: facts on demand ----

  const Facts* known(ValueId value) const { return value.index < slots.size() ? slots[value.index] : nullptr; }
  const Facts& facts(ValueId value) {
    const Facts* found = known(value);
    return found != nullptr ? *found : compute(value);
  }
  const Facts& compute(ValueId value);
  const Facts* intern(Facts facts) { return &*interned.insert(std::move(facts)).first; }
  void set(ValueId value, const Facts* facts) {
    if (value.index >= slots.size()) slots.resize(std::max(model.value_limit() * 5 / 4, 2 * slots.size()));
    slots[value.index] = facts;
    used_slots = std::max<std::size_t>(used_slots, value.index + 1);
    if (guesses != 0) trail.push_back(value);
  }
  void forget(ValueId value);
  const Tensor* stored_constant(ValueId value) const;
  Facts declared(ValueId value);
  const Facts* of_source(ValueId value);  ///< Of a value that no node makes.
  bool request_operands(NodeId node);     ///< Puts those without facts on `pending`, and says whether there were any.
  void settle(NodeId node);               ///< Gives facts to its outputs that have none.

  // ---- derive.cpp: one node ----

  /// What is remembered of an operator, with its last application, which a chain of like nodes repeats.
  struct OpRecord {
    bool is_standard = false;
    Symbol domain;
    GraphId graph;  ///< The last one in which `opset` was found to be in force.
    std::int64_t opset = -1;
    const onnx::Schema* schema = nullptr;
    FactList inputs;
    std::vector<Attribute> attributes;
    const Facts* output = nullptr;
  };
  using Fetch = std::function<Tensor(std::size_t)>;

  OpRecord& record_of(NodeId node) {
    const std::uint32_t op = model.op(node).index();
    return op < records.size() && records[op].graph == model.graph_of(node) ? records[op] : update_record(node);
  }
  OpRecord& update_record(NodeId node);
  /// Its one output, if it repeats the operator's last application. Else null.
  const Facts* recall(NodeId node) {
    const OpRecord& last = record_of(node);
    const std::span<const ValueId> inputs = model.inputs(node);
    if (last.output == nullptr || inputs.size() != last.inputs.size() || model.outputs(node).size() != 1)
      return nullptr;
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      if (known(inputs[slot]) != last.inputs[slot]) return nullptr;
    }
    const bool has_none = model.attributes(node).empty() && last.attributes.empty();
    return has_none || repeats_attributes(node, last) ? last.output : nullptr;
  }
  bool repeats_attributes(NodeId node, const OpRecord& last) const;
  FactList derive(NodeId node);  ///< Its outputs, from the facts that its operands have now.
  /// The outputs of a standard operator. `inferred` is false if regraft has no rule of its own for it.
  FactList apply(NodeId node, const FactList& inputs, std::span<const Attribute> attributes, Fetch fetch,
                 bool& inferred);
  FactList derive_custom(NodeId node);
  const Facts* or_declared(const Facts* facts, ValueId value);

  // ---- nested.cpp: nodes that hold or call graphs ----

  NodeId iterating_owner(ValueId value) const;  ///< The Loop or Scan to whose body the value is an input.
  FactList derive_nested(NodeId node);
  FactList derive_if(NodeId node);
  FactList derive_loop(NodeId node, GraphId body);
  FactList derive_scan(NodeId node, GraphId body);
  /// Gives facts to the inputs of a body. The outputs, from the first on, feed the inputs `[first, first + count)`.
  void find_invariants(GraphId body, std::vector<Facts> inputs, std::size_t first, std::size_t count);
  Facts join(const Facts& a, const Facts& b);  ///< What is true of both.
  FactList call(NodeId node, const FactList& inputs, std::span<const Attribute> attributes, const Fetch& fetch,
                int& budget);
  bool may_vary(NodeId node);

  // ---- constants.cpp ----

  Tensor constant(ValueId value);
  std::optional<Tensor> at_hand(ValueId value);  ///< The result of `constant`, if no node must be evaluated for it.
  /// Computes and caches its outputs. They are no tensors if that fails, or if some inputs are missing.
  std::vector<Tensor> evaluate_node(NodeId node, std::span<const Tensor> inputs);

  // ---- empty_runs.cpp ----

  using NamePair = std::array<Symbol, 2>;
  /// Whether some node of the main graph provably fails on every run on which both sizes are 0.
  bool fails_if_both_zero(Dim a, Dim b);
  bool is_tried_as_zero(Symbol name) const { return zero_names && std::ranges::count(*zero_names, name) != 0; }

  // ---- update.cpp: after edits ----

  const Facts* refine(const Facts* old_facts, const Facts* new_facts);
  void rederive(NodeId node, std::vector<ValueId>& changed);
  void propagate(std::vector<ValueId>& changed, std::size_t first);

  struct Request {
    ValueId value;
    bool has_requested = false;  ///< Its operands are above it on the stack, or known.
  };
  struct FactsHash {
    std::size_t operator()(const Facts& facts) const;
  };

  const Model& model;
  DimAlgebra dims;
  CustomInference custom_inference;
  boost::unordered_node_set<Facts, FactsHash> interned;
  const Facts* const nothing_known = intern({});
  std::vector<const Facts*> slots;  ///< By value.
  std::size_t used_slots = 0;       ///< Those from here on are null.
  std::vector<OpRecord> records;    ///< By operator.
  std::vector<Request> pending;     ///< The stack of `compute`. A call within a call works above its caller's part.
  int guesses = 0;                  ///< How many loops, one inside the other, are trying out facts for their bodies.
  std::vector<ValueId> trail;       ///< The values that got facts while some loop was.
  ConstantCache constants;
  std::vector<std::pair<NamePair, bool>> trials;  ///< Whether the model fails when the dimensions so named are 0.
  std::optional<NamePair> zero_names;             ///< Those names, in the analysis that tries them.
};

}  // namespace regraft::analysis
