#include "engine/context.hpp"

#include <algorithm>
#include <memory>

#include "support/fail.hpp"
#include "support/overloaded.hpp"

namespace regraft::engine {
namespace {

constexpr std::size_t kFirstBlockBytes = std::size_t{16} * 1024;

}  // namespace

Context::Context(Model& model, analysis::Analysis& analysis)
    : model(model), analysis(analysis), first_block_(kFirstBlockBytes), arena_(first_block_.data(), kFirstBlockBytes) {}

void Context::begin(const Unit& rules, std::string_view name, GraphId place) {
  unit = &rules;
  subject = name;
  if (std::exchange(graph, place) != place) new_opset = model.opset(place);
  opset = new_opset;
  counted.clear();
  arena_.release();
  steps_ = 0;
}

const Context::Operator& Context::look_up_anew(Op op) {
  operators_.resize(std::max<std::size_t>(operators_.size(), op.index() + 1));
  const std::int64_t version = op.domain() ? model.opset(graph, op.domain()) : opset;
  const bool is_custom = onnx::schema_versions(op).empty();
  const bool is_final = is_custom || version != 0;  // A replacement can import a domain.
  return operators_[op.index()] = {onnx::find_schema(op, version), is_custom, onnx::is_commutative(op),
                                   is_final ? graph : GraphId(), opset};
}

void Context::give_up() const {
  fail("gave up on '{}' after {} steps at one place: it has too many ways to match, or builds too long a list", subject,
       kMostSteps);
}

void Context::discard_drafts(const Model::Mark& mark) {
  if (model.value_limit() == mark.values) return;
  model.discard_drafts(mark);
  if (model.value_limit() == mark.values) analysis.forget_drafts(mark.values);
  std::erase_if(unrounded, [&](const auto& entry) { return entry.first.index >= mark.values; });
}

std::span<Datum> Context::allocate(std::size_t count) {
  spend(std::min(count, kMostSteps + 1));
  auto* items = static_cast<Datum*>(arena_.allocate(count * sizeof(Datum), alignof(Datum)));
  std::uninitialized_default_construct_n(items, count);
  return {items, count};
}

List Context::list(std::span<const Datum> items) {
  return list(items, [](const Datum& item) { return item; });
}

std::string_view Context::keep(std::string_view text) {
  spend(text.size() / sizeof(Datum));
  char* copy = static_cast<char*>(arena_.allocate(text.size(), 1));
  std::ranges::copy(text, copy);
  return {copy, text.size()};
}

std::string_view Context::explain(std::string_view why, std::initializer_list<std::string> parts) {
  std::vector<fmt::format_context::format_arg> arguments;
  for (const std::string& part : parts) arguments.emplace_back(part);
  return keep(fmt::vformat(why, fmt::format_args(arguments.data(), static_cast<int>(arguments.size()))));
}

std::string Context::show(const Datum& datum) {
  constexpr std::size_t kMostItems = 16;
  const auto show_list = [&](List list) {
    std::string text;
    for (const Datum& item : list.items().first(std::min<std::size_t>(list.count, kMostItems))) {
      text += (text.empty() ? "" : ", ") + show(item);
    }
    return "[" + text + (list.count > kMostItems ? ", ...]" : "]");
  };
  const auto show_value = [&](ValueId value) {
    return model.name(value).empty() ? "a new " + show(facts(value)) : fmt::format("'{}'", model.name(value));
  };
  const auto show_real = [](Real real) {
    return real.single ? fmt::format("{}", static_cast<float>(real.value)) : fmt::format("{}", real.value);
  };
  return std::visit(
      Overloaded{[](Unbound) -> std::string { return "none"; }, [](None) -> std::string { return "none"; },
                 [](Unknown) -> std::string { return "unknown"; },
                 [](bool truth) -> std::string { return truth ? "true" : "false"; },
                 [&](Integer number) { return analysis.dims().to_string(number.value); }, show_real,
                 [](std::string_view text) { return fmt::format("{:?}", text); },
                 [](DType dtype) { return std::string(to_string(dtype)); }, [](Op op) { return to_string(op); },
                 show_value, show_list,
                 [&](OtherAttributes others) { return "the attributes of " + show(others.node); }},
      static_cast<const Datum::Variant&>(datum));
}

}  // namespace regraft::engine
