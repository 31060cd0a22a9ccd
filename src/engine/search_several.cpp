// The search for rules whose matches have several roots: siblings, `ordered` and `anywhere`.

#include <algorithm>
#include <utility>

#include "engine/search.hpp"
#include "support/fail.hpp"

namespace regraft::engine {
namespace {

using Verdict = Candidates::Verdict;

ValueId value_in(const Datum& datum) { return datum.is<ValueId>() ? *datum.as<ValueId>() : ValueId(); }

}  // namespace

/// The values that `slot` can have when a node matches one root by itself. Without a slot, one empty value if it does.
std::vector<ValueId> Search::shared_values(RootRef root, NodeId node, program::Slot slot) {
  std::vector<ValueId> values;
  const bool explaining = std::exchange(context_.explaining, false);
  begin(library_[root.rule], node);
  matcher_.match_root(root.root, node, [&] {
    const ValueId value = slot ? value_in(matcher_.variables()[slot.index]) : ValueId();
    if (std::ranges::count(values, value) == 0) values.push_back(value);
    return !slot;
  });
  end(false);
  context_.explaining = explaining;
  return values;
}

void Search::index(RootRef root, NodeId node, std::vector<NodeId>& woken) {
  const CompiledRule& rule = library_[root.rule];
  const program::Slot slot = rule.rule->siblings ? rule.rule->siblings->anchor
                                                 : std::ranges::find(rule.plan.joins, root.root, &Join::root)->shared;
  blockers_.clear();
  for (const ValueId value : shared_values(root, node, slot)) {
    std::ranges::copy(candidates_.insert({root, context_.model.graph_of(node), value}, ranked(node)),
                      std::back_inserter(woken));
  }
}

bool Search::is_gone(NodeId node) {
  return !context_.model.is_live(node) || matcher_.marks()[node].taken == NodeMarks::Taken::Consumed;
}

void Search::add_partners(RuleId id, std::uint32_t join_index, Ranked parent, std::size_t width, View& view) {
  const Model& model = context_.model;
  const CompiledRule& rule = library_[id];
  const Join& join = rule.plan.joins[join_index];
  const bool must_follow = rule.rule->placement == program::Placement::Ordered && join.root > join.parent;
  const bool ranks_give_order = parent.rank < original_count_ && model.reorder_count() == reorders_at_start_;
  const std::size_t edges_before = view.edges.size();
  for (const ValueId value : shared_values({id, join.parent}, parent.node, join.shared)) {
    const Bucket bucket{{id, join.root}, model.graph_of(parent.node), value};
    view.buckets.push_back(bucket);
    std::size_t taken = 0;
    candidates_.visit(bucket, must_follow && ranks_give_order ? parent.rank : 0, [&](Ranked child) {
      if (is_gone(child.node) || matcher_.is_excluded(*rule.rule, child.node)) return Verdict::Drop;
      if (child == parent || (must_follow && model.precedes(child.node, parent.node))) return Verdict::Continue;
      if (taken++ == width) {
        view.is_whole = false;
        return Verdict::Stop;
      }
      view.edges.push_back({parent, child, join_index});
      return Verdict::Continue;
    });
  }
  if (view.edges.size() != edges_before || !context_.explaining) return;
  begin(rule, parent.node);
  end(matcher_.match_root(join.parent, parent.node, [&] {
    const std::string_view why =
        must_follow ? "no node after {} matches this line" : "no node that goes with {} matches this line";
    return matcher_.miss(context_.program()[rule.rule->roots[join.root]].location, context_.unknown(why, parent.node));
  }));
}

/// For each join, the first `width` partners of each candidate for its parent.
Search::View Search::make_view(RuleId id, NodeId anchor, std::size_t width) {
  const std::vector<Join>& joins = library_[id].plan.joins;
  View view;
  std::vector<std::vector<Ranked>> by_root(joins.size() + 1);
  by_root[0] = {ranked(anchor)};
  for (std::uint32_t join = 0; join < joins.size(); ++join) {
    const std::size_t first = view.edges.size();
    for (const Ranked parent : by_root[joins[join].parent]) add_partners(id, join, parent, width, view);
    std::vector<Ranked>& children = by_root[joins[join].root];
    for (const ViewEdge& edge : std::span(view.edges).subspan(first)) children.push_back(edge.child);
    std::ranges::sort(children);
    children.erase(std::ranges::unique(children).begin(), children.end());
  }
  return view;
}

// The first placement in graph order nearly always fits, so the view starts with a few candidates for each root and
// doubles. A cut view is trusted only while all roots but the last stay where they were first put: beyond that, it may
// lack a placement that comes earlier.
bool Search::place_roots(RuleId id, NodeId anchor, Next accept) {
  const CompiledRule& rule = library_[id];
  const std::vector<Join>& joins = rule.plan.joins;
  blockers_.clear();
  for (std::size_t width = joins.size();; width *= 2) {
    const View view = make_view(id, anchor, width);
    bool found = false;
    std::vector<NodeId> first;
    for_each_placement(joins, ranked(anchor), view.edges, [&](std::span<const NodeId> roots) {
      if (first.empty()) first.assign(roots.begin(), roots.end());
      first[joins.back().root] = roots[joins.back().root];
      if (!view.is_whole && !std::ranges::equal(first, roots)) return false;
      if (placements_left_-- == 0) {
        fail(
            "gave up on '{}': too many ways to place its lines were tried and refused; let the lines share a "
            "variable, or move conditions from its `where` into them",
            rule.rule->name);
      }
      found = find_at(id, roots, accept);
      return !found;
    });
    if (found) return true;
    if (!view.is_whole) continue;
    for (const Bucket& bucket : view.buckets) candidates_.wait(bucket, anchor);
    if (context_.explaining && !matcher_.has_missed()) {
      matcher_.miss(rule.rule->location, Unknown{"too few nodes fit together for all of its lines"});
    }
    return false;
  }
}

/// Adds a node to the group if it matches, agrees with the others, and could be replaced by itself.
bool Search::add_sibling(const CompiledRule& rule, NodeId node, std::vector<Datum>& rows) {
  const Matcher::Snapshot before = matcher_.save();
  if (node == roots_.front() || !matcher_.match_root(0, node, [&] { return is_self_contained(rule, before.nodes); })) {
    matcher_.restore(before);
    return false;
  }
  matcher_.take(rule.rule->siblings->collected, rows);
  roots_.push_back(node);
  return true;
}

// A group belongs to its first member. Any other gives up on meeting an earlier one, which keeps a value with many
// readers linear.
bool Search::complete_group(RuleId id, std::span<const NodeId> given, Next accept) {
  const CompiledRule& rule = library_[id];
  const program::SiblingGroup& group = *rule.rule->siblings;
  const NodeId anchor = roots_.front();
  const program::Location location = context_.program()[rule.rule->roots.front()].location;
  std::vector<Datum> rows;
  matcher_.take(group.collected, rows);
  for (const NodeId node : given) add_sibling(rule, node, rows);
  if (given.empty()) {
    const Bucket bucket{{id, 0}, context_.graph, value_in(matcher_.variables()[group.anchor.index])};
    bool is_first = true;
    candidates_.visit(bucket, 0, [&](Ranked other) {
      if (is_gone(other.node)) return Verdict::Drop;
      is_first = !add_sibling(rule, other.node, rows) || ranked(anchor) < other;
      return is_first ? Verdict::Continue : Verdict::Stop;
    });
    candidates_.wait(bucket, anchor);
    if (!is_first) return matcher_.miss(location, context_.unknown("it is in the group of {}", roots_.back()));
  }
  if (roots_.size() < 2) return matcher_.miss(location, context_.unknown("{} has no sibling that matches", anchor));
  matcher_.bind_columns(group.collected, rows, roots_.size());
  return check(rule, accept);
}

bool Search::gather_siblings(RuleId id, NodeId anchor, std::span<const NodeId> given, Next accept) {
  begin(library_[id], anchor);
  return end(matcher_.match_root(0, anchor, [&] {
    const Matcher::Snapshot alone = matcher_.save();
    const std::vector<Datum> variables(matcher_.variables().begin(), matcher_.variables().end());
    roots_ = {anchor};
    if (complete_group(id, given, accept)) return true;
    matcher_.restore(alone);
    std::ranges::copy(variables, matcher_.variables().begin());
    return false;
  }));
}

}  // namespace regraft::engine
