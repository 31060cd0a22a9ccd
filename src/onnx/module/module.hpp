#pragma once

#include <string>
#include <string_view>

#include "onnx/libonnx.hpp"

// The module's side of the calls in libonnx.hpp.
namespace regraft::onnx::module {

Outcome parse_text(const std::string& text);
Outcome print_text(std::string_view model);
Outcome infer(const InferenceRequest& request);
Outcome check(std::string_view model);

inline constexpr const char* kUnreadable =
    "protobuf cannot read the model: it is damaged, too large or nested too deep";

}  // namespace regraft::onnx::module
