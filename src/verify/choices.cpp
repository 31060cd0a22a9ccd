#include "verify/choices.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace regraft::verify {
namespace {

std::pair<std::uint32_t, std::uint32_t> key_of(const Choice& choice) { return {choice.topic, choice.ordinal}; }

std::pair<std::size_t, std::uint64_t> complexity(const Tape& tape) {
  std::pair<std::size_t, std::uint64_t> total;
  for (const Choice& choice : tape) total = {total.first + (choice.value != 0 ? 1 : 0), total.second + choice.value};
  return total;
}

}  // namespace

Choices::Topic::Topic(Choices& choices, std::uint32_t topic)
    : choices_(choices), outer_(std::exchange(choices.topic_, topic)) {}

std::size_t Choices::choose(std::size_t limit, std::size_t drawn) {
  if (limit <= 1) return 0;
  if (topic_ >= counts_.size()) counts_.resize(topic_ + 1);
  Choice choice{topic_, counts_[topic_]++, static_cast<std::uint32_t>(drawn), static_cast<std::uint32_t>(limit)};
  const auto found = std::ranges::lower_bound(given_, key_of(choice), {}, key_of);
  if (found != given_.end() && key_of(*found) == key_of(choice)) {
    // Another limit means that this is another question, and the old answer would only bias it.
    const bool is_same_question = found->limit == limit;
    if (is_same_question || (random_ == nullptr && found->value < limit)) choice.value = found->value;
  }
  recorded_.push_back(choice);
  return choice.value;
}

std::size_t Choices::below(std::size_t limit) {
  return choose(limit, random_ != nullptr && limit > 1 ? (*random_)() % limit : 0);
}

std::size_t Choices::weighted(std::initializer_list<int> weights) {
  std::size_t drawn = 0;
  if (random_ != nullptr) {
    int left = static_cast<int>((*random_)() % std::reduce(weights.begin(), weights.end()));
    while ((left -= weights.begin()[drawn]) >= 0) ++drawn;
  }
  return choose(weights.size(), drawn);
}

Tape Choices::recording() const {
  Tape tape = recorded_;
  std::ranges::sort(tape, {}, key_of);
  return tape;
}

Tape mutated(Tape tape, Random& random) {
  if (tape.empty()) return tape;
  switch (random() % 8) {
    case 0: std::erase_if(tape, [&](const Choice&) { return random() % 4 == 0; }); break;
    case 1: {
      const std::uint32_t topic = tape[random() % tape.size()].topic;
      std::erase_if(tape, [&](const Choice& choice) { return choice.topic == topic; });
      break;
    }
    default:
      do {
        Choice& choice = tape[random() % tape.size()];
        choice.value = (choice.value + 1 + random() % (choice.limit - 1)) % choice.limit;
      } while (random() % 2 == 0);
  }
  return tape;
}

bool is_simpler(const Tape& a, const Tape& b) { return complexity(a) < complexity(b); }

}  // namespace regraft::verify
