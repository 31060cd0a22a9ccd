#include "engine/worklist.hpp"

#include <algorithm>

namespace regraft::engine {

Worklist::Worklist(const Model& model, const Library& library, const Automaton& automaton, Search& search, Marks& marks)
    : model_(model), library_(library), automaton_(automaton), search_(search), marks_(marks) {
  search_.restart();
  for (const GraphId graph : model_.graphs()) {
    for (const NodeId node : model_.nodes(graph)) {
      search_.give_rank(node);
      scan(node);
    }
  }
  search_.fix_ranks();
  // They came in graph order.
  std::ranges::stable_sort(first_tasks_, [](const Task& a, const Task& b) { return a.choice() < b.choice(); });
  scanning_ = false;
  edits_at_last_try_ = model_.edit_count();
}

void Worklist::take_found(NodeId node) {
  if (found_.size() > 1) {
    std::ranges::sort(found_);
    found_.erase(std::ranges::unique(found_).begin(), found_.end());
  }
  for (const RootRef root : found_) {
    if (search_.is_indexed(root)) {
      search_.index(root, node, woken_);
      watch_blockers(node);
    }
    if (root.root != 0) continue;
    const CompiledRule& rule = library_[root.rule];
    const Task task(rule.priority_rank, rule.plan.most_nodes, root.rule, search_.ranked(node));
    scanning_ ? first_tasks_.push_back(task) : later_tasks_.push(task);
  }
  found_.clear();
}

const Task* Worklist::best() const {
  const Task* first = first_taken_ < first_tasks_.size() ? &first_tasks_[first_taken_] : nullptr;
  return !later_tasks_.empty() && (first == nullptr || later_tasks_.top() < *first) ? &later_tasks_.top() : first;
}

// Tasks are taken rule by rule, so each is far from the last in memory. Fetching ahead hides that.
void Worklist::prefetch() const {
  constexpr std::size_t kTasksForEachStage = 2;
  for (int stage = 0; stage < Model::kPrefetchStages; ++stage) {
    const std::size_t ahead = first_taken_ + (Model::kPrefetchStages - 1 - stage) * kTasksForEachStage;
    if (ahead < first_tasks_.size()) model_.prefetch(first_tasks_[ahead].anchor(), stage);
  }
  if (first_taken_ < first_tasks_.size()) search_.prefetch(first_tasks_[first_taken_].anchor());
}

std::optional<Task> Worklist::pop() {
  for (;;) {
    if (best() == nullptr && std::exchange(edits_at_last_try_, model_.edit_count()) != model_.edit_count()) {
      for (const Task task : std::exchange(last_tries_, {})) later_tasks_.push(task);
    }
    const Task* next = best();
    if (next == nullptr) return std::nullopt;
    const Task task = *next;
    if (!later_tasks_.empty() && next == &later_tasks_.top()) {
      later_tasks_.pop();
    } else {
      ++first_taken_;
      prefetch();
    }
    if (model_.is_live(task.anchor()) && task != last_failed_) return task;
  }
}

bool Worklist::postpone(Task task) {
  if (best() == nullptr || task < *best()) return false;
  later_tasks_.push(task);
  watch_blockers(task.anchor());  // They may be what keeps the match small.
  return true;
}

void Worklist::failed(Task task) {
  last_failed_ = task;
  watch_blockers(task.anchor());
  const CompiledRule& rule = library_[task.rule()];
  if (rule.rule->siblings || !rule.plan.joins.empty()) last_tries_.push_back(task.with_size(rule.plan.most_nodes));
}

void Worklist::watch_blockers(NodeId anchor) {
  for (const Blocker& blocker : search_.blockers()) {
    Blocked& blocked = blocked_[blocker.value];
    blocked.most_readers = std::max(blocked.most_readers, blocker.most_readers);
    if (blocked.anchors.empty() || blocked.anchors.back() != anchor) blocked.anchors.push_back(anchor);
  }
}

void Worklist::unblock(ValueId value) {
  const auto found = value ? blocked_.find(value) : blocked_.end();
  if (found == blocked_.end() || model_.reader_count(value) > found->second.most_readers) return;
  for (const NodeId anchor : found->second.anchors) revisit(anchor, 0);
  blocked_.erase(found);
}

/// Marks a node to be scanned again, and with it the roots that have looked through it, up to `levels` away.
void Worklist::revisit(NodeId node, std::uint8_t levels) {
  if (!model_.is_live(node)) return;
  NodeMarks& marks = marks_[node];
  if (!std::exchange(marks.revisited, true)) revisited_.push_back(node);
  if (std::min(levels, marks.reach) <= marks.revisited_beyond) return;
  marks.revisited_beyond = std::min(levels, marks.reach);
  frontier_.push_back(node);
}

void Worklist::revisit_readers(ValueId value, std::uint8_t levels) {
  for (const Use use : model_.readers(value)) revisit(use.node, levels);
}

void Worklist::rewritten(const Changes& changes) {
  last_failed_.reset();
  marks_.cover(model_.node_limit());
  for (const NodeId node : changes.added) {
    search_.give_rank(node);
    revisit(node, 0);
  }
  for (const NodeId node : changes.rewired) revisit(node, NodeMarks::kUnlimited);
  for (const ValueId value : changes.redefined) {
    if (!model_.is_live(value)) continue;
    if (model_.producer(value)) revisit(model_.producer(value), 0);
    revisit_readers(value, NodeMarks::kUnlimited);
  }
  if (!blocked_.empty()) {
    for (const ValueId value : changes.lost_readers) unblock(value);
    for (const std::vector<NodeId>* nodes : {&changes.added, &changes.rewired}) {
      for (const NodeId node : *nodes)
        std::ranges::for_each(model_.inputs(node), [&](ValueId input) { unblock(input); });
    }
  }
  while (!frontier_.empty()) {
    const NodeId node = frontier_.back();
    frontier_.pop_back();
    const std::uint8_t beyond = marks_[node].revisited_beyond;
    for (const ValueId output : model_.outputs(node)) {
      if (output) revisit_readers(output, beyond == NodeMarks::kUnlimited ? beyond : beyond - 1);
    }
  }
  for (std::size_t i = 0; i < revisited_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    scan(revisited_[i]);
    for (; !woken_.empty(); woken_.pop_back()) revisit(woken_.back(), 0);
  }
  for (; !revisited_.empty(); revisited_.pop_back()) {
    marks_[revisited_.back()].revisited = false;
    marks_[revisited_.back()].revisited_beyond = 0;
  }
}

}  // namespace regraft::engine
