#pragma once

#include <initializer_list>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/analysis.hpp"
#include "engine/datum.hpp"
#include "engine/library.hpp"
#include "engine/regex.hpp"
#include "regraft/model.hpp"

namespace regraft::engine {

/// What matching, evaluating and building share while one rule is tried at one place.
class Context {
 public:
  Context(Model& model, analysis::Analysis& analysis);

  Model& model;
  analysis::Analysis& analysis;
  const Unit* unit = nullptr;
  std::string_view subject;  ///< The rule or declaration at work, for errors.
  GraphId graph;
  std::int64_t opset = 0;      ///< Of the standard domain, for the nodes that are matched.
  std::int64_t new_opset = 0;  ///< For those that are built.
  bool explaining = false;
  Regexes regexes;
  /// The values in `readers(x)`: an attempt that failed may succeed once one of them has other readers.
  std::vector<ValueId> counted;
  /// For each half-precision draft made from a number, that number in float.
  std::vector<std::pair<ValueId, Tensor>> unrounded;

  /// Starts an attempt. Every earlier Datum that is a list or a string dies.
  void begin(const Unit& rules, std::string_view name, GraphId place);
  /// Counts work, and throws Error if one attempt has done too much.
  void spend(std::size_t steps) {
    steps_ += steps;
    if (steps_ > kMostSteps) give_up();
  }
  /// Undoes the drafts made since `mark`.
  void discard_drafts(const Model::Mark& mark);

  const program::Program& program() const { return unit->program; }
  const analysis::Facts& facts(ValueId value) { return analysis.facts(value); }
  struct Operator {
    const onnx::Schema* schema = nullptr;  ///< Null for a custom operator, and for one that the opset lacks.
    bool is_custom = false;
    bool commutes = false;
    GraphId graph;  // With `opset`, where this was looked up.
    std::int64_t opset = 0;
  };
  /// An operator as it is for the nodes that are matched.
  const Operator& lookup(Op op) {
    const bool is_current = op.index() < operators_.size() && operators_[op.index()].graph == graph &&
                            operators_[op.index()].opset == opset;
    return is_current ? operators_[op.index()] : look_up_anew(op);
  }
  const onnx::Schema* schema_of(Op op) { return lookup(op).schema; }

  std::span<Datum> allocate(std::size_t count);
  List list(std::span<const Datum> items);
  template <class Range, class Convert>
  List list(const Range& range, Convert convert) {
    const std::span<Datum> items = allocate(std::size(range));
    Datum* item = items.data();
    for (const auto& element : range) *item++ = convert(element);
    return as_list(items);
  }
  std::string_view keep(std::string_view text);

  /// `why` has a {} for each argument. It is put together only while explaining.
  template <class... Parts>
  Unknown unknown(std::string_view why, const Parts&... parts) {
    return explaining ? Unknown{explain(why, {show(parts)...})} : Unknown{};
  }
  std::string show(const Datum& datum);
  std::string show(NodeId node) const { return describe(model, node); }
  std::string show(const analysis::Facts& facts) { return analysis.to_string(facts); }
  static std::string show(Symbol symbol) { return std::string(symbol.text()); }
  static std::string show(std::string_view text) { return std::string(text); }
  static std::string show(const char* text) { return text; }
  static std::string show(std::integral auto number) { return std::to_string(number); }

 private:
  static constexpr std::size_t kMostSteps = 10'000'000;
  [[noreturn]] void give_up() const;
  std::string_view explain(std::string_view why, std::initializer_list<std::string> parts);

  const Operator& look_up_anew(Op op);

  std::vector<Operator> operators_;
  std::vector<std::byte> first_block_;
  std::pmr::monotonic_buffer_resource arena_;
  std::size_t steps_ = 0;
};

}  // namespace regraft::engine
