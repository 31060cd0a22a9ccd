#pragma once

#include <vector>

#include "engine/replacement.hpp"

namespace regraft::engine {

/// What a rewrite touched.
struct Changes {
  std::vector<NodeId> added;
  std::vector<NodeId> rewired;        ///< Existing nodes that now read another value.
  std::vector<ValueId> redefined;     ///< Values with another producer, or other facts.
  std::vector<ValueId> lost_readers;  ///< Values that are still read, but by fewer.
};

/// Makes the graph at work, and the model, import a custom domain in the version that the rules declare.
void import_domain(Context& context, Symbol domain);

/// Puts a Replacement into the graph. Nothing here can fail, so a rewrite happens whole or not at all.
///
/// A new result takes over the ValueId of the one that it replaces. That keeps its name, its declared type, its facts
/// and its readers in constant time, however many those are.
class Committer {
 public:
  explicit Committer(Context& context) : context_(context), model_(context.model) {}

  /// Valid until the next call.
  const Changes& commit(const Replacement& replacement, bool upgrading);

 private:
  void choose_swaps(const Replacement& replacement);
  ValueId after_swaps(ValueId value) const;
  void attach(const Replacement& replacement);
  void keep_type(ValueId value);
  void redirect(std::size_t index);
  void update_analysis(bool keeps_facts);
  void label_nodes(const Replacement& replacement);

  Context& context_;
  Model& model_;
  Changes changes_;
  std::vector<Substitution> swaps_;  // Both directions of each, sorted.
  std::vector<Substitution> redirects_;
  const analysis::Facts* last_facts_ = nullptr;  // Facts are interned, and runs of rewrites share them.
  TensorType last_type_;
  std::vector<ValueId> results_;
  std::vector<ValueId> orphans_;  // They hold the old definitions.
};

}  // namespace regraft::engine
