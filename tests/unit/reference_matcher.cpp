#include "reference_matcher.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace regraft::testing {
namespace {

using Kind = Term::Kind;

struct Partial {
  std::map<std::string, ValueId> variables;
  std::map<NodeId, bool> nodes;  // True if shared.
};
using Ways = std::vector<Partial>;

std::string to_text(const Term& term) {
  if (term.kind == Kind::Variable) return term.name;
  std::string parts;
  for (const Term& part : term.parts)
    parts += (parts.empty() ? "" : term.kind == Kind::Choice ? " | " : ", ") + to_text(part);
  if (term.kind == Kind::Choice) return "(" + parts + ")";
  const char* mark = term.kind == Kind::Optional ? "?" : term.kind == Kind::Repeated ? "*" : "";
  return (term.shared ? "shared " : "") + to_string(simple_operator(term.name)) + mark + "(" + parts + ")";
}

class Oracle {
 public:
  Oracle(const Model& model, const Taken& taken) : model_(model), taken_(taken) {
    for (const NodeId node : model.nodes(Model::main_graph())) nodes_.push_back(node);
    std::ranges::sort(nodes_);  // New nodes have the higher ids.
  }

  std::span<const NodeId> nodes() const { return nodes_; }

  /// The first acceptable way to place the remaining roots, after those in `roots`.
  std::optional<Partial> complete(const SimpleRule& rule, std::vector<NodeId>& roots, const Ways& ways) const {
    if (ways.empty()) return std::nullopt;
    if (roots.size() == rule.roots.size()) {
      const auto found =
          std::ranges::find_if(ways, [&](const Partial& way) { return is_acceptable(rule, roots, way); });
      return found == ways.end() ? std::nullopt : std::optional(*found);
    }
    for (const NodeId node : nodes_) {
      const Ways extended = match(rule.roots[roots.size()], model_.output(node), ways);
      roots.push_back(node);
      if (auto found = complete(rule, roots, extended)) return found;
      roots.pop_back();
    }
    return std::nullopt;
  }

  Ways match(const Term& term, ValueId value, const Ways& ways) const {
    Ways found;
    for (const Partial& way : ways) std::ranges::move(match(term, value, way), std::back_inserter(found));
    return found;
  }

 private:
  Ways match(const Term& term, ValueId value, Partial way) const {
    if (term.kind == Kind::Variable)
      return way.variables.emplace(term.name, value).first->second == value ? Ways{way} : Ways{};
    Ways found;
    const auto add = [&](Ways more) { std::ranges::move(more, std::back_inserter(found)); };
    const NodeId node = model_.producer(value);
    if (term.kind != Kind::Choice && node && model_.op(node) == simple_operator(term.name) &&
        !way.nodes.contains(node) && !taken_.consumed.contains(node) &&
        (term.shared || !taken_.shared.contains(node))) {
      Partial with_node = way;
      with_node.nodes[node] = term.shared;
      const ValueId first = model_.input(node, 0);
      if (term.parts.size() == 1) add(match(term.kind == Kind::Repeated ? term : term.parts[0], first, with_node));
      if (term.parts.size() == 2)
        add(match(term.parts[1], model_.input(node, 1), match(term.parts[0], first, with_node)));
      if (term.name == "Add") add(match(term.parts[1], first, match(term.parts[0], model_.input(node, 1), with_node)));
    }
    for (const Term& part : term.kind == Kind::Call ? std::span<const Term>() : term.parts)
      add(match(part, value, way));
    return found;
  }

  bool is_acceptable(const SimpleRule& rule, std::span<const NodeId> roots, const Partial& way) const {
    const auto precedes = [&](NodeId a, NodeId b) { return model_.precedes(a, b); };
    if (rule.placement == "ordered" && !std::ranges::is_sorted(roots, precedes)) return false;
    for (const auto [node, shared] : way.nodes) {
      if (shared || std::ranges::count(roots, node) != 0) continue;
      if (model_.is_output(model_.output(node))) return false;
      for (const Use use : model_.readers(model_.output(node))) {
        if (!way.nodes.contains(use.node)) return false;
      }
    }
    // A replacement reads the old definition of a root, and any other reader the new one.
    std::map<NodeId, ValueId> operand;
    for (std::size_t i = 0; i < roots.size(); ++i) operand[roots[i]] = way.variables.at(rule.operands[i]);
    return std::ranges::none_of(roots, [&](NodeId root) {
      std::set<NodeId> seen;
      return reads(operand[root], root, operand, seen);
    });
  }

  /// Whether the node that now makes `value` would depend on the new definition of `root`.
  bool reads(ValueId value, NodeId root, const std::map<NodeId, ValueId>& operand, std::set<NodeId>& seen) const {
    const NodeId node = model_.producer(value);
    return node && seen.insert(node).second && std::ranges::any_of(model_.inputs(node), [&](ValueId input) {
             const auto replaced = operand.find(model_.producer(input));
             if (replaced == operand.end()) return reads(input, root, operand, seen);
             return replaced->first == root || reads(replaced->second, root, operand, seen);
           });
  }

  const Model& model_;
  const Taken& taken_;
  std::vector<NodeId> nodes_;
};

}  // namespace

Op simple_operator(const std::string& name) { return {name == "Add" || name == "Sub" ? "" : "t", name}; }

std::string to_text(std::span<const SimpleRule> rules) {
  std::string text = "domain t = \"t\" version 1\n";
  for (const SimpleRule& rule : rules) {
    std::string pattern;
    std::string replacement;
    for (std::size_t i = 0; i < rule.roots.size(); ++i) {
      const std::string line = (i == 0 ? " r" : "; r") + std::to_string(i) + " = ";
      pattern += line + to_text(rule.roots[i]);
      replacement += line + (rule.new_operator.empty() ? "(" : "t." + rule.new_operator + "(") + rule.operands[i] + ")";
    }
    text.append("rule " + rule.name + " " + rule.placement + " priority " + std::to_string(rule.priority) + " {");
    text.append(pattern).append(" =>").append(replacement).append(" }\n");
  }
  return text;
}

std::optional<Match> best_match(const Model& model, std::span<const SimpleRule> rules, Taken& taken) {
  const Oracle oracle(model, taken);
  std::optional<Match> best;
  Partial best_way;
  std::pair<int, std::size_t> best_merit;
  for (const SimpleRule& rule : rules) {
    for (const NodeId anchor : oracle.nodes()) {
      std::vector<NodeId> roots{anchor};
      const auto way = oracle.complete(rule, roots, oracle.match(rule.roots[0], model.output(anchor), Ways(1)));
      if (!way || (best && std::pair(rule.priority, way->nodes.size()) <= best_merit)) continue;
      best = {rule.name, roots};
      best_way = *way;
      best_merit = {rule.priority, way->nodes.size()};
    }
  }
  for (const auto [node, shared] : best_way.nodes) {
    best->nodes.push_back(node);
    (shared ? taken.shared : taken.consumed).insert(node);
  }
  if (best) std::ranges::sort(best->nodes, [&](NodeId a, NodeId b) { return model.precedes(a, b); });
  return best;
}

}  // namespace regraft::testing
