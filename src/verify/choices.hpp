#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <vector>

#include "verify/data.hpp"

// Everything that a generator decides goes through Choices, which records it. A changed recording gives a similar
// model, and one with more zeros a simpler model, so neither mutating nor shrinking needs to know what a choice means.
namespace regraft::verify {

struct Choice {
  /// Choices are numbered within a topic, such as one part of the pattern. In a flat sequence, one choice more would
  /// shift all the later ones.
  std::uint32_t topic = 0, ordinal = 0;
  std::uint32_t value = 0, limit = 1;
};

using Tape = std::vector<Choice>;  ///< By topic and ordinal.

class Choices {
 public:
  /// What `given` lacks is drawn from `random`, or without that is 0.
  Choices(const Tape& given, Random* random) : given_(given), random_(random) {}

  /// Makes a topic the current one for as long as it lives.
  class Topic {
   public:
    Topic(Choices& choices, std::uint32_t topic);
    Topic(const Topic&) = delete;
    Topic& operator=(const Topic&) = delete;
    ~Topic() { choices_.topic_ = outer_; }

   private:
    Choices& choices_;
    std::uint32_t outer_;
  };

  std::size_t below(std::size_t limit);
  /// A position among the weights, which say how often each is drawn.
  std::size_t weighted(std::initializer_list<int> weights);
  bool chance(int percent) { return weighted({100 - percent, percent}) == 1; }
  std::int64_t between(std::int64_t least, std::int64_t most) { return least + below(most - least + 1); }
  template <class Range>
  auto among(const Range& options) {
    return *std::next(std::begin(options), below(std::size(options)));
  }
  template <class T>
  T among(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }
  std::uint64_t seed() { return below(1U << 30); }

  Tape recording() const;

 private:
  std::size_t choose(std::size_t limit, std::size_t drawn);

  const Tape& given_;
  Random* random_;
  Tape recorded_;
  std::vector<std::uint32_t> counts_;  // By topic.
  std::uint32_t topic_ = 0;
};

/// The tape with a few choices changed, or now and then many forgotten.
Tape mutated(Tape tape, Random& random);
/// Whether `a` is a simpler recording than `b`. No endless sequence gets simpler.
bool is_simpler(const Tape& a, const Tape& b);

}  // namespace regraft::verify
