#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/lists.hpp"
#include "regraft/clone.hpp"

namespace regraft {

/// What all copying has in common. It checks nothing: each outside value is in `map`, or is read as it is.
class Copier {
 public:
  enum class Names : bool { Fresh, Kept };

  /// `target` may be `source`.
  Copier(Model& target, const Model& source, const CloneOptions& options, Names names);

  CloneMap map;
  /// If set, what attribute references stand for; graphs among them are the target's. Otherwise references stay.
  std::optional<std::vector<Attribute>> bindings;
  std::vector<Attribute> defaults;  ///< For the references that `bindings` lacks; graphs among them are the source's.
  bool keeps_types = true;          ///< Of the values that `copy_node` makes outside nested graphs.

  ValueId mapped(ValueId value) const;
  void copy_node(NodeId node, Position position);
  /// An initializer, or the output of a Constant node.
  void copy_constant(ValueId value, Position position);
  void add_constant(ValueId original, const Tensor& tensor, GraphId graph);
  /// A draft with the name and the declared type of `value`, for which it stands from now on.
  ValueId copy_value(ValueId value, GraphId graph);
  /// Fills the empty graph `into`.
  void copy_graph(GraphId graph, GraphId into);
  /// The value_info entries of the values that have been copied into `into`.
  void copy_value_infos(GraphId graph, GraphId into);
  /// Copies a function, unless that has been done, or the target has one of that name and meaning.
  Function copy_function(Function function);

 private:
  std::string_view copy_name(std::string_view name);
  Tensor copy_tensor(const Tensor& tensor) const;
  GraphId copy_nested(GraphId graph);
  Attribute copy_attribute(Attribute attribute);
  std::optional<Attribute> resolve(const Attribute& attribute, Symbol reference);

  Model& target_;
  const Model& source_;
  const CloneOptions& options_;
  Names names_;
};

/// The domains that the nodes use, with the versions in force for them, in order of first use.
std::vector<OpsetImport> imports_used(const Model& model, std::span<const NodeId> nodes);

/// Moves what makes the values before `position`. Throws Error if one cannot be seen from there, or depends on it.
void make_available(Model& model, Position position, std::span<const ValueId> values);

}  // namespace regraft
