#pragma once

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <string_view>

#include "onnx/decode.hpp"
#include "regraft/model.hpp"

namespace regraft::onnx {

/// The names of one graph while it is read.
class Scope {
 public:
  Scope(const Model& model, GraphId graph, Scope* outer = nullptr)
      : graph(graph),
        outer(outer),
        depth(outer != nullptr ? outer->depth + 1 : 0),
        model_(model),
        values_(0, ByName{&model}, ByName{&model}) {}

  const GraphId graph;
  Scope* const outer;
  const int depth;
  /// Values are numbered in the order of the file, so one from here on is made by the current node or a later one.
  std::uint32_t next_output = 0;
  bool is_sorted = true;  ///< No such value was read yet.

  void reserve(std::size_t count) { values_.reserve(count); }

  void define(ValueId value) {
    if (values_.insert(value).second) return;
    throw NameError(fmt::format("'{}' is defined twice in '{}'", model_.name(value), model_.graph(graph).name),
                    model_.name(value), NameError::Place::Definition);
  }

  /// Defines the model's values from `first` on, which are the outputs of all this graph's nodes.
  void define_outputs(ValueId first) {
    first_output_ = next_output = first.index;
    for (std::size_t index = first.index; index < model_.value_limit(); ++index) define(ValueId(index));
  }

  ValueId own(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? ValueId() : *found;
  }

  /// The value that the current node means by a name, here or further out, or nothing.
  ValueId resolve(std::string_view name) {
    // Most nodes read the one before them, and in a large graph each look-up is a cache miss.
    if (next_output > first_output_ && model_.name(ValueId(next_output - 1)) == name) return ValueId(next_output - 1);
    for (Scope* scope = this; scope != nullptr; scope = scope->outer) {
      const ValueId value = scope->own(name);
      if (!value) continue;
      if (value.index >= scope->next_output) scope->is_sorted = false;
      return value;
    }
    return {};
  }

 private:
  /// Hashes and compares values by their names, so that the table holds four bytes for each.
  struct ByName {
    using is_transparent = void;
    const Model* model;
    static std::string_view name(std::string_view text) { return text; }
    std::string_view name(ValueId value) const { return model->name(value); }
    std::size_t operator()(auto key) const { return boost::hash<std::string_view>()(name(key)); }
    bool operator()(auto a, auto b) const { return name(a) == name(b); }
  };

  const Model& model_;
  boost::unordered_flat_set<ValueId, ByName, ByName> values_;
  std::uint32_t first_output_ = 0;
};

}  // namespace regraft::onnx
