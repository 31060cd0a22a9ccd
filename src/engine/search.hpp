#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/candidates.hpp"
#include "engine/matcher.hpp"
#include "engine/placement.hpp"

namespace regraft::engine {

/// A value inside a match that was read from outside it. It can stop blocking once it has `most_readers` or fewer.
struct Blocker {
  ValueId value;
  std::size_t most_readers = 0;
};

/// Finds the whole matches of a rule that begin at one node: places the other roots or gathers the siblings, and checks
/// what the patterns alone do not say: readers from outside, the order of lines, and the `where`.
class Search {
 public:
  Search(Context& context, Matcher& matcher, const Library& library);

  /// Called for every node of the model in execution order, and then for each new one.
  void give_rank(NodeId node) {
    if (node.index >= ranks_.size()) ranks_.resize(context_.model.node_limit() * 5 / 4);
    ranks_[node.index] = next_rank_++;
  }
  Ranked ranked(NodeId node) const { return {ranks_[node.index], node}; }
  /// Forgets ranks and candidates. `fix_ranks` follows the ranking of the nodes that exist.
  void restart();
  void fix_ranks();

  /// A hint that a search from this node is about to begin.
  void prefetch(NodeId anchor) {
    __builtin_prefetch(&matcher_.marks()[anchor]);
    context_.analysis.prefetch(context_.model.output(anchor));
  }

  /// Whether a root's candidates must be known beforehand.
  bool is_indexed(RootRef root) const { return root.root != 0 || library_[root.rule].rule->siblings; }
  /// Enters a node in the index if it matches that root. Appends the anchors that were waiting for it to `woken`.
  void index(RootRef root, NodeId node, std::vector<NodeId>& woken);

  /// Calls `accept` for each match whose first root is `anchor`, in order of choice, until it returns true.
  bool find(RuleId rule, NodeId anchor, Next accept);
  /// The same with every root, or every sibling, given.
  bool find_at(RuleId rule, std::span<const NodeId> roots, Next accept);

  /// Whether a node matches one root, with no regard to the rest of the rule.
  bool matches_alone(RootRef root, NodeId node);

  /// During `accept`, and after it until the next search.
  std::span<const NodeId> roots() const { return roots_; }
  const Model::Mark& start() const { return start_; }
  /// After a search that failed.
  std::span<const Blocker> blockers() const { return blockers_; }

  /// If not 0, nodes are read as of this opset.
  std::int64_t old_opset = 0;

 private:
  void begin(const CompiledRule& rule, NodeId node);
  bool end(bool found);
  std::vector<ValueId> shared_values(RootRef root, NodeId node, program::Slot slot);
  bool is_gone(NodeId node);
  bool match_roots(const CompiledRule& rule, std::size_t root, Next next);
  bool check(const CompiledRule& rule, Next accept);
  bool is_self_contained(const CompiledRule& rule, std::size_t first_node);
  bool is_in_line_order(const program::Rule& rule);

  // search_several.cpp
  struct View {
    std::vector<ViewEdge> edges;
    std::vector<Bucket> buckets;
    bool is_whole = true;
  };
  View make_view(RuleId id, NodeId anchor, std::size_t width);
  void add_partners(RuleId id, std::uint32_t join, Ranked parent, std::size_t width, View& view);
  bool place_roots(RuleId id, NodeId anchor, Next accept);
  bool add_sibling(const CompiledRule& rule, NodeId node, std::vector<Datum>& rows);
  bool complete_group(RuleId id, std::span<const NodeId> given, Next accept);
  bool gather_siblings(RuleId id, NodeId anchor, std::span<const NodeId> given, Next accept);

  Context& context_;
  Matcher& matcher_;
  const Library& library_;
  Candidates candidates_;
  std::vector<std::uint32_t> ranks_;
  std::uint32_t next_rank_ = 0;
  std::uint32_t original_count_ = 0;
  std::uint64_t reorders_at_start_ = 0;
  std::size_t placements_left_ = 0;
  Model::Mark start_{};
  std::vector<NodeId> roots_;
  std::vector<Blocker> blockers_;
  std::vector<ValueId> replaced_values_;
};

}  // namespace regraft::engine
