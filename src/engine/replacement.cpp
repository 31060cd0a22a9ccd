#include "engine/replacement.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/build.hpp"
#include "engine/convert.hpp"
#include "engine/evaluate.hpp"
#include "engine/fold.hpp"
#include "engine/outline.hpp"

namespace regraft::engine {
namespace {

const Op kIdentity("Identity"), kDequantizeLinear("DequantizeLinear");

bool provably_differ(Context& context, const analysis::Facts& a, const analysis::Facts& b) {
  if (&a == &b) return false;
  if (a.dtype != DType::Unknown && b.dtype != DType::Unknown && a.dtype != b.dtype) return true;
  const auto may_be_equal = [&](analysis::Dim x, analysis::Dim y) {
    return context.analysis.dims().equal(x, y) != false;
  };
  return a.shape && b.shape && !std::ranges::equal(*a.shape, *b.shape, may_be_equal);
}

}  // namespace

const Substitution* Replacement::find(ValueId old_value) const {
  const auto found = std::ranges::lower_bound(substitutions, old_value, {}, &Substitution::old_value);
  return found != substitutions.end() && found->old_value == old_value ? &*found : nullptr;
}

bool Drafter::draft(const program::Rule& rule, const Model::Mark& start) {
  replacement_.substitutions.clear();
  variables_.assign(matcher_.variables().begin(), matcher_.variables().end());
  for (const program::Statement& statement : rule.replacement) {
    if (const Refusal refusal = run(statement)) return matcher_.miss(statement.location, *refusal);
  }
  Refusal refusal = check_substitutions();
  if (!refusal) {
    select_drafts(start);
    replacement_.disturbs_order = !is_in_order();
    if (replacement_.disturbs_order && makes_cycle()) refusal = Unknown{"the replacement would make a cycle"};
  }
  if (!refusal && rule.outline) refusal = refute_outline(context_, matcher_, replacement_);
  if (!refusal) refusal = fold_constants();
  return !refusal ||
         matcher_.miss(rule.replacement.empty() ? rule.location : rule.replacement.back().location, *refusal);
}

Drafter::Refusal Drafter::run(const program::Statement& statement) {
  using Target = program::Statement::Target;
  const auto list_target = std::ranges::find_if(statement.targets, &Target::is_list);
  const bool has_list = list_target != statement.targets.end();
  const std::size_t plain = statement.targets.size() - (has_list ? 1 : 0);
  std::size_t count = has_list ? kImpliedOutputs : plain;
  if (has_list && statement.replaces && list_target->slot) {
    if (const List* old = matcher_.variables()[list_target->slot.index].as<List>()) count = plain + old->count;
  }
  const Datum value = evaluate(context_, statement.value, variables_, count);
  // What is unknown may be named, so that a later condition can do without it.
  if (value.is<Unknown>() && (statement.replaces || has_list || plain != 1)) return *value.as<Unknown>();
  const bool unpacks = value.is<List>() && (has_list || plain != 1);
  const std::span<const Datum> items = unpacks ? value.as<List>()->items() : std::span(&value, 1);
  if (items.size() < plain || (items.size() > plain && !has_list)) {
    return context_.unknown("{} does not unpack into {} values", value, plain);
  }
  std::size_t position = 0;
  for (const Target& target : statement.targets) {
    const std::size_t taken = target.is_list ? items.size() - plain : 1;
    const Datum part = target.is_list ? Datum(context_.list(items.subspan(position, taken))) : items[position];
    position += taken;
    if (!target.slot) continue;
    variables_[target.slot.index] = part;
    if (Refusal refusal =
            statement.replaces ? substitute(matcher_.variables()[target.slot.index], part) : std::nullopt) {
      return refusal;
    }
  }
  return std::nullopt;
}

Drafter::Refusal Drafter::substitute(const Datum& old_datum, const Datum& new_datum) {
  if (const auto* unknown = new_datum.as<Unknown>()) return *unknown;
  if (const List* olds = old_datum.as<List>()) {
    const List* news = new_datum.as<List>();
    if (news == nullptr || news->count != olds->count)
      return context_.unknown("{} cannot replace {}", new_datum, old_datum);
    for (std::size_t i = 0; i < olds->count; ++i) {
      if (Refusal refusal = substitute(olds->first[i], news->first[i])) return refusal;
    }
    return std::nullopt;
  }
  if (!old_datum.is<ValueId>()) return std::nullopt;  // A line that this match has skipped.
  const ValueId old_value = *old_datum.as<ValueId>();
  const NodeId producer = model_.producer(old_value);
  if (!producer || !matcher_.marks()[producer].in_match)
    return context_.unknown("{} is not made by the match", old_value);
  const Datum made =
      new_datum.is<ValueId>() ? new_datum : make_constant(context_, new_datum, context_.facts(old_value).dtype);
  if (const auto* unknown = made.as<Unknown>()) return *unknown;
  replacement_.substitutions.push_back({old_value, *made.as<ValueId>()});
  return std::nullopt;
}

Drafter::Refusal Drafter::check_substitutions() {
  std::vector<Substitution>& all = replacement_.substitutions;
  if (all.size() > 1) {  // Of several assignments to one name the last counts.
    std::ranges::reverse(all);
    std::ranges::stable_sort(all, {}, &Substitution::old_value);
    all.erase(std::ranges::unique(all, {}, &Substitution::old_value).begin(), all.end());
  }
  std::erase_if(all, [&](const Substitution& one) {
    const NodeId producer = model_.producer(one.old_value);
    const bool is_that_identity = model_.op(producer) == kIdentity && model_.input(producer, 0) == one.new_value &&
                                  model_.needs_identity(one.old_value, one.new_value);
    return one.old_value == one.new_value || is_that_identity;
  });
  if (all.empty()) return Unknown{"it would change nothing: a graph output needs a node of its own to keep its name"};
  for (auto& [old_value, new_value, keeps_facts] : all) {
    const Substitution* chained = replacement_.find(new_value);
    if (chained != nullptr && model_.is_live(chained->new_value)) {
      return context_.unknown("{} both replaces a value and is replaced by an existing one", new_value);
    }
    if (upgrading) continue;
    const analysis::Facts& old_facts = context_.facts(old_value);
    const analysis::Facts& new_facts = context_.facts(new_value);
    if (provably_differ(context_, old_facts, new_facts)) {
      return context_.unknown("the replacement is {}, but {} is {}", new_facts, old_value, old_facts);
    }
    const bool is_blind = !model_.is_live(new_value) && new_facts.dtype == DType::Unknown && !new_facts.shape;
    keeps_facts =
        (&old_facts == &new_facts || is_blind) && !old_facts.constant && !old_facts.elements && !old_facts.invalid;
  }
  return std::nullopt;
}

/// Sorts the drafts that the results need into nodes, constants and values to fold. The rest are dropped.
void Drafter::select_drafts(const Model::Mark& start) {
  replacement_.nodes.clear();
  replacement_.constants.clear();
  to_fold_.clear();
  still_read_.clear();
  node_by_draft_.assign(model_.node_limit() - start.nodes, {});
  const auto need = [&](ValueId value, NodeId before) {
    if (!value) return;
    const NodeId node = model_.producer(value);
    if (model_.is_live(value)) {
      still_read_.push_back(value);
    } else if (!node) {
      replacement_.constants.push_back(value);
    } else if (!upgrading && context_.facts(value).constant && model_.op(node) != kDequantizeLinear) {
      to_fold_.push_back(value);
    } else if (NodeId& place = node_by_draft_[node.index - start.nodes]; !place || model_.precedes(before, place)) {
      place = before;
    }
  };
  for (const Substitution& one : replacement_.substitutions) need(one.new_value, model_.producer(one.old_value));
  for (std::size_t draft = node_by_draft_.size(); draft-- > 0;) {
    const NodeId node(start.nodes + draft);
    if (!node_by_draft_[draft]) continue;
    replacement_.nodes.push_back({node, node_by_draft_[draft]});
    for (const ValueId input : model_.inputs(node)) need(input, node_by_draft_[draft]);
  }
  std::ranges::reverse(replacement_.nodes);
}

Drafter::Refusal Drafter::fold_constants() {
  std::vector<ValueId>& constants = replacement_.constants;
  if (constants.empty() && to_fold_.empty()) return std::nullopt;
  const auto keep_each_once = [](std::vector<ValueId>& values) {
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
  };
  keep_each_once(to_fold_);
  constants.insert(constants.end(), to_fold_.begin(), to_fold_.end());
  keep_each_once(constants);

  std::vector<NodeId> removed;
  for (const MatchedNode& matched : matcher_.nodes()) {
    const auto is_only_read_inside = [&](Use use) { return matcher_.marks()[use.node].in_match; };
    const auto goes = [&](ValueId output) {
      return !output || std::ranges::all_of(model_.readers(output), is_only_read_inside);
    };
    if (!matched.shared || std::ranges::all_of(model_.outputs(matched.node), goes)) removed.push_back(matched.node);
  }
  const bool must_not_grow = !may_expand_constants && !to_fold_.empty() &&
                             std::ranges::all_of(replacement_.substitutions, [&](Substitution one) {
                               return context_.facts(one.old_value).constant;
                             });
  const auto check_size = [&]() -> Refusal {
    std::int64_t bytes = 0;
    for (const ValueId value : constants) {
      const Tensor* tensor = model_.initializer(value);
      bytes += tensor != nullptr ? std::ssize(tensor->bytes())
                                 : analysis::predicted_bytes(context_.facts(value)).value_or(0);
    }
    const bool fits = must_not_grow ? analysis::SizeBudget::is_paid_for(model_, bytes, removed, still_read_)
                                    : upgrading || budget_.allows(model_, bytes, removed, still_read_);
    if (fits) return std::nullopt;
    return context_.unknown("folding would add {} bytes, and blow the model up", bytes);
  };
  if (std::ranges::any_of(to_fold_, [&](ValueId value) { return context_.facts(value).dequantised; })) {
    return Unknown{"folding would dequantise weights"};
  }
  Refusal refusal = check_size();
  if (refusal || to_fold_.empty()) return refusal;
  refusal = fold_drafts(context_, to_fold_);
  return refusal ? refusal : check_size();
}

/// Whether everything that the replacement reads is ready where it is needed, which rules out a cycle.
bool Drafter::is_in_order() {
  const auto is_ready = [&](ValueId value, NodeId place) {
    const NodeId producer = value && model_.is_live(value) ? model_.producer(value) : NodeId();
    return !producer || model_.graph_of(producer) != context_.graph || model_.precedes(producer, place);
  };
  const auto has_inputs = [&](Replacement::Placed placed) {
    return std::ranges::all_of(model_.inputs(placed.node),
                               [&](ValueId input) { return is_ready(input, placed.before); });
  };
  const auto has_value = [&](Substitution one) { return is_ready(one.new_value, model_.producer(one.old_value)); };
  return std::ranges::all_of(replacement_.nodes, has_inputs) &&
         std::ranges::all_of(replacement_.substitutions, has_value);
}

/// A depth-first search of the graph as it would be, from the new results back to the first replaced node.
bool Drafter::makes_cycle() {
  NodeId first;
  for (const Substitution& one : replacement_.substitutions) {
    if (!first || model_.precedes(model_.producer(one.old_value), first)) first = model_.producer(one.old_value);
  }
  std::vector<std::pair<NodeId, bool>> pending;  // True once its inputs have been searched.
  const auto visit = [&](ValueId value) {
    const NodeId node = value && std::ranges::count(to_fold_, value) == 0 ? model_.producer(value) : NodeId();
    if (!node || model_.graph_of(node) != context_.graph) return;
    if (!model_.is_live(node) || !model_.precedes(node, first)) pending.emplace_back(node, false);
  };
  for (const Substitution& one : replacement_.substitutions) visit(one.new_value);
  std::unordered_map<NodeId, bool> on_path;
  while (!pending.empty()) {
    const auto [node, finished] = pending.back();
    pending.pop_back();
    const auto [entry, is_new] = on_path.emplace(node, true);
    if (finished) entry->second = false;
    if (!is_new && entry->second) return true;
    if (!is_new) continue;
    pending.emplace_back(node, true);
    const auto follow = [&](ValueId input) {  // A draft reads the old definition of a replaced value.
      const Substitution* one = model_.is_live(node) ? replacement_.find(input) : nullptr;
      visit(one != nullptr ? one->new_value : input);
    };
    std::ranges::for_each(model_.inputs(node), follow);
    std::ranges::for_each(model_.captures(node), follow);
  }
  return false;
}

}  // namespace regraft::engine
