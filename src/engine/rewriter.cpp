#include "engine/rewriter.hpp"

#include <algorithm>

#include "engine/commit.hpp"
#include "engine/declared.hpp"
#include "engine/outline.hpp"
#include "engine/progress.hpp"
#include "engine/worklist.hpp"

namespace regraft::engine {

class Rewriter::Driver {
 public:
  Driver(Model& model, analysis::Analysis& analysis, const Library& library, const analysis::SizeBudget& budget,
         const ApplyOptions& options)
      : model_(model),
        library_(library),
        context_(model, analysis),
        matcher_(context_),
        search_(context_, matcher_, library),
        drafter_(context_, matcher_, budget),
        committer_(context_),
        progress_(model, library, options),
        watcher_(options.watcher) {
    if (std::ranges::all_of(library.units(), [](const auto& unit) { return unit->program.operators.empty(); })) return;
    earlier_inference_ = analysis.set_custom_inference([this](NodeId node) {
      auto facts = infer_declared(model_, context_.analysis, library_.units(), node);
      return facts || !*earlier_inference_ ? facts : (*earlier_inference_)(node);
    });
  }
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver() {
    if (earlier_inference_) context_.analysis.set_custom_inference(std::move(*earlier_inference_));
  }

  std::span<const Automaton> phases() const { return library_.phases(); }

  std::size_t run(std::span<const Automaton> phases) {
    const std::size_t before = progress_.total();
    choose(phases, [&](RuleId rule, Worklist& worklist) { worklist.rewritten(commit(rule)); });
    return progress_.total() - before;
  }

  void leave_folding_to_caller() { drafter_.may_expand_constants = false; }

  std::vector<Match> select() {
    std::vector<std::pair<Ranked, Match>> chosen;
    choose(phases(), [&](RuleId rule, Worklist& /*worklist*/) {
      if (std::ranges::any_of(search_.roots(),
                              [&](NodeId root) { return matcher_.marks()[root].taken != NodeMarks::Taken::No; })) {
        return context_.discard_drafts(search_.start());
      }
      for (const MatchedNode& matched : matcher_.nodes()) {
        matcher_.marks()[matched.node].taken = matched.shared ? NodeMarks::Taken::Shared : NodeMarks::Taken::Consumed;
      }
      chosen.emplace_back(search_.ranked(search_.roots().front()), current_match(rule));
      context_.discard_drafts(search_.start());
    });
    std::ranges::sort(chosen, {}, &std::pair<Ranked, Match>::first);
    std::vector<Match> matches;
    for (auto& [rank, match] : chosen) matches.push_back(std::move(match));
    return matches;
  }

  bool replace(const Match& match) {
    const RuleId rule = library_.find(match.rule);
    const program::Rule& written = *library_[rule].rule;
    const auto is_there = [&](NodeId node) {
      return node.index < model_.node_limit() && model_.is_live(node) &&
             model_.graph_of(node) == model_.graph_of(match.roots.front());
    };
    if (match.roots.empty() || (!written.siblings && match.roots.size() != written.roots.size())) return false;
    if (!std::ranges::all_of(match.roots, is_there) || !std::ranges::all_of(match.nodes, is_there)) return false;
    const bool found = search_.find_at(rule, match.roots, [&] {
      return matcher_.nodes().size() == match.nodes.size() &&
             std::ranges::all_of(match.nodes, [&](NodeId node) { return matcher_.marks()[node].in_match; }) &&
             draft(rule);
    });
    if (found) commit(rule);
    return found;
  }

  bool upgrade(NodeId node, std::int64_t old_opset) {
    search_.old_opset = old_opset;
    drafter_.upgrading = true;
    return std::ranges::any_of(rules_at(node), [&](RuleId rule) {
      if (!search_.find_at(rule, {&node, 1}, [&] { return draft(rule); })) return false;
      commit(rule);
      return true;
    });
  }

  std::vector<NodeId> covered() {
    std::vector<bool> is_covered(model_.node_limit());
    for_each_node([&](NodeId node) {
      for (const RuleId rule : rules_at(node)) {
        if (!search_.find_at(rule, {&node, 1}, [] { return true; })) continue;
        for (const MatchedNode& matched : matcher_.nodes()) is_covered[matched.node.index] = true;
        context_.discard_drafts(search_.start());
      }
    });
    std::vector<NodeId> nodes;
    for_each_node([&](NodeId node) {
      if (is_covered[node.index]) nodes.push_back(node);
    });
    return nodes;
  }

  std::vector<Trial> try_everywhere(NodeId also) {
    const CompiledRule& rule = library_.rules().front();
    const Worklist indexed(model_, library_, library_.phases().front(), search_, matcher_.marks());
    context_.explaining = true;
    std::vector<Trial> trials;
    for (std::size_t root = 0; root < rule.rule->roots.size(); ++root) {
      const std::vector<Op> ops = leading_operators(rule.unit->program, rule.rule->roots[root]);
      for_each_node([&](NodeId node) {
        if (std::ranges::count(ops, model_.op(node)) == 0 && (node != also || root != 0)) return;
        if (std::optional<Trial> trial = try_root(root, node)) trials.push_back(std::move(*trial));
      });
    }
    return trials;
  }

  std::vector<std::pair<std::string, std::size_t>> counts() const {
    std::vector<std::pair<std::string, std::size_t>> fired;
    for (std::size_t rule = 0; rule < library_.rules().size(); ++rule) {
      if (const std::size_t count = progress_.by_rule()[rule])
        fired.emplace_back(library_.rules()[rule].rule->name, count);
    }
    return fired;
  }

 private:
  template <class Visitor>
  void for_each_node(Visitor visit) {
    for (const GraphId graph : model_.graphs()) std::ranges::for_each(model_.nodes(graph), visit);
  }

  /// Calls `act` on each match in the order of choice, with its replacement drafted.
  template <class Action>
  void choose(std::span<const Automaton> phases, Action act) {
    for (const Automaton& phase : phases) {
      Worklist worklist(model_, library_, phase, search_, matcher_.marks());
      while (const std::optional<Task> task = worklist.pop()) {
        bool postponed = false;
        const bool found = search_.find(task->rule(), task->anchor(), [&] {
          const std::size_t size = matcher_.nodes().size();
          postponed = size < task->size() && worklist.postpone(task->with_size(size));
          return postponed || draft(task->rule());
        });
        if (!found) {
          worklist.failed(*task);
        } else if (postponed) {
          context_.discard_drafts(search_.start());
        } else {
          act(task->rule(), worklist);
        }
      }
    }
  }

  bool draft(RuleId rule) { return drafter_.draft(*library_[rule].rule, search_.start()); }

  const Changes& commit(RuleId id) {
    const program::Rule& rule = *library_[id].rule;
    progress_.count(id, drafter_.replacement());
    if (rule.outline) add_outline(context_, matcher_, drafter_.replacement());
    if (watcher_.before) tell_before(id);
    const Changes& changes = committer_.commit(drafter_.replacement(), drafter_.upgrading);
    context_.discard_drafts(search_.start());
    if (watcher_.after) tell_after(changes);
    if (rule.once) {
      for (const NodeId node : changes.added) matcher_.exclude(rule, node);
      for (const NodeId node : search_.roots()) {
        if (model_.is_live(node)) matcher_.exclude(rule, node);
      }
    }
    return changes;
  }

  void tell_before(RuleId id) {
    std::vector<ValueId> replaced;
    for (const Substitution& one : drafter_.replacement().substitutions) replaced.push_back(one.old_value);
    watcher_.before(current_match(id), replaced);
  }

  void tell_after(const Changes& changes) {
    std::vector<NodeId> added;
    std::ranges::copy_if(changes.added, std::back_inserter(added), [&](NodeId node) { return model_.is_live(node); });
    std::vector<ValueId> results;
    for (const auto [old_value, new_value, keeps_facts] : drafter_.replacement().substitutions) {
      const auto stands = [&](ValueId value) {
        return value.index < model_.value_limit() && model_.is_live(value) && model_.is_read(value);
      };
      if (stands(old_value) || stands(new_value)) results.push_back(stands(old_value) ? old_value : new_value);
    }
    watcher_.after(added, results);
  }

  /// The rules with one root that the automata offer for a node, by priority and then as written.
  std::vector<RuleId> rules_at(NodeId node) {
    matcher_.marks().cover(model_.node_limit());
    std::vector<RootRef> roots;
    for (const Automaton& phase : library_.phases()) phase.run(model_, node, matcher_.marks(), roots);
    std::vector<RuleId> rules;
    for (const RootRef root : roots) {
      if (library_[root.rule].plan.joins.empty()) rules.push_back(root.rule);
    }
    std::ranges::sort(rules, {}, [&](RuleId rule) { return std::pair(library_[rule].priority_rank, rule); });
    return rules;
  }

  std::vector<NodeId> matched_nodes() const {
    std::vector<NodeId> nodes;
    for (const MatchedNode& matched : matcher_.nodes()) nodes.push_back(matched.node);
    std::ranges::sort(nodes, [&](NodeId a, NodeId b) { return model_.precedes(a, b); });
    return nodes;
  }

  Match current_match(RuleId id) {
    const program::Rule& rule = *library_[id].rule;
    Match match{rule.name, {search_.roots().begin(), search_.roots().end()}, matched_nodes()};
    for (std::size_t slot = 0; slot < rule.variables.size(); ++slot) {
      const Datum& datum = matcher_.variables()[slot];
      if (rule.variables[slot].empty() || datum.is<Unbound>()) continue;
      const ValueId* value = datum.as<ValueId>();
      match.bindings.emplace_back(rule.variables[slot], value != nullptr && model_.is_live(*value)
                                                            ? std::string(model_.name(*value))
                                                            : context_.show(datum));
    }
    return match;
  }

  /// A root after the first is tried by itself, and is of interest only if it fails.
  std::optional<Trial> try_root(std::size_t root, NodeId node) {
    const RuleId id(0);
    const bool found = root == 0 ? search_.find(id, node, [&] { return draft(id); })
                                 : search_.matches_alone({id, static_cast<std::uint32_t>(root)}, node);
    std::optional<NearestMiss> miss = matcher_.take_nearest_miss();
    if (found) context_.discard_drafts(search_.start());
    if (found) return root == 0 ? std::optional(Trial{node, matched_nodes()}) : std::nullopt;
    if (!miss) return std::nullopt;
    return Trial{node, std::move(miss->nodes),
                 library_[id].unit->diagnose(Severity::Note, miss->location, {}, miss->why)};
  }

  Model& model_;
  const Library& library_;
  Context context_;
  Matcher matcher_;
  Search search_;
  Drafter drafter_;
  Committer committer_;
  Progress progress_;
  RewriteWatcher watcher_;
  std::optional<analysis::CustomInference> earlier_inference_;
};

Rewriter::Rewriter(Model& model, analysis::Analysis& analysis, const Library& library,
                   const analysis::SizeBudget& budget, const ApplyOptions& options)
    : driver_(std::make_unique<Driver>(model, analysis, library, budget, options)) {}

Rewriter::~Rewriter() = default;

std::size_t Rewriter::run() { return driver_->run(driver_->phases()); }

std::size_t Rewriter::run_phase(std::size_t phase) { return driver_->run(driver_->phases().subspan(phase, 1)); }

void Rewriter::leave_folding_to_caller() { driver_->leave_folding_to_caller(); }

std::vector<Match> Rewriter::select() { return driver_->select(); }

bool Rewriter::replace(const Match& match) { return driver_->replace(match); }

bool Rewriter::upgrade(NodeId node, std::int64_t old_opset) { return driver_->upgrade(node, old_opset); }

std::vector<NodeId> Rewriter::covered() { return driver_->covered(); }

std::vector<Rewriter::Trial> Rewriter::try_everywhere(NodeId also) { return driver_->try_everywhere(also); }

std::vector<std::pair<std::string, std::size_t>> Rewriter::counts() const { return driver_->counts(); }

}  // namespace regraft::engine
