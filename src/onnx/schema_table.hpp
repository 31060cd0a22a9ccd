#pragma once

#include <cstdint>

// The field numbers of the table that generate/schemas.cpp writes and schema.cpp reads. Doc strings lie in a second
// array, so that a run which shows none never touches their pages.
namespace regraft::onnx::table {

namespace root {
enum : std::uint32_t { kDomain = 1 };
}
namespace domain {
enum : std::uint32_t { kName = 1, kNewestOpset, kOperator };
}
namespace op {
enum : std::uint32_t { kName = 1, kVersions };  // Each field of kVersions is a `version`.
}
namespace version {
enum : std::uint32_t {
  kSince = 1,
  kDeprecated,
  kInput,
  kOutput,
  kMinInputs,
  kMaxInputs,
  kMinOutputs,
  kMaxOutputs,
  kAttribute,
  kDoc
};
}
namespace formal {
enum : std::uint32_t { kName = 1, kArity, kDTypes, kTypeVariable };
}
namespace attribute {
enum : std::uint32_t { kName = 1, kType, kRequired, kDefault, kDoc };  // kType and kDefault are ONNX's own.
}
namespace doc {
enum : std::uint32_t { kOffset = 1, kLength };
}

}  // namespace regraft::onnx::table
