#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/marks.hpp"
#include "program/program.hpp"
#include "regraft/model.hpp"

namespace regraft::engine {

using RuleId = Id<struct RuleTag>;

/// One root of one rule.
struct RootRef {
  RuleId rule;
  std::uint32_t root = 0;
  friend auto operator<=>(RootRef, RootRef) = default;
};

/// Says, for a node, which of any number of patterns have the right operators round it.
///
/// A pattern is flattened into steps that each ask "which operator makes this input of that node?". Equal steps are
/// shared and the answer indexes a table, so the cost follows the depth of the patterns and not their number. A state
/// asks all of its questions in turn, so no pattern is ever copied into several branches. The operands of a commutative
/// operator are tried in both orders, and alternatives and repetitions ask only for the set of operators that they can
/// begin with. Everything else, from variables to attributes, is left to the Matcher.
class Automaton {
 public:
  Automaton();
  void add(const program::Program& program, program::PatternId root, RootRef answer);
  bool empty() const { return edges_.empty(); }
  /// Appends the roots that may match at `node`, some perhaps twice, and notes in `marks` how far it looked.
  void run(const Model& model, NodeId node, Marks& marks, std::vector<RootRef>& found) const {
    const std::uint32_t edge = states_.front().questions.front().edge_for(model.op(node));
    if (edge != kNone) walk_from(edge, model, node, marks, found);
  }

  static constexpr std::size_t kMostSteps = 10;
  /// Beside a plain input position: one of two operands, and then the one that is left.
  static constexpr std::uint8_t kEitherOperand = 254, kOtherOperand = 255;
  struct Step {
    std::uint8_t from = 0;  ///< The earlier step that found the node, counted from 1; 0 asks about the root itself.
    std::uint8_t input = 0;
    std::vector<Op> ops;
  };

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;
  struct Edge {
    std::uint32_t state = 0;
    std::uint32_t next = kNone;  ///< Another edge for the same operator.
  };
  struct Question {
    std::uint8_t from = 0, input = 0;
    std::vector<std::uint32_t> edge_by_op;
    std::uint32_t edge_for(Op op) const { return op.index() < edge_by_op.size() ? edge_by_op[op.index()] : kNone; }
  };
  struct State {
    std::vector<Op> ops;  ///< The answer that leads here.
    std::vector<Question> questions;
    std::vector<RootRef> accepted;
  };
  struct Walk;

  std::uint32_t follow(std::uint32_t state, const Step& step);
  void walk_from(std::uint32_t edge, const Model& model, NodeId node, Marks& marks, std::vector<RootRef>& found) const;
  void take(std::uint32_t edge, NodeId node, std::uint8_t distance, std::size_t step, Walk& walk) const;

  std::vector<State> states_;
  std::vector<Edge> edges_;
};

/// Whether a pattern among a call's inputs or a list's items stands for any number of them.
bool is_list_item(const program::Program& program, program::PatternId id);
/// The operators that a pattern's subject can be made by; empty if there is no telling.
std::vector<Op> leading_operators(const program::Program& program, program::PatternId pattern);

}  // namespace regraft::engine
