#include "view/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "support/fail.hpp"
#include "support/process.hpp"
#include "view/page.inc"

// No text of a model reaches Graphviz, which places empty boxes. It reaches the page only as JSON, from which the
// script makes text nodes.
namespace regraft::view {
namespace {

using Json = nlohmann::json;

// In points, for the page's monospaced font. The script cuts lines to fit.
constexpr double kCharacterWidth = 6.7, kLineHeight = 14, kPadding = 8, kPointsPerInch = 72;
constexpr std::size_t kLongestLine = 34;
constexpr std::size_t kMostLines = 12;

/// Places that look alike.
using Figure = std::vector<const Place*>;

std::string look_of(const Place& place) {
  std::string look;
  for (const Sketch& sketch : place.sides) {
    for (const Box& box : sketch.boxes) {
      look += fmt::format("{}{:?}", static_cast<int>(box.kind), box.kind == Box::Kind::Operator ? box.title : "");
    }
    for (const Arrow& arrow : sketch.arrows) look += fmt::format("{}>{}{:?}", arrow.from, arrow.to, arrow.label);
    look += '\n';
  }
  return look;
}

std::vector<Figure> figures_of(const Group& group) {
  std::vector<Figure> figures;
  std::map<std::string, std::size_t> positions;
  for (const Place& place : group.places) {
    const auto [found, is_new] = positions.emplace(look_of(place), figures.size());
    (is_new ? figures.emplace_back() : figures[found->second]).push_back(&place);
  }
  return figures;
}

/// One side of a figure in Graphviz's language, with each box large enough for every place.
std::string to_dot(const Figure& figure, std::size_t side) {
  std::string dot = "digraph { nodesep=0.22 ranksep=0.4 node [shape=box fixedsize=true label=\"\"] edge [dir=none]\n";
  const Sketch& first = figure.front()->sides[side];
  for (std::size_t i = 0; i < first.boxes.size(); ++i) {
    std::size_t columns = 4, rows = 1;
    for (const Place* place : figure) {
      const Box& box = place->sides[side].boxes[i];
      columns = std::max({columns, box.title.size(), box.name.size()});
      for (const std::string& line : box.lines) columns = std::max(columns, line.size());
      rows = std::max(rows, (box.name.empty() ? 1 : 2) + box.lines.size());
    }
    const double width = static_cast<double>(std::min(columns, kLongestLine)) * kCharacterWidth + 2 * kPadding;
    const double height = static_cast<double>(std::min(rows, kMostLines)) * kLineHeight + kPadding;
    dot += fmt::format("{} [width={:.3f} height={:.3f}]\n", i, width / kPointsPerInch, height / kPointsPerInch);
  }
  for (std::size_t i = 0; i < first.arrows.size(); ++i) {
    dot += fmt::format("{} -> {} [id={}]\n", first.arrows[i].from, first.arrows[i].to, i);
  }
  return dot + "}\n";
}

/// Graphviz's answers, one for each graph.
std::istringstream lay_out(const std::string& graphs) {
  if (graphs.empty()) return {};
  const std::optional<Finished> dot = run_program({"dot", "-Tjson0"}, graphs);
  if (!dot) {
    fail(
        "drawing needs Graphviz, and its program `dot` is not on PATH. Install it with `apt install graphviz`, "
        "`dnf install graphviz` or `conda install -c conda-forge graphviz`");
  }
  if (!dot->succeeded) fail("Graphviz's `dot` failed: {}", dot->errors);
  return std::istringstream(dot->output);
}

Json geometry(const Sketch& sketch, std::istream& layouts) {
  Json layout;
  layouts >> layout;
  Json boxes = Json::array(), arrows = Json::array();
  for (std::size_t i = 0; i < sketch.boxes.size(); ++i) {
    const Json& box = layout.at("objects").at(i);
    boxes.push_back({{"kind", sketch.boxes[i].kind},
                     {"centre", box.at("pos")},
                     {"inches", Json::array({box.at("width"), box.at("height")})}});
  }
  for (const Json& edge : layout.value("edges", Json::array())) {
    const Arrow& arrow = sketch.arrows.at(std::stoul(edge.at("id").get<std::string>()));
    arrows.push_back({{"points", edge.value("pos", "")}, {"label", arrow.label}});
  }
  return {{"bounds", layout.at("bb")}, {"boxes", std::move(boxes)}, {"arrows", std::move(arrows)}};
}

Json to_json(const Figure& figure, std::istream& layouts) {
  Json sides = Json::array(), places = Json::array();
  for (const Sketch& sketch : figure.front()->sides) sides.push_back(geometry(sketch, layouts));
  for (const Place* place : figure) {
    Json texts = Json::array();
    for (const Sketch& sketch : place->sides) {
      Json& boxes = texts.emplace_back(Json::array());
      for (const Box& box : sketch.boxes) boxes.push_back(Json::array({box.title, box.name, box.lines, box.keywords}));
    }
    places.push_back({{"name", place->name}, {"texts", std::move(texts)}});
  }
  return {{"sides", std::move(sides)}, {"places", std::move(places)}};
}

/// Without a `<`, nothing in it can end the script element that holds it.
std::string for_script(const Json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  return text;
}

}  // namespace

std::string to_html(const Page& page) {
  std::vector<std::vector<Figure>> figures;
  std::string graphs;
  for (const Group& group : page.groups) {
    for (const Figure& figure : figures.emplace_back(figures_of(group))) {
      for (std::size_t side = 0; side < figure.front()->sides.size(); ++side) graphs += to_dot(figure, side);
    }
  }
  std::istringstream layouts = lay_out(graphs);
  Json groups = Json::array();
  for (std::size_t i = 0; i < figures.size(); ++i) {
    Json drawn = Json::array();
    for (const Figure& figure : figures[i]) drawn.push_back(to_json(figure, layouts));
    groups.push_back({{"name", page.groups[i].name}, {"source", page.groups[i].source}, {"figures", std::move(drawn)}});
  }
  const Json metrics{{"character", kCharacterWidth}, {"line", kLineHeight}, {"padding", kPadding}};
  const Json data{{"title", page.title},
                  {"summary", page.summary},
                  {"unit", page.unit},
                  {"metrics", metrics},
                  {"groups", std::move(groups)}};
  return fmt::format(kPageHtml, fmt::arg("style", kPageCss), fmt::arg("data", for_script(data)),
                     fmt::arg("script", kPageJs));
}

}  // namespace regraft::view
