#pragma once

#include <doctest/doctest.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "regraft/edit.hpp"
#include "regraft/error.hpp"
#include "regraft/invariants.hpp"
#include "regraft/io.hpp"
#include "regraft/isomorphism.hpp"

// What the tests of the graph toolkit share.
namespace regraft::testing {

inline constexpr GraphId kMain(0);

/// ONNX text without its header. It may use the domain "local".
inline Model parse_graph(std::string_view text) {
  return model_from_text(R"(<ir_version: 10, opset_import: ["": 18, "local": 1]>)" + std::string(text));
}

/// The node that makes the value of this name.
inline NodeId maker(const Model& model, std::string_view name) { return model.producer(value_named(model, name)); }

inline std::vector<NodeId> makers(const Model& model, std::initializer_list<std::string_view> names) {
  std::vector<NodeId> nodes;
  for (const std::string_view name : names) nodes.push_back(maker(model, name));
  return nodes;
}

/// The names of nodes' first outputs, as in "a b c".
inline std::string results_of(const Model& model, const auto& nodes) {
  std::string text;
  for (const NodeId node : nodes) text.append(text.empty() ? "" : " ").append(model.name(model.output(node)));
  return text;
}

/// The invariants hold, and the printed text is the same graph.
inline void check_sound(const Model& model) {
  REQUIRE(find_fault(model).value_or("") == "");
  const std::string text = model_to_text(model);
  INFO(text);
  CHECK(is_isomorphic(model, model_from_text(text)));
}

inline void check_graph(const Model& model, std::string_view expected) {
  check_sound(model);
  INFO(model_to_text(model));
  CHECK(is_isomorphic(model, parse_graph(expected)));
}

/// The edit throws an Error that says `reason`, and changes nothing.
inline void check_refused(const Model& model, const char* reason, const auto& edit) {
  const std::string before = model_to_text(model);
  CHECK_THROWS_WITH_AS(edit(), doctest::Contains(reason), Error);
  CHECK(model_to_text(model) == before);
  CHECK(find_fault(model).value_or("") == "");
}

}  // namespace regraft::testing
