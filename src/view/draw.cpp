// What each kind of page holds.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "engine/library.hpp"
#include "regraft/traverse.hpp"
#include "regraft/view.hpp"
#include "view/kinds.hpp"
#include "view/page.hpp"
#include "view/rules.hpp"

namespace regraft {
namespace {

using view::Group;
using view::Sketcher;

/// The outputs of the nodes that something else reads.
std::vector<ValueId> values_leaving(const Model& model, std::span<const NodeId> nodes) {
  const std::unordered_set<NodeId> inside(nodes.begin(), nodes.end());
  std::vector<ValueId> leaving;
  for (const NodeId node : nodes) {
    const auto is_outside = [&](Use use) {
      return !inside.contains(model.ancestor_in(use.node, model.graph_of(node)));
    };
    for (const ValueId output : model.outputs(node)) {
      if (output && (model.is_output(output) || std::ranges::any_of(model.readers(output), is_outside))) {
        leaving.push_back(output);
      }
    }
  }
  return leaving;
}

/// For each position in the list, how many values are made before it and read from it on.
std::vector<int> crossings(const Model& model, std::span<const NodeId> nodes) {
  std::unordered_map<ValueId, std::size_t> last_read;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const ValueId value : values_read(model, nodes[i])) last_read[value] = i;
  }
  std::vector<int> counts(nodes.size() + 1);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const ValueId output : model.outputs(nodes[i])) {
      if (const auto last = last_read.find(output); last != last_read.end()) {
        ++counts[i + 1];
        --counts[last->second + 1];
      }
    }
    counts[i + 1] += counts[i];
  }
  return counts;
}

std::string graph_title(const Model& model, GraphId graph) {
  if (const NodeId owner = model.graph(graph).owner) {
    return fmt::format("{} in {}", model.graph(graph).name, describe(model, owner));
  }
  const Function* function = model.function_with_body(graph);
  return function != nullptr ? "function " + to_string(function->op) : "main graph";
}

/// Cuts where the fewest values cross, which tends to be between layers, so that equal layers look alike.
std::vector<view::Place> parts_of(const Model& model, GraphId graph, Sketcher& sketcher) {
  std::vector<NodeId> nodes;
  std::ranges::copy_if(model.nodes(graph), std::back_inserter(nodes),
                       [&](NodeId node) { return !view::holds_constant(model, node); });
  const std::vector<int> widths = crossings(model, nodes);
  std::vector<view::Place> places;
  for (std::size_t begin = 0, end = 0; begin < nodes.size(); begin = end) {
    end = nodes.size();
    if (end - begin > view::kMostOperators) {
      const auto window = std::span(widths).subspan(begin, view::kMostOperators).subspan(view::kMostOperators / 4);
      end = &*std::ranges::min_element(window) - widths.data();
    }
    const auto part = std::span(nodes).subspan(begin, end - begin);
    places.push_back({fmt::format("{}-{}: {}", begin + 1, end, view::display_name(model, part.back())),
                      {sketcher.sketch(part, values_leaving(model, part))}});
  }
  return places;
}

/// `results`, and whatever else of the nodes is read from outside, as where a large change was cut.
view::Sketch sketch_side(const Model& model, Sketcher& sketcher, std::span<const NodeId> nodes,
                         std::vector<ValueId> results) {
  const std::unordered_set<ValueId> listed(results.begin(), results.end());
  std::ranges::copy_if(values_leaving(model, nodes), std::back_inserter(results),
                       [&](ValueId value) { return !listed.contains(value); });
  return sketcher.sketch(nodes, results);
}

/// A group for each rule, without places.
std::vector<Group> groups_for(const RuleSet& rules) {
  std::vector<Group> groups;
  for (const engine::RuleRef& ref : rules.library().rules()) {
    groups.push_back({ref.rule->name, view::rule_text(ref.unit->program, *ref.rule)});
  }
  return groups;
}

}  // namespace

std::string summarize(const RuleSet& rules) {
  std::string text;
  for (const Group& group : groups_for(rules)) text += (text.empty() ? "" : "\n") + group.source + '\n';
  return text;
}

std::string draw(const Model& model, std::string_view title) {
  view::Page page{std::string(title), summarize(model), "part"};
  Sketcher sketcher(model);
  for (const GraphId graph : model.graphs()) {
    page.groups.push_back({graph_title(model, graph), {}, parts_of(model, graph, sketcher)});
  }
  return to_html(page);
}

std::string draw(const RuleSet& rules, std::string_view title) {
  view::Page page{std::string(title), {}, "rule", groups_for(rules)};
  for (std::size_t i = 0; i < page.groups.size(); ++i) {
    const engine::RuleRef& ref = rules.library().rules()[i];
    page.groups[i].places.push_back({ref.rule->name, view::sketch_rule(ref.unit->program, *ref.rule)});
  }
  return to_html(page);
}

std::string draw_rewrites(const Model& model, const RuleSet& rules, std::string_view title) {
  std::vector<Group> groups = groups_for(rules);
  Model rewritten = model;
  Sketcher sketcher(rewritten);
  view::Place* place = nullptr;
  const auto before = [&](const Match& match, std::span<const ValueId> replaced) {
    place = &groups[rules.library().find(match.rule).index].places.emplace_back();
    place->name = view::display_name(rewritten, match.roots.front());
    place->sides.push_back(sketcher.sketch(match.nodes, replaced));
  };
  const auto after = [&](std::span<const NodeId> added, std::span<const ValueId> results) {
    place->sides.push_back(sketcher.sketch(added, results));
  };
  view::watch(rewritten, rules, {before, after});
  std::erase_if(groups, [](const Group& group) { return group.places.empty(); });
  return to_html(view::Page{std::string(title), summarize(model, rewritten, rules), "rewrite", std::move(groups)});
}

std::string draw_changes(const Model& before, const Model& after, std::string_view title,
                         const std::optional<RuleSet>& rules) {
  view::Page page{std::string(title), summarize(before, after, rules), "change"};
  const std::vector<Group> known = rules ? groups_for(*rules) : std::vector<Group>();
  Sketcher old_sketcher(before), new_sketcher(after);
  for (const auto& [name, changes] : view::changes_by_kind(before, after, rules)) {
    const auto rule = std::ranges::find(known, name, &Group::name);
    Group& group = page.groups.emplace_back(rule != known.end() ? *rule : Group{name});
    for (const auto& [removed, added, results] : changes) {
      std::vector<ValueId> old_values, new_values;
      for (const Change::Result& result : results) {
        old_values.push_back(result.before);
        new_values.push_back(result.after);
      }
      group.places.push_back({std::string(removed.empty() ? view::display_name(after, added.back())
                                                          : view::display_name(before, removed.back())),
                              {sketch_side(before, old_sketcher, removed, std::move(old_values)),
                               sketch_side(after, new_sketcher, added, std::move(new_values))}});
    }
  }
  return to_html(page);
}

}  // namespace regraft
