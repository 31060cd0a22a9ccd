#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/library.hpp"
#include "verify/choices.hpp"
#include "verify/hints.hpp"
#include "verify/instance.hpp"

namespace regraft::verify {

/// The model of a `test` block.
struct Example {
  const program::Test* test = nullptr;
  Instance instance;
};

/// Every test model of the library that can be fed. Throws Error for one that cannot be read.
std::vector<Example> read_examples(const engine::Library& library);

/// A model on which the rule fired, and what became of it.
struct Firing {
  Instance before;
  Model after;
  std::string error;  ///< If the engine stopped with one instead.
};

/// A model that is invalid, or on which the rule did not fire.
struct Miss {
  std::size_t matched = 0;  ///< How many nodes fitted.
  std::string place;        ///< Equal for two misses if the same part of the rule failed.
  std::string why;
};

/// One rule, and the ways to make models for it.
class Subject {
 public:
  Subject(const engine::Library& library, const engine::RuleRef& rule, std::span<const Example> examples, bool upgrade);

  /// Origin 0 is the pattern, and the others are the test models on which the rule fires, or nearly.
  std::size_t origin_count() const { return examples_.size() + 1; }
  /// Makes a model, and applies the rule once.
  std::variant<Miss, Firing> attempt(std::size_t origin, Choices& choices) const;

  const program::Rule& rule() const { return *library_.rules().front().rule; }
  const Hints& hints() const { return hints_; }

 private:
  std::variant<Miss, Firing> fire(Instance instance) const;
  std::variant<Miss, Firing> convert(Instance instance, Choices& choices) const;

  engine::Library library_;
  Hints hints_;
  bool upgrade_;
  std::vector<const Instance*> examples_;
};

}  // namespace regraft::verify
