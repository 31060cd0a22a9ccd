// Constant folding: values that are known before the model runs become initializers.
//
// Whether a fold happens depends on the model as it stands, and not on how much was folded before. Otherwise a second
// run, with a new budget, would go on where the first had stopped.

#include <algorithm>
#include <ranges>

#include "passes/pass.hpp"

namespace regraft::passes {
namespace {

const Op kQuantize("QuantizeLinear");
const Op kDequantize("DequantizeLinear");

/// A fold that adds no more than this is worth it for the nodes that it saves.
constexpr std::int64_t kSlightGrowth = 1024;

std::int64_t largest_growth(const Model& model) {
  return std::max<std::int64_t>(std::int64_t{128} * 1024, model.constant_bytes() / 128);
}

bool makes_constants(Context& context, NodeId node) {
  const auto is_constant = [&](ValueId output) { return !output || context.analysis.is_constant(output); };
  return !context.model.outputs(node).empty() && std::ranges::all_of(context.model.outputs(node), is_constant);
}

std::int64_t bytes_of(const Tensor& tensor) {
  std::int64_t bytes = std::ssize(tensor.bytes());
  for (const std::string& text : tensor.storage().strings) bytes += std::ssize(text) + 1;
  return bytes;
}

std::int64_t stored_bytes(const Model& model, NodeId node) {
  std::int64_t bytes = 0;
  for (const Attribute& attribute : model.attributes(node)) {
    if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) bytes += bytes_of(*tensor);
  }
  return bytes;
}

/// A node that makes constants.
struct Candidate {
  NodeId node;
  /// Its share of the stored bytes that would go if all candidates were folded. A weight that is cut in three is
  /// charged to each part by a third, and one that something else still reads is not counted.
  std::int64_t freed = 0;
};

/// Each after those that it reads.
std::vector<Candidate> find_candidates(Context& context) {
  const Model& model = context.model;
  std::vector<Candidate> candidates;
  std::vector<std::uint32_t> constant_readers(model.value_limit());
  for (const GraphId graph : model.graphs()) {
    for (const NodeId node : model.nodes(graph)) {
      if (!makes_constants(context, node)) continue;
      candidates.push_back({node, stored_bytes(model, node)});
      for (const ValueId input : model.inputs(node)) {
        if (input) ++constant_readers[input.index];
      }
    }
  }
  std::vector<std::int64_t> behind(model.value_limit());
  for (auto& [node, freed] : candidates) {
    for (const ValueId input : model.inputs(node)) {
      if (!input || model.is_output(input) || constant_readers[input.index] != model.reader_count(input)) continue;
      const Tensor* stored = model.is_overridable(input) ? nullptr : model.initializer(input);
      const std::int64_t bytes = stored != nullptr ? bytes_of(*stored) : behind[input.index];
      freed += bytes / static_cast<std::int64_t>(model.reader_count(input));
    }
    for (const ValueId output : model.outputs(node)) {
      if (output) behind[output.index] = freed / std::ssize(model.outputs(node));
    }
  }
  return candidates;
}

/// Runtimes recognise a quantised weight by its QuantizeLinear and DequantizeLinear.
bool begins_quantised_pair(const Model& model, NodeId node) {
  return model.op(node) == kQuantize && std::ranges::any_of(model.readers(model.output(node)),
                                                            [&](Use use) { return model.op(use.node) == kDequantize; });
}

struct Fold {
  NodeId node;
  std::vector<std::pair<ValueId, Tensor>> results;
  std::int64_t bytes = 0;
};

/// Computes the outputs `wanted`, unless they would take more than `room` bytes.
std::optional<Fold> compute(Context& context, NodeId node, std::span<const ValueId> wanted, std::int64_t room) {
  if (begins_quantised_pair(context.model, node)) return std::nullopt;
  Fold fold{node};
  for (const ValueId output : wanted) {
    const analysis::Facts& facts = context.analysis.facts(output);
    if (facts.dequantised || analysis::predicted_bytes(facts).value_or(0) > room - fold.bytes) return std::nullopt;
    Tensor tensor = context.analysis.constant(output);
    if (!tensor) return std::nullopt;
    fold.bytes += bytes_of(tensor);
    fold.results.emplace_back(output, std::move(tensor));
  }
  return fold.bytes <= room ? std::optional(std::move(fold)) : std::nullopt;
}

struct Plan {
  std::vector<Fold> folds;
  std::vector<NodeId> removed;
  std::int64_t bytes = 0;
};

/// Folds the last constants of each chain, so that those in between are never stored. Where one would grow by more
/// than `growth`, or cannot be computed, those that it reads take its place.
Plan choose(Context& context, std::span<const Candidate> candidates, std::int64_t growth) {
  const Model& model = context.model;
  Plan plan;
  std::vector<std::uint32_t> lost_readers(model.value_limit());
  std::vector<ValueId> wanted;
  for (const auto& [node, freed] : candidates | std::views::reverse) {
    wanted.clear();
    std::ranges::copy_if(model.outputs(node), std::back_inserter(wanted), [&](ValueId output) {
      return output && (model.is_output(output) || model.reader_count(output) > lost_readers[output.index]);
    });
    if (!wanted.empty()) {
      std::optional<Fold> fold = compute(context, node, wanted, freed + growth);
      if (!fold) continue;
      plan.bytes += fold->bytes;
      plan.folds.push_back(std::move(*fold));
    }
    plan.removed.push_back(node);
    for (const ValueId input : model.inputs(node)) {
      if (input) ++lost_readers[input.index];
    }
  }
  return plan;
}

/// The values keep their names and their readers, and become initializers.
void commit(Context& context, Fold& fold) {
  Model& model = context.model;
  std::vector<ValueId> changed;
  ValueId orphan;
  for (auto& [value, tensor] : fold.results) {
    orphan = model.draft_constant(model.graph_of(value), std::move(tensor));
    model.attach_initializer(orphan);
    model.swap_definitions(value, orphan);
    context.analysis.became_constant(value, changed);
  }
  model.erase_unused(orphan);
}

}  // namespace

std::size_t fold_constants(Context& context) {
  Model& model = context.model;
  const std::vector<Candidate> candidates = find_candidates(context);
  if (candidates.empty()) return 0;
  const analysis::SizeBudget present(model);
  const auto fits = [&](std::int64_t bytes, std::span<const NodeId> removed) {
    return present.allows(model, bytes, removed) && context.budget.allows(model, bytes, removed);
  };
  // The folds that grow the model are made all together, or not at all.
  Plan plan = choose(context, candidates, largest_growth(model));
  bool all_fit = fits(plan.bytes, plan.removed);
  if (!all_fit) {
    plan = choose(context, candidates, kSlightGrowth);
    all_fit = fits(plan.bytes, plan.removed);
  }
  std::size_t count = 0;
  for (Fold& fold : plan.folds) {
    if (!model.is_live(fold.node) || (!all_fit && !fits(fold.bytes, {&fold.node, 1}))) continue;
    commit(context, fold);
    ++count;
  }
  return count;
}

}  // namespace regraft::passes
