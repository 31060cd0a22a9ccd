#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "engine/context.hpp"
#include "engine/marks.hpp"
#include "support/function_ref.hpp"

namespace regraft::engine {

/// The rest of a match. False asks for another way of matching what came before.
using Next = FunctionRef<bool()>;

struct MatchedNode {
  NodeId node;
  bool shared = false;
  program::PatternId call;
};

/// The failure that came furthest, kept only while explaining.
struct NearestMiss {
  std::vector<NodeId> nodes;
  std::size_t progress = 0;
  program::Location location;
  std::string why;
};

/// Matches one rule's patterns against the graph by backtracking. Choices (operand orders, alternatives, repetitions,
/// list lengths) are tried in place, greedily and in the order written, and the first complete match wins.
///
/// The depth of recursion follows the rule's text and never the graph: each element of a list and each link of a chain
/// is matched in its first possible way, and only their number is backtracked over.
class Matcher {
 public:
  explicit Matcher(Context& context) : context_(context) {}

  struct Snapshot {
    std::size_t bindings = 0, nodes = 0;
  };

  /// Starts an attempt, with nothing bound.
  void begin(const CompiledRule& rule, GraphId graph);
  bool match_root(std::size_t root, NodeId node, Next next);
  Snapshot save() const { return {trail_.size(), nodes_.size()}; }
  void restore(Snapshot snapshot);
  /// Takes a Datum, or one of its alternatives, which is then made in place.
  void bind(program::Slot slot, const auto& datum) {
    if constexpr (std::is_same_v<decltype(datum), const Datum&>) {
      variables_[slot.index] = datum;
    } else {
      variables_[slot.index].emplace<std::decay_t<decltype(datum)>>(datum);
    }
    trail_.push_back(slot);
  }
  /// Moves the variables' values to the end of `rows`, leaving them unbound.
  void take(std::span<const program::Slot> slots, std::vector<Datum>& rows);
  /// Binds each variable to the list of its values in the first `count` rows.
  void bind_columns(std::span<const program::Slot> slots, std::span<const Datum> rows, std::size_t count);

  std::span<Datum> variables() { return variables_; }
  std::span<const MatchedNode> nodes() const { return nodes_; }
  Marks& marks() { return marks_; }
  /// For `once`: the rule will not match this node.
  void exclude(const program::Rule& rule, NodeId node) { excluded_.emplace(&rule, node); }
  bool is_excluded(const program::Rule& rule, NodeId node) const {
    return rule.once && excluded_.contains({&rule, node});
  }

  /// Notes why the match failed at a place in the rule. Always false.
  bool miss(program::Location location, const Unknown& reason);
  bool has_missed() const { return nearest_.has_value(); }
  std::optional<NearestMiss> take_nearest_miss() { return std::exchange(nearest_, {}); }

 private:
  using PatternId = program::PatternId;
  using Call = program::pattern::Call;
  /// Where a subject was read.
  struct Site {
    NodeId reader;
    std::uint32_t distance = 0;  // From the root to the node that makes the subject.
    Symbol setting;
  };

  template <class... Parts>
  bool miss(PatternId id, std::string_view why, const Parts&... parts) {
    return context_.explaining && miss(program()[id].location, context_.unknown(why, parts...));
  }
  const program::Program& program() const { return context_.program(); }
  /// Runs one choice, and undoes it if it fails.
  template <class Choice>
  bool attempt(Choice choice) {
    const Snapshot before = save();
    if (choice()) return true;
    restore(before);
    return false;
  }

  // matcher.cpp: one subject.
  bool match(PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::Any& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::Absent& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::Bind& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::Optional& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::Typed& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::Equals& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::List& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::Alternatives& form, PatternId id, const Datum& subject, const Site& site,
             Next next);
  bool match(const program::pattern::Guarded& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool unify(program::Slot slot, const Datum& subject, PatternId id, const Site& site = {NodeId(), 0, Symbol()});

  // matcher_nodes.cpp: calls.
  bool match(const Call& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::Output& form, PatternId id, const Datum& subject, const Site& site, Next next);
  NodeId producer_of(const Datum& subject, std::size_t output, PatternId id);
  bool enter(const Call& call, PatternId id, NodeId node, std::uint32_t distance);
  bool match_outputs(const Call& call, PatternId id, NodeId node);
  bool match_node(const Call& call, PatternId id, NodeId node, std::uint32_t distance, Next next);
  bool match_inputs(const Call& call, NodeId node, std::size_t slot, std::uint32_t distance, Next next);
  bool match_settings(const Call& call, PatternId id, NodeId node, std::size_t index, Next next);
  bool match_chain(const Call& call, PatternId id, const Datum& subject, const Site& site, Next next);

  // matcher_lists.cpp: several subjects.
  bool match(const program::pattern::Rest& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match(const program::pattern::Each& form, PatternId id, const Datum& subject, const Site& site, Next next);
  bool match_items(std::span<const PatternId> items, std::span<const Datum> subjects, PatternId id, const Site& site,
                   Next next);
  bool match_each(std::span<const PatternId> items, std::span<const Datum> subjects, PatternId id, const Site& site,
                  Next next);
  bool match_any_order(std::span<const PatternId> items, std::span<Datum> subjects, PatternId list_item, PatternId id,
                       const Site& site, Next next);
  bool match_operands(std::span<const PatternId> items, std::span<Datum> subjects, bool any_order, PatternId id,
                      const Site& site, Next next);

  Context& context_;
  const CompiledRule* rule_ = nullptr;
  std::vector<Datum> variables_;
  std::vector<program::Slot> trail_;
  std::vector<MatchedNode> nodes_;
  Marks marks_;
  std::set<std::pair<const program::Rule*, NodeId>> excluded_;
  std::size_t depth_ = 0;
  std::optional<NearestMiss> nearest_;
};

}  // namespace regraft::engine
