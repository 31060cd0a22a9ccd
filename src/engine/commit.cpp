#include "engine/commit.hpp"

#include <algorithm>
#include <set>

namespace regraft::engine {

void import_domain(Context& context, Symbol domain) {
  if (!domain) return;
  for (const GraphId graph : {context.graph, Model::main_graph()}) {
    if (context.model.opset(graph, domain) != 0) continue;
    context.model.import_opset(graph, domain, std::max<std::int64_t>(context.unit->domain_version(domain), 1));
  }
}

const Changes& Committer::commit(const Replacement& replacement, bool upgrading) {
  changes_.added.clear();
  changes_.rewired.clear();
  changes_.redefined.clear();
  changes_.lost_readers.clear();
  choose_swaps(replacement);
  attach(replacement);
  for (std::size_t i = 0; i < results_.size(); ++i) model_.swap_definitions(results_[i], orphans_[i]);
  for (std::size_t i = 0; i < redirects_.size(); ++i) redirect(i);
  if (replacement.disturbs_order) {
    for (const NodeId node : changes_.added) model_.restore_order(node);
    for (const NodeId node : changes_.rewired) model_.restore_order(node);
  }
  if (!upgrading) std::ranges::for_each(results_, [&](ValueId result) { keep_type(result); });
  const std::function<void(ValueId)> lost_reader = [&](ValueId value) { changes_.lost_readers.push_back(value); };
  for (const ValueId orphan : orphans_) model_.erase_unused(orphan, lost_reader);
  label_nodes(replacement);
  update_analysis(std::ranges::all_of(replacement.substitutions, &Substitution::keeps_facts));
  return changes_;
}

/// A draft takes over the first value that it replaces. Any other substitution moves the readers instead.
void Committer::choose_swaps(const Replacement& replacement) {
  swaps_.clear();
  redirects_.clear();
  results_.clear();
  orphans_.clear();
  std::set<ValueId> used;
  for (const Substitution& one : replacement.substitutions) {
    if (model_.is_live(one.new_value) || (replacement.substitutions.size() > 1 && !used.insert(one.new_value).second)) {
      redirects_.push_back(one);
      continue;
    }
    swaps_.push_back(one);
    results_.push_back(one.old_value);
    orphans_.push_back(one.new_value);
  }
  // Every draft comes after every old value, so the two halves together are sorted.
  for (std::size_t i = 0; i < results_.size(); ++i) swaps_.push_back({orphans_[i], results_[i]});
  if (results_.size() > 1) std::ranges::sort(std::span(swaps_).last(results_.size()), {}, &Substitution::old_value);
  for (Substitution& one : redirects_) one.new_value = after_swaps(one.new_value);
}

ValueId Committer::after_swaps(ValueId value) const {
  const auto found = std::ranges::lower_bound(swaps_, value, {}, &Substitution::old_value);
  return found != swaps_.end() && found->old_value == value ? found->new_value : value;
}

void Committer::attach(const Replacement& replacement) {
  const std::string_view hint = model_.name(replacement.substitutions.front().old_value);
  for (const ValueId constant : replacement.constants) {
    model_.set_name(constant, model_.fresh_name(hint));
    model_.attach_initializer(constant);
    context_.analysis.became_constant(constant, changes_.redefined);
  }
  // Until it is erased, an orphan only needs a name that is not empty.
  for (const ValueId orphan : orphans_) model_.set_name(orphan, hint);
  for (const auto [node, before] : replacement.nodes) {
    for (std::size_t slot = 0; slot < model_.inputs(node).size(); ++slot) {
      const ValueId input = model_.input(node, slot);
      if (const ValueId swapped = after_swaps(input); swapped != input) model_.connect(node, slot, swapped);
    }
    model_.attach(node, before);
    changes_.added.push_back(node);
    import_domain(context_, model_.op(node).domain());
  }
}

/// No one can infer what a custom operator gives, so the file must say it.
void Committer::keep_type(ValueId value) {
  const NodeId producer = model_.producer(value);
  if (!producer || !context_.lookup(model_.op(producer)).is_custom) return;
  if (model_.is_output(value) && model_.declared_type(value) != nullptr) return;
  const analysis::Facts& facts = context_.facts(value);
  if (facts.dtype == DType::Unknown) return;
  if (std::exchange(last_facts_, &facts) != &facts) last_type_ = context_.analysis.tensor_type(facts);
  model_.declare_type(value, last_type_);
}

void Committer::redirect(std::size_t index) {
  const ValueId from = redirects_[index].old_value;
  const ValueId to = redirects_[index].new_value;
  for (const Use use : model_.readers(from)) changes_.rewired.push_back(use.node);
  const bool adds_identity = model_.needs_identity(from, to);
  ValueId orphan;
  const ValueId survivor = model_.redirect(from, to, orphan);
  orphans_.push_back(orphan);
  if (survivor != from) return;
  results_.push_back(from);
  if (adds_identity) {
    changes_.added.push_back(model_.producer(from));
    return;
  }
  for (const Use use : model_.readers(from)) changes_.rewired.push_back(use.node);
  for (Substitution& later : std::span(redirects_).subspan(index + 1)) {
    if (later.new_value == to) later.new_value = from;
  }
}

/// A node that takes the place of an erased one takes its name too.
void Committer::label_nodes(const Replacement& replacement) {
  std::set<NodeId> renamed;
  for (std::size_t i = replacement.nodes.size(); i-- > 0;) {
    const auto [node, old] = replacement.nodes[i];
    std::string_view name = model_.name(old);
    if (!name.empty() && (model_.is_live(old) || !renamed.insert(old).second)) name = model_.fresh_name(name);
    model_.set_label(node, {.name = name, .source = model_.label(old).source, .inherited = true});
  }
}

void Committer::update_analysis(bool keeps_facts) {
  analysis::Analysis& analysis = context_.analysis;
  const auto refresh = [&](ValueId value) {
    if (const NodeId producer = model_.producer(value)) {
      analysis.node_changed(producer, changes_.redefined);
    } else {
      analysis.became_constant(value, changes_.redefined);
    }
    changes_.redefined.push_back(value);
  };
  for (const ValueId orphan : orphans_) {
    if (!model_.is_live(orphan)) continue;
    // The replacement reads it, or its node has another output that is read.
    model_.set_name(orphan, model_.fresh_name(model_.name(orphan)));
    refresh(orphan);
  }
  if (keeps_facts) {
    changes_.redefined.insert(changes_.redefined.end(), results_.begin(), results_.end());
    return;
  }
  for (const ValueId result : results_) {
    if (model_.is_live(result)) refresh(result);
  }
  for (const NodeId node : changes_.rewired) {
    if (model_.is_live(node)) analysis.node_changed(node, changes_.redefined);
  }
}

}  // namespace regraft::engine
