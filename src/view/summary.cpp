// Models and their differences as tables of text.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <unordered_map>

#include "regraft/view.hpp"
#include "view/kinds.hpp"

namespace regraft {
namespace {

/// A name from a file must not be able to drive the terminal.
std::string printable(std::string_view name) {
  const std::string quoted = fmt::format("{:?}", name);
  return quoted.size() == name.size() + 2 ? std::string(name) : quoted;
}

std::string in_units(std::int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  const int power = std::min(static_cast<int>(std::log10(bytes)) / 3, 4);
  return fmt::format("{:.1f} {}B", static_cast<double>(bytes) / std::pow(1000, power), " kMGT"[power]);
}

/// Rows with a cell for each model, in order of first mention.
class Section {
 public:
  struct Row {
    std::string name;
    std::array<std::string, 2> cells{"-", "-"};
    std::string remark;
  };

  explicit Section(std::string heading) : title(std::move(heading)) {}

  Row& operator[](const std::string& name) {
    const auto [found, is_new] = positions_.emplace(name, rows.size());
    return is_new ? rows.emplace_back(Row{printable(name)}) : rows[found->second];
  }

  std::string title;
  std::vector<Row> rows;

 private:
  std::unordered_map<std::string, std::size_t> positions_;
};

using Models = std::span<const Model* const>;
using Counts = std::array<std::int64_t, 2>;

void set_counts(Section::Row& row, const Counts& counts) {
  row.cells = {fmt::to_string(counts[0]), fmt::to_string(counts[1])};
  row.remark = fmt::format("{:+}", counts[1] - counts[0]);
}

Section versions(Models models) {
  Section section("versions");
  for (std::size_t side = 0; side < models.size(); ++side) {
    section["IR"].cells[side] = fmt::to_string(models[side]->ir_version);
    for (const OpsetImport& opset : models[side]->graph(Model::main_graph()).opsets) {
      section[opset.domain ? std::string(opset.domain.text()) : "opset"].cells[side] = fmt::to_string(opset.version);
    }
  }
  return section;
}

Section ports(Models models, std::string title, std::vector<Port> Graph::* list) {
  Section section(std::move(title));
  for (std::size_t side = 0; side < models.size(); ++side) {
    const Model& model = *models[side];
    for (const Port& port : model.graph(Model::main_graph()).*list) {
      const bool has_default = list == &Graph::inputs && model.initializer(port.value) != nullptr;
      if (has_default && !model.is_overridable(port.value)) continue;
      const TensorType* type = model.declared_type(port.value);
      section[std::string(model.name(port.value))].cells[side] =
          (type != nullptr ? printable(to_string(*type)) : "?") + (has_default ? " = default" : "");
    }
  }
  return section;
}

Section operators(Models models) {
  std::unordered_map<Op, Counts> counts;
  for (std::size_t side = 0; side < models.size(); ++side) {
    for (const GraphId graph : models[side]->graphs()) {
      for (const NodeId node : models[side]->nodes(graph)) ++counts[models[side]->op(node)][side];
    }
  }
  std::multimap<std::pair<std::int64_t, std::string>, Counts> ranked;
  for (const auto& [op, count] : counts) ranked.emplace(std::pair(-std::max(count[0], count[1]), to_string(op)), count);
  Section section("operators");
  for (const auto& [key, count] : ranked) set_counts(section[key.second], count);
  return section;
}

Section sizes(Models models) {
  Counts nodes{}, initializers{}, functions{};
  for (std::size_t side = 0; side < models.size(); ++side) {
    const Model& model = *models[side];
    nodes[side] = static_cast<std::int64_t>(model.node_count());
    functions[side] = std::ranges::count(model.functions(), false, &Function::erased);
    for (const GraphId graph : model.graphs()) {
      initializers[side] +=
          std::ranges::count_if(model.graph(graph).initializers, [&](ValueId value) { return model.is_live(value); });
    }
  }
  Section section("size");
  set_counts(section["nodes"], nodes);
  if (functions != Counts{}) set_counts(section["functions"], functions);
  set_counts(section["initializers"], initializers);
  for (std::size_t side = 0; side < models.size(); ++side) {
    section["constants"].cells[side] = in_units(models[side]->constant_bytes());
  }
  return section;
}

std::string tabulate(Models models) {
  const std::array sections{versions(models), ports(models, "inputs", &Graph::inputs),
                            ports(models, "outputs", &Graph::outputs), operators(models), sizes(models)};
  constexpr std::size_t kWidest = 48;
  std::size_t width = 0;
  for (const Section& section : sections) {
    for (const Section::Row& row : section.rows) width = std::clamp(row.name.size(), width, kWidest);
  }
  std::string text;
  for (const Section& section : sections) {
    if (!section.rows.empty()) text += section.title + '\n';
    for (const auto& [name, cells, remark] : section.rows) {
      text += fmt::format("  {:{}}  {:>5}", name, width, cells[0]);
      if (models.size() == 2 && cells[0] != cells[1]) {
        text += fmt::format(" -> {}{}", cells[1], remark.empty() ? "" : " (" + remark + ")");
      }
      text += '\n';
    }
  }
  return text;
}

}  // namespace

std::string summarize(const Model& model) { return tabulate(std::array{&model}); }

std::string summarize(const Model& before, const Model& after, const std::optional<RuleSet>& rules) {
  std::string text = tabulate(std::array{&before, &after}) + "changes\n";
  const std::vector<view::Kind> kinds = view::changes_by_kind(before, after, rules);
  for (const view::Kind& kind : kinds) text += fmt::format("  {:5}  {}\n", kind.changes.size(), printable(kind.name));
  return kinds.empty() ? text + "  none among the operators\n" : text;
}

}  // namespace regraft
