// Makes shape tensors with the same symbolic elements one, however they are computed.

#include <boost/container_hash/hash.hpp>

#include "passes/pass.hpp"
#include "passes/scoped_table.hpp"
#include "passes/symbolic.hpp"

namespace regraft::passes {
namespace {

const Op kIdentity("Identity");

bool have_equal_elements(const analysis::Facts& a, const analysis::Facts& b) {
  return a.dtype == b.dtype && a.shape == b.shape && a.elements == b.elements;
}

}  // namespace

std::size_t merge_shapes(Context& context) {
  Model& model = context.model;
  // Not values, which trade places when a graph output is replaced.
  using Output = std::pair<NodeId, std::size_t>;
  ScopedTable<Output> table(model);
  std::size_t count = 0;
  for (const GraphId graph : model.graphs()) {
    for (const NodeId node : model.nodes(graph)) {
      for (std::size_t slot = 0; slot < model.outputs(node).size(); ++slot) {
        const ValueId value = model.output(node, slot);
        if (!value || !model.is_read(value) || (model.op(node) == kIdentity && model.is_output(value))) continue;
        const analysis::Facts& facts = context.analysis.facts(value);
        if (!is_symbolic(facts)) continue;
        std::size_t hash = DimsHash()(*facts.elements);
        boost::hash_combine(hash, facts.shape->size());
        const auto [maker, place] = table.find_or_add(graph, hash, {node, slot}, [&](Output other) {
          return runs_before(model, other.first, node) &&
                 have_equal_elements(context.analysis.facts(model.output(other.first, other.second)), facts);
        });
        if (maker == node) continue;
        context.replace(value, model.output(maker, place));
        ++count;
      }
    }
  }
  return count;
}

}  // namespace regraft::passes
