#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "runtime/session.hpp"
#include "verify/instance.hpp"

// Whether a rewritten model gives the results of the original in ONNX Runtime. docs/verify.md states the policy.
namespace regraft::verify {

/// The element that an approximate rule moved furthest.
struct Deviation {
  double error = 0;
  double original = 0;
};

struct Judgement {
  enum class Kind : std::uint8_t {
    Agree,
    Differ,         ///< Also if only the original runs.
    OriginalFails,  ///< It is invalid, or runs on none of the inputs.
    Unsupported,    ///< ONNX Runtime has no kernel for the original, or does not know a custom operator.
    NoNumbers,      ///< On every input the original overflowed or gave nothing but NaN.
  };
  Kind kind = Kind::Agree;
  std::string reason;
  runtime::Feed feed;                 ///< For Differ: the inputs that show it,
  std::vector<Tensor> before, after;  ///< and the results, as far as there are any.
  Deviation deviation;
};

enum class Side : std::uint8_t { Original, Rewritten };

struct JudgeOptions {
  bool approximate = false;  ///< Differences between numbers are measured, and are no fault.
  std::span<const double> landmarks;
  /// Hears which model is about to be loaded or run, so that a crash can be laid at its door.
  std::function<void(Side)> announce = [](Side) {};
};

Judgement judge(const Instance& original, const Model& rewritten, const JudgeOptions& options);

/// Loads what `judge` needs, so that child processes do not each do it again.
void warm_up();

}  // namespace regraft::verify
