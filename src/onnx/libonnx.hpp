#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What needs libonnx and protobuf lives in module/, a shared library of its own that is opened on first use, because
// linking those two takes longer than a whole run on a small model. Only encoded messages pass between the two sides.
namespace regraft::onnx {

struct Outcome {
  std::string bytes;
  std::string error;       ///< Empty on success.
  std::size_t offset = 0;  ///< Where in a text the error is.
};

struct InferenceRequest {
  struct Input {
    std::string type;   ///< A TypeProto, or empty if the input is left out.
    std::string value;  ///< A TensorProto, or empty.
  };
  std::string node;  ///< A NodeProto.
  int since = 0;     ///< The version of its operator.
  std::vector<Input> inputs;
};

/// None of these throws for bad input, and all are thread-safe.
struct Libonnx {
  Outcome (*parse_text)(const std::string& text);
  /// Refuses a model that the text would not give back.
  Outcome (*print_text)(std::string_view model);
  /// Each field of the result is the TypeProto of one output.
  Outcome (*infer)(const InferenceRequest& request);
  Outcome (*check)(std::string_view model);
};

/// Throws Error if the module cannot be opened.
const Libonnx& libonnx();

}  // namespace regraft::onnx
