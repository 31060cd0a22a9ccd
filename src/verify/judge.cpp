#include "verify/judge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "analysis/analysis.hpp"
#include "analysis/evaluate.hpp"
#include "onnx/infer.hpp"
#include "onnx/schema.hpp"
#include "regraft/error.hpp"
#include "verify/data.hpp"
#include "verify/hazards.hpp"
#include "verify/rounding.hpp"

namespace regraft::verify {
namespace {

using Kind = Judgement::Kind;

/// How many times the measured spread a difference may be, and still be put down to rounding.
constexpr double kSpreadFactor = 4;

/// A relative difference that needs no explanation. A pattern's `~` alone allows 1e-5 for each constant.
double tolerance(DType dtype) { return dtype == DType::Float16 ? 0x1p-9 : dtype == DType::BFloat16 ? 0x1p-6 : 1e-4; }

/// The model with each value that a node passes to another as a further output. That shows where a number overflowed,
/// and keeps ONNX Runtime from merging Casts, which it does, and wrongly, even with its optimisations off.
Model exposed(const Model& model) {
  Model copy = model;
  analysis::Analysis analysis(model);
  for (const NodeId node : model.nodes(kMain)) {
    for (const ValueId value : model.outputs(node)) {
      if (!value || model.is_output(value) || !model.is_read(value)) continue;
      if (analysis.facts(value).dtype != DType::Unknown) copy.add_output(kMain, value);
    }
  }
  return copy;
}

Trace trace_of(const Model& model, const runtime::Feed& feed, std::span<const Tensor> outputs) {
  Trace trace(feed.begin(), feed.end());
  const Graph& graph = model.graph(kMain);
  for (std::size_t i = 0; i < outputs.size(); ++i) trace[model.name(graph.outputs[i].value)] = outputs[i];
  for (const ValueId value : graph.initializers) {
    if (model.is_live(value) && model.initializer(value) != nullptr)
      trace.emplace(model.name(value), *model.initializer(value));
  }
  return trace;
}

bool is_positive(Op op) { return op.name() == "Softmax" || op.name() == "Exp" || op.name() == "Sigmoid"; }

bool has_overflow(const Model& model, const Trace& trace) {
  const auto tensor_of = [&](ValueId value) {
    const auto found = value ? trace.find(model.name(value)) : trace.end();
    return found != trace.end() ? found->second : Tensor();
  };
  return std::ranges::any_of(model.nodes(kMain), [&](NodeId node) {
    std::vector<Tensor> inputs;
    std::ranges::transform(model.inputs(node), std::back_inserter(inputs), tensor_of);
    const Tensor output = tensor_of(model.output(node));
    // The logarithm of a number that was too small to hold is an overflow, and no pole.
    const NodeId maker = model.op(node).name() == "Log" ? model.producer(model.input(node, 0)) : NodeId();
    if (maker && is_positive(model.op(maker)) && output && !analysis::is_finite(output)) return true;
    return output && overflows(model.op(node), inputs, output);
  });
}

/// ONNX Runtime runs some models that the standard forbids, and a rule owes those nothing.
std::optional<std::string> find_invalidity(Model model, const runtime::Feed& feed, std::span<const Tensor> outputs) {
  const Graph& graph = model.graph(kMain);
  for (const Port& port : graph.inputs) {
    const auto fed = std::ranges::find(feed, model.name(port.value), &runtime::Feed::value_type::first);
    if (fed != feed.end()) model.declare_type(port.value, fixed_type(fed->second.dtype(), fed->second.shape()));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    model.declare_type(graph.outputs[i].value, fixed_type(outputs[i].dtype(), outputs[i].shape()));
  }
  const std::optional<std::string> objection = onnx::check_model(model);
  return objection ? objection : find_hazard(model);
}

bool draws_random_numbers(const Model& model) {
  analysis::Analysis analysis(model);
  return std::ranges::any_of(model.nodes(kMain), [&](NodeId node) {
    return !onnx::schema_versions(model.op(node)).empty() && analysis.may_vary(node);
  });
}

bool has_numbers(const Tensor& tensor) {
  if (tensor.size() == 0 || !is_floating(tensor.dtype()) || !is_arithmetic(tensor.dtype())) return true;
  return std::ranges::any_of(numbers_of(tensor), [](long double number) { return !std::isnan(number); });
}

bool mentions(const Error& error, std::string_view words) {
  return std::string_view(error.what()).find(words) != std::string_view::npos;
}
bool is_unknown_operator(const Error& error) { return mentions(error, "is not a registered function/op"); }
bool lacks_kernel(const Error& error) {
  return mentions(error, "Could not find an implementation") || mentions(error, "Failed to find kernel");
}

/// The positions at which two tensors of one type and shape are further apart than `allowed` times the first.
std::vector<std::int64_t> find_suspects(const Tensor& want, const Tensor& got, double allowed) {
  std::vector<std::int64_t> suspects;
  const bool floating = is_floating(want.dtype());
  for (std::int64_t i = 0, size = want.size(); i < size; ++i) {
    const double a = want.real_at(i), b = got.real_at(i);
    const bool fine = !floating                              ? want.integer_at(i) == got.integer_at(i)
                      : std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) <= allowed * std::abs(a)
                                                             : !std::isfinite(a) && !std::isfinite(b) && !(a == -b);
    if (!fine) suspects.push_back(i);
  }
  return suspects;
}

std::string show_position(const Shape& shape, std::int64_t index) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) position[axis] = index % shape[axis];
  return shape.empty() ? "" : fmt::format("[{}]", fmt::join(position, ","));
}

class Trial {
 public:
  Trial(const Instance& original, const Model& rewritten, const JudgeOptions& options)
      : instance_(original),
        options_(options),
        output_count_(original.model.graph(kMain).outputs.size()),
        before_(exposed(original.model)),
        after_(exposed(rewritten)),
        exact_(is_exact(original.model) && is_exact(rewritten)),
        random_(draws_random_numbers(rewritten)) {}

  Judgement run() {
    options_.announce(Side::Original);
    try {
      original_.emplace(before_);
    } catch (const Error& error) {
      const bool unsupported = is_unknown_operator(error) || lacks_kernel(error);
      return {unsupported ? Kind::Unsupported : Kind::OriginalFails, error.what()};
    }
    Judgement best{Kind::OriginalFails};
    for (const runtime::Feed& feed : make_feeds(instance_, options_.landmarks)) {
      Judgement one = run(feed);
      if (one.kind == Kind::Differ || one.kind == Kind::Unsupported) return one;
      const bool says_more = one.kind == Kind::Agree || (one.kind == Kind::NoNumbers && best.kind != Kind::Agree);
      if (says_more || (best.kind == Kind::OriginalFails && best.reason.empty())) best = std::move(one);
    }
    best.deviation = deviation_;
    return best;
  }

 private:
  Judgement run(const runtime::Feed& feed) {
    std::vector<Tensor> values;
    options_.announce(Side::Original);
    try {
      values = original_->run(feed);
    } catch (const Error& error) {
      return {Kind::OriginalFails, error.what()};
    }
    Judgement found{.kind = Kind::Differ, .feed = feed, .before = {values.begin(), values.begin() + output_count_}};
    options_.announce(Side::Rewritten);
    try {
      if (!rewritten_) rewritten_.emplace(after_);
      found.after = rewritten_->run(feed);
      traces_[1] = trace_of(after_, feed, found.after);
      found.after.resize(output_count_);
    } catch (const Error& error) {
      const bool is_upgraded = after_.opset(kMain) != before_.opset(kMain);  // Then the rule had no choice.
      if (is_unknown_operator(error) || (is_upgraded && lacks_kernel(error))) return {Kind::Unsupported, error.what()};
      found.reason = fmt::format("only the original runs. {}", error.what());
    }
    options_.announce(Side::Original);
    if (found.reason.empty() && found.before == found.after && std::ranges::any_of(found.before, has_numbers))
      return {};
    traces_[0] = trace_of(before_, feed, values);
    if (has_overflow(before_, traces_[0])) return {Kind::NoNumbers, "the original overflows"};
    if (found.reason.empty()) found.reason = find_fault(found);
    if (found.reason.empty()) {
      return std::ranges::any_of(found.before, has_numbers) ? Judgement()
                                                            : Judgement{Kind::NoNumbers, "the original gives NaN"};
    }
    if (const auto objection = find_invalidity(instance_.model, feed, found.before)) {
      return {Kind::OriginalFails, "the model is not valid ONNX: " + *objection};
    }
    return found;
  }

  /// Empty if the results agree.
  std::string find_fault(const Judgement& results) {
    std::vector<std::vector<double>> spreads;
    for (std::size_t output = 0; output < output_count_; ++output) {
      const Tensor &want = results.before[output], &got = results.after[output];
      const std::string_view name = before_.name(before_.graph(kMain).outputs[output].value);
      if (want.dtype() != got.dtype() || want.shape() != got.shape()) {
        return fmt::format("{} is {} before and {} after", name, show_type(want), show_type(got));
      }
      if (random_ || want == got) continue;
      if (!is_arithmetic(want.dtype())) return fmt::format("{} has other elements", name);
      const double allowed = exact_ || options_.approximate ? 0 : tolerance(want.dtype());
      for (const std::int64_t i : find_suspects(want, got, allowed)) {
        const double difference = std::abs(want.real_at(i) - got.real_at(i));
        const double error = std::isnan(difference) ? INFINITY : difference;
        if (options_.approximate) {
          if (error > deviation_.error && std::isfinite(want.real_at(i))) deviation_ = {error, want.real_at(i)};
          continue;
        }
        if (spreads.empty()) spreads = measure_spreads(results);
        if (spreads[output][i] > 0 && error <= kSpreadFactor * spreads[output][i]) continue;
        return fmt::format("{}{} is {} before and {} after", name, show_position(want.shape(), i),
                           show_element(want, i), show_element(got, i));
      }
    }
    return {};
  }

  /// The rounding of both models together.
  std::vector<std::vector<double>> measure_spreads(const Judgement& results) {
    if (probes_.empty()) {
      probes_.emplace_back(before_);
      probes_.emplace_back(after_);
    }
    std::vector<std::vector<double>> sums = probes_[0].spread(results.feed, traces_[0], results.before);
    const std::vector<std::vector<double>> more = probes_[1].spread(results.feed, traces_[1], results.after);
    for (std::size_t output = 0; output < sums.size(); ++output) {
      if (sums[output].size() != more[output].size()) continue;
      std::ranges::transform(sums[output], more[output], sums[output].begin(), std::plus());
    }
    return sums;
  }

  const Instance& instance_;
  const JudgeOptions& options_;
  const std::size_t output_count_;
  const Model before_, after_;
  const bool exact_, random_;
  std::optional<runtime::Session> original_, rewritten_;
  std::vector<RoundingProbe> probes_;
  std::array<Trace, 2> traces_;  // Of both models, on the current feed.
  Deviation deviation_;
};

}  // namespace

Judgement judge(const Instance& original, const Model& rewritten, const JudgeOptions& options) {
  return Trial(original, rewritten, options).run();
}

void warm_up() {
  Model model;
  model.import_opset(kMain, {}, 18);
  const ValueId input = model.add_input(kMain, "x", fixed_type(DType::Float, {}));
  model.add_output(kMain, model.output(model.add_node(kMain, {}, Op("Relu"), {&input, 1})));
  const runtime::Session loaded(model);
  onnx::check_model(model);
}

}  // namespace regraft::verify
