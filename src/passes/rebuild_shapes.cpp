// Computes the shape tensors of a graph anew, from the first values that hold their elements.
//
// An exporter asks for the shape of whichever tensor is at hand, and takes it apart and puts it together for each use.
// Here each symbolic size is read once, where it first appears, which is mostly an input of the model. Sharing pays
// only over the whole graph, so the whole graph is planned as drafts, and the plan is kept if it leaves fewer nodes.

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <ranges>

#include "onnx/schema.hpp"
#include "passes/pass.hpp"
#include "passes/symbolic.hpp"

namespace regraft::passes {
namespace {

using analysis::Dim;
using analysis::Dims;
using analysis::Facts;

const Op kShape("Shape");
const Op kGather("Gather");
const Op kConcat("Concat");
const Op kReshape("Reshape");
const Symbol kAxis("axis");
const Symbol kStart("start");
const Symbol kEnd("end");

constexpr std::int64_t kOldestOpset = 5;  // Where Reshape got its second input.
constexpr std::int64_t kShapeTakesRange = 15;

bool is_shape_like(const Facts& facts) {
  return facts.dtype == DType::Int64 && is_symbolic(facts) && facts.shape->size() <= 1;
}

/// The first value of a graph that has some size among its dimensions, or among its elements.
struct Origin {
  ValueId value;
  bool in_shape = false;
  friend bool operator==(Origin, Origin) = default;
};

class Rebuilder {
 public:
  Rebuilder(Context& context, GraphId graph) : context_(context), model_(context.model), graph_(graph) {}

  std::size_t run() {
    find_origins();
    if (derived_.empty()) return 0;
    const std::size_t present = find_needed(false);
    const bool has_late_shape = std::ranges::any_of(derived_, [&](NodeId node) { return is_late_shape(node); });
    const std::size_t kept = find_needed(true);
    const Model::Mark mark = model_.mark();
    for (const NodeId node : model_.nodes(graph_)) {
      if (!derived_.contains(node) || !needed_.contains(model_.output(node))) continue;
      position_ = node;
      const Facts& known = facts(model_.output(node));
      const ValueId result = known.shape->empty() ? scalar(known.elements->front()) : list(*known.elements);
      replacements_.emplace_back(model_.output(node), result);
    }
    const std::size_t planned = kept + drafts_.size();
    if (planned < present || (planned == present && has_late_shape)) return commit();
    model_.discard_drafts(mark);
    return 0;
  }

 private:
  const Facts& facts(ValueId value) { return context_.analysis.facts(value); }
  const Dims& contents(Origin origin) {
    return origin.in_shape ? *facts(origin.value).shape : *facts(origin.value).elements;
  }

  void note(ValueId value) {
    const Facts& known = facts(value);
    const auto add = [&](const Dims& dims, bool in_shape) {
      for (const Dim dim : dims) {
        if (!dim.is_number()) origins_.emplace(dim, Origin{value, in_shape});
      }
    };
    if (known.shape && known.dtype != DType::Unknown) add(*known.shape, true);
    if (is_shape_like(known)) add(*known.elements, false);
  }

  /// Whether the node only rearranges sizes that earlier values hold.
  bool derives(NodeId node) {
    const ValueId output = model_.output(node);
    if (model_.outputs(node).size() != 1 || !output || model_.is_output(output)) return false;
    const Facts& known = facts(output);
    return is_shape_like(known) &&
           std::ranges::all_of(*known.elements, [&](Dim dim) { return dim.is_number() || origins_.contains(dim); });
  }

  void find_origins() {
    for (const Port& port : model_.graph(graph_).inputs) note(port.value);
    for (const NodeId node : model_.nodes(graph_)) {
      for (const ValueId input : model_.inputs(node)) {
        if (input && model_.graph_of(input) != graph_) note(input);
      }
      if (derives(node)) {
        derived_.insert(node);
        continue;
      }
      for (const ValueId output : model_.outputs(node)) {
        if (output) note(output);
      }
    }
  }

  /// Finds the values that the graph needs, as it is or once its shapes come from their origins. Returns how many of
  /// its present nodes make them.
  std::size_t find_needed(bool from_origins) {
    needed_.clear();
    const auto need = [&](ValueId value) {
      if (value) needed_.insert(value);
    };
    const auto is_needed = [&](ValueId value) { return needed_.contains(value); };
    for (const Port& port : model_.graph(graph_).outputs) need(port.value);
    std::size_t count = 0;
    for (const NodeId node : reversed_nodes(model_, graph_)) {
      if (!model_.outputs(node).empty() && std::ranges::none_of(model_.outputs(node), is_needed)) continue;
      if (from_origins && derived_.contains(node)) {
        for (const Dim dim : *facts(model_.output(node)).elements) {
          if (!dim.is_number()) need(origins_.at(dim).value);
        }
        continue;
      }
      ++count;
      std::ranges::for_each(model_.inputs(node), need);
      std::ranges::for_each(model_.captures(node), need);
    }
    return count;
  }

  /// A Shape of a tensor that is the origin of none of its sizes, which keeps rules from fusing that tensor away.
  bool is_late_shape(NodeId node) {
    if (model_.op(node) != kShape || !needed_.contains(model_.output(node))) return false;
    return std::ranges::none_of(*facts(model_.output(node)).elements, [&](Dim dim) {
      return !dim.is_number() && origins_.at(dim).value == model_.input(node, 0);
    });
  }

  ValueId draft(Op op, std::span<const ValueId> inputs, std::vector<Attribute> attributes = {}) {
    const ValueId output = model_.draft_value(graph_);
    drafts_.emplace_back(model_.draft_node(graph_, op, inputs, {&output, 1}, attributes), position_);
    return output;
  }

  ValueId constant(Tensor tensor) { return constants_.emplace_back(model_.draft_constant(graph_, std::move(tensor))); }

  /// The positions of some sizes in an origin, if it has them all. A run is preferred.
  std::optional<Shape> positions(Origin origin, std::span<const Dim> dims) {
    const Dims& all = contents(origin);
    const auto run = std::ranges::search(all, dims);
    Shape found;
    for (const Dim dim : dims) {
      const auto place = run.empty() ? std::ranges::find(all, dim) : run.begin() + std::ssize(found);
      if (place == all.end()) return std::nullopt;
      found.push_back(place - all.begin());
    }
    return found;
  }

  /// Everything that an origin holds, as a list.
  ValueId whole(Origin origin) {
    if (!origin.in_shape && facts(origin.value).shape->size() == 1) return origin.value;
    if (const auto made = lists_.find(contents(origin)); made != lists_.end()) return made->second;
    return lists_[contents(origin)] =
               origin.in_shape ? draft(kShape, std::array{origin.value})
                               : draft(kReshape, std::array{origin.value, constant(Tensor::of_ints(Shape{1}))});
  }

  ValueId select(Origin origin, const Shape& places) {
    const bool is_run = std::ranges::adjacent_find(places, [](auto a, auto b) { return b != a + 1; }) == places.end();
    if (is_run && places.size() == contents(origin).size()) return whole(origin);
    if (is_run && origin.in_shape && model_.opset(graph_) >= kShapeTakesRange) {
      return draft(kShape, std::array{origin.value}, {{kStart, places.front()}, {kEnd, places.back() + 1}});
    }
    return draft(kGather, std::array{whole(origin), constant(Tensor::of_ints(places))});
  }

  ValueId scalar(Dim dim) {
    const Origin origin = origins_.at(dim);
    if (!origin.in_shape && facts(origin.value).shape->empty()) return origin.value;
    if (const auto made = scalars_.find(dim); made != scalars_.end()) return made->second;
    const Tensor place = Tensor::of_ints(*positions(origin, {&dim, 1})).reshaped({});
    return scalars_[dim] = draft(kGather, std::array{whole(origin), constant(place)});
  }

  /// A selection from one origin if there is one, or else a Concat of such selections and of constants.
  ValueId list(const Dims& dims) {
    const auto symbol = std::ranges::find_if_not(dims, &Dim::is_number);
    if (symbol == dims.end()) {
      Shape numbers;
      std::ranges::transform(dims, std::back_inserter(numbers), &Dim::number);
      return constant(Tensor::of_ints(numbers));
    }
    if (const auto made = lists_.find(dims); made != lists_.end()) return made->second;
    const Origin origin = origins_.at(*symbol);
    if (const std::optional<Shape> places = positions(origin, dims)) return lists_[dims] = select(origin, *places);

    const auto origin_of = [&](Dim dim) { return dim.is_number() ? Origin() : origins_.at(dim); };
    std::vector<ValueId> parts;
    for (auto first = dims.begin(); first != dims.end();) {
      const auto last = std::find_if(first, dims.end(), [&](Dim dim) { return origin_of(dim) != origin_of(*first); });
      parts.push_back(list({first, last}));
      first = last;
    }
    return lists_[dims] = draft(kConcat, parts, {{kAxis, std::int64_t{0}}});
  }

  std::size_t commit() {
    for (const ValueId value : constants_) model_.attach_initializer(value);
    for (const auto& [node, position] : drafts_) {
      model_.attach(node, position);
      model_.set_label(
          node, {.name = model_.name(model_.output(node)), .source = model_.label(position).source, .inherited = true});
    }
    for (const auto& [value, replacement] : replacements_) context_.replace(value, replacement);
    for (const auto& [value, replacement] : replacements_) model_.erase_unused(value);
    return replacements_.size();
  }

  Context& context_;
  Model& model_;
  GraphId graph_;
  boost::unordered_flat_map<Dim, Origin, DimsHash> origins_;
  boost::unordered_flat_set<NodeId, std::hash<NodeId>> derived_;
  boost::unordered_flat_set<ValueId, std::hash<ValueId>> needed_;

  NodeId position_;  // The node whose output is being planned.
  boost::unordered_flat_map<Dims, ValueId, DimsHash> lists_;
  boost::unordered_flat_map<Dim, ValueId, DimsHash> scalars_;
  std::vector<std::pair<NodeId, NodeId>> drafts_;  // Each, and the node that it goes before.
  std::vector<ValueId> constants_;
  std::vector<std::pair<ValueId, ValueId>> replacements_;
};

}  // namespace

std::size_t rebuild_shapes(Context& context) {
  std::size_t count = 0;
  for (const GraphId graph : context.model.graphs()) {
    const std::int64_t opset = context.model.opset(graph);
    if (opset >= kOldestOpset && opset <= onnx::newest_opset()) count += Rebuilder(context, graph).run();
  }
  return count;
}

}  // namespace regraft::passes
