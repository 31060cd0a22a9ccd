#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/analysis.hpp"
#include "regraft/model.hpp"

// What a picture says, before anything has a position.
namespace regraft::view {

/// The most operators in one picture. Graphviz slows down quickly beyond this, and so does the reader.
inline constexpr std::size_t kMostOperators = 48;

struct Box {
  enum class Kind : std::uint8_t { Operator, Input, Output };
  Kind kind = Kind::Operator;
  std::string title;  ///< The operator, or the name of the value.
  std::string name;
  std::vector<std::string> lines;
  std::vector<std::string> keywords;  ///< More names by which a search finds it.
};

struct Arrow {
  std::size_t from = 0, to = 0;
  std::string label;
};

struct Sketch {
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;

  std::size_t add(Box box) {
    boxes.push_back(std::move(box));
    return boxes.size() - 1;
  }
};

/// Sketches parts of one model, with the types that can be inferred. Between calls the model may be rewritten, since a
/// value that stays keeps its meaning.
class Sketcher {
 public:
  explicit Sketcher(const Model& model) : model_(model), analysis_(model) {}

  /// The nodes, which are in execution order, between the values that they read and `results`.
  Sketch sketch(std::span<const NodeId> nodes, std::span<const ValueId> results);

 private:
  Box operator_box(NodeId node) const;
  Box value_box(Box::Kind kind, ValueId value);

  const Model& model_;
  analysis::Analysis analysis_;
};

/// Whether the node only holds a tensor, which pictures and differences treat as they do an initializer.
bool holds_constant(const Model& model, NodeId node);
/// The name of the node, or else that of its first output.
std::string_view display_name(const Model& model, NodeId node);

}  // namespace regraft::view
