#include "verify/counterexample.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "regraft/io.hpp"

namespace regraft::verify {
namespace {

Model with_defaults(Model model, const runtime::Feed& feed) {
  for (const Port& port : model.graph(kMain).inputs) {
    const auto fed = std::ranges::find(feed, model.name(port.value), &runtime::Feed::value_type::first);
    if (fed == feed.end()) continue;
    model.set_initializer(port.value, fed->second);
    model.attach_initializer(port.value);
  }
  return model;
}

std::string as_text(const Model& model) {
  try {
    return model_to_text(model);
  } catch (const Error& error) {
    return fmt::format("{}\n", error.what());
  }
}

}  // namespace

Counterexample make_counterexample(const Firing& firing, const Judgement& judgement) {
  const Model& model = firing.before.model;
  // After a crash there is no record of the inputs.
  const runtime::Feed feed = judgement.feed.empty() ? make_feeds(firing.before, {}).front() : judgement.feed;
  std::string text = fmt::format("# Before\n{}# After\n{}", as_text(model), as_text(firing.after));
  if (!feed.empty()) text += "# Inputs\n";
  for (const auto& [name, tensor] : feed) text += fmt::format("{} = {}\n", name, show(tensor));
  if (!judgement.before.empty()) text += "# Results\n";
  for (std::size_t i = 0; i < judgement.before.size(); ++i) {
    const std::string_view name = model.name(model.graph(kMain).outputs[i].value);
    text += fmt::format("{} before = {}\n", name, show(judgement.before[i]));
    if (i < judgement.after.size()) text += fmt::format("{} after  = {}\n", name, show(judgement.after[i]));
  }
  return {with_defaults(model, feed), with_defaults(firing.after, feed), std::move(text)};
}

}  // namespace regraft::verify
