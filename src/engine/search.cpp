// What every search does: start and end an attempt, and check a complete match.

#include "engine/search.hpp"

#include <algorithm>

#include "engine/evaluate.hpp"

namespace regraft::engine {
namespace {

void append_values(const Datum& datum, std::vector<ValueId>& values) {
  if (const auto* value = datum.as<ValueId>()) values.push_back(*value);
  if (const auto* list = datum.as<List>()) {
    for (const Datum& item : list->items()) append_values(item, values);
  }
}

}  // namespace

Search::Search(Context& context, Matcher& matcher, const Library& library)
    : context_(context), matcher_(matcher), library_(library) {}

void Search::restart() {
  candidates_.clear();
  next_rank_ = 0;
  matcher_.marks().cover(context_.model.node_limit());
}

void Search::fix_ranks() {
  constexpr std::size_t kPlacements = 5'000'000;
  constexpr std::size_t kPlacementsForEachNode = 100;
  original_count_ = next_rank_;
  reorders_at_start_ = context_.model.reorder_count();
  placements_left_ = kPlacements + kPlacementsForEachNode * next_rank_;
}

void Search::begin(const CompiledRule& rule, NodeId node) {
  matcher_.begin(rule, context_.model.graph_of(node));
  if (old_opset != 0) context_.opset = old_opset;
  start_ = context_.model.mark();
}

bool Search::end(bool found) {
  if (found) return true;
  context_.discard_drafts(start_);
  for (const ValueId value : context_.counted) blockers_.push_back({value, SIZE_MAX});
  return false;
}

bool Search::find(RuleId id, NodeId anchor, Next accept) {
  const CompiledRule& rule = library_[id];
  if (!rule.plan.joins.empty()) return place_roots(id, anchor, accept);
  blockers_.clear();
  if (rule.rule->siblings) return gather_siblings(id, anchor, {}, accept);
  return find_at(id, {&anchor, 1}, accept);
}

bool Search::find_at(RuleId id, std::span<const NodeId> roots, Next accept) {
  const CompiledRule& rule = library_[id];
  if (rule.rule->siblings) return gather_siblings(id, roots.front(), roots, accept);
  roots_.assign(roots.begin(), roots.end());
  begin(rule, roots.front());
  return end(match_roots(rule, 0, [&] { return check(rule, accept); }));
}

bool Search::matches_alone(RootRef root, NodeId node) {
  begin(library_[root.rule], node);
  return end(matcher_.match_root(root.root, node, [] { return true; }));
}

bool Search::match_roots(const CompiledRule& rule, std::size_t root, Next next) {
  if (root == roots_.size()) return next();
  return matcher_.match_root(root, roots_[root], [&] { return match_roots(rule, root + 1, next); });
}

bool Search::check(const CompiledRule& rule, Next accept) {
  const bool is_target_entry = rule.rule->replacement.empty();
  if (!is_target_entry && !is_self_contained(rule, 0)) return false;
  if (!is_in_line_order(*rule.rule)) return false;
  const Model::Mark before = context_.model.mark();
  const std::optional<Unknown> refusal =
      rule.rule->condition ? refute(context_, rule.rule->condition, matcher_.variables()) : std::nullopt;
  if (refusal ? matcher_.miss(rule.rule->location, *refusal) : accept()) return true;
  context_.discard_drafts(before);
  return false;
}

/// Whether the values that the nodes from `first_node` on make are replaced, shared, constant or read only inside.
bool Search::is_self_contained(const CompiledRule& rule, std::size_t first_node) {
  const Model& model = context_.model;
  replaced_values_.clear();
  for (const program::Slot slot : rule.plan.replaced) append_values(matcher_.variables()[slot.index], replaced_values_);
  if (replaced_values_.size() > 1) std::ranges::sort(replaced_values_);
  for (const MatchedNode& matched : matcher_.nodes().subspan(first_node)) {
    for (const ValueId value : matched.shared ? std::span<const ValueId>() : model.outputs(matched.node)) {
      if (!value || std::ranges::binary_search(replaced_values_, value)) continue;
      const Model::ReaderRange readers = model.readers(value);
      const auto outside = std::ranges::find_if(readers, [&](Use use) { return !matcher_.marks()[use.node].in_match; });
      if ((outside == readers.end() && !model.is_output(value)) || context_.analysis.is_constant(value)) continue;

      std::size_t inputs = 0;
      for (const MatchedNode& other : matcher_.nodes().subspan(first_node)) inputs += model.inputs(other.node).size();
      blockers_.push_back({value, inputs});
      return matcher_.miss(rule.unit->program[matched.call].location,
                           outside == readers.end()
                               ? context_.unknown("{} is also a graph output", value)
                               : context_.unknown("{} is also read by {}", value, (*outside).node));
    }
  }
  return true;
}

bool Search::is_in_line_order(const program::Rule& rule) {
  NodeId previous;
  for (const program::Slot slot : rule.line_order) {
    const Datum& line = matcher_.variables()[slot.index];
    const List* outputs = line.as<List>();
    const ValueId* value =
        outputs != nullptr && outputs->count != 0 ? outputs->first->as<ValueId>() : line.as<ValueId>();
    const NodeId node = value != nullptr ? context_.model.producer(*value) : NodeId();
    if (!node || !matcher_.marks()[node].in_match) continue;
    if (previous && context_.model.precedes(node, previous)) {
      return matcher_.miss(rule.location, context_.unknown("{} runs before {}", node, previous));
    }
    previous = node;
  }
  return true;
}

}  // namespace regraft::engine
