#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <unordered_map>
#include <vector>

#include "engine/commit.hpp"
#include "engine/search.hpp"

namespace regraft::engine {

/// A rule that is worth trying at a node. Tasks sort in the order of choice among overlapping matches: the higher
/// priority, the match with more nodes, the rule written first, graph order.
class Task {
 public:
  /// `size` is an upper bound until the task has been tried once.
  Task(std::uint32_t priority_rank, std::uint32_t size, RuleId rule, Ranked anchor)
      : choice_(std::uint64_t{priority_rank} << 48 | std::uint64_t{Plan::kAnySize - size} << 24 | rule.index),
        anchor_(anchor) {}

  std::uint64_t choice() const { return choice_; }
  RuleId rule() const { return RuleId(choice_ & Plan::kAnySize); }
  std::uint32_t size() const { return Plan::kAnySize - (choice_ >> 24 & Plan::kAnySize); }
  NodeId anchor() const { return anchor_.node; }
  Task with_size(std::uint32_t size) const {
    return {static_cast<std::uint32_t>(choice_ >> 48), size, rule(), anchor_};
  }
  friend auto operator<=>(const Task&, const Task&) = default;

 private:
  std::uint64_t choice_;
  Ranked anchor_;
};

/// The tasks of one phase. It scans the model once, and after that only the nodes whose match a rewrite could change.
class Worklist {
 public:
  Worklist(const Model& model, const Library& library, const Automaton& automaton, Search& search, Marks& marks);

  /// The best task whose node is still there, or nothing when the phase is over.
  std::optional<Task> pop();
  /// Queues a task again unless it would come next anyway. Returns whether it did.
  bool postpone(Task task);
  /// The search has just failed on this task.
  void failed(Task task);
  void rewritten(const Changes& changes);

 private:
  struct Blocked {
    std::size_t most_readers = 0;
    std::vector<NodeId> anchors;
  };

  const Task* best() const;
  void prefetch() const;
  void scan(NodeId node) {
    automaton_.run(model_, node, marks_, found_);
    if (!found_.empty()) take_found(node);
  }
  void take_found(NodeId node);
  void watch_blockers(NodeId anchor);
  void revisit(NodeId node, std::uint8_t levels);
  void revisit_readers(ValueId value, std::uint8_t levels);
  void unblock(ValueId value);

  const Model& model_;
  const Library& library_;
  const Automaton& automaton_;
  Search& search_;
  Marks& marks_;

  // Most tasks come from the first scan. They are sorted once, and only the later ones pay for a heap.
  std::vector<Task> first_tasks_;
  std::size_t first_taken_ = 0;
  bool scanning_ = true;
  std::priority_queue<Task, std::vector<Task>, std::greater<>> later_tasks_;
  std::optional<Task> last_failed_;

  std::unordered_map<ValueId, Blocked> blocked_;
  // Tasks of rules with several roots also depend on what is no longer there, so they get a last try.
  std::vector<Task> last_tries_;
  std::uint64_t edits_at_last_try_ = 0;

  std::vector<RootRef> found_;
  std::vector<NodeId> woken_;
  std::vector<NodeId> revisited_;
  std::vector<NodeId> frontier_;
};

}  // namespace regraft::engine
