#pragma once

#include <cstdint>

// The field numbers of ONNX's messages, one namespace a message.
namespace regraft::onnx::proto {

namespace model {
enum : std::uint32_t { kIrVersion = 1, kGraph = 7, kOpset = 8, kTrainingInfo = 20, kFunction = 25 };
}
namespace opset {
enum : std::uint32_t { kDomain = 1, kVersion = 2 };
}
namespace graph {
enum : std::uint32_t {
  kNode = 1,
  kName = 2,
  kInitializer = 5,
  kInput = 11,
  kOutput = 12,
  kValueInfo = 13,
  kAnnotation = 14,
  kSparseInitializer = 15,
};
}
namespace function {
enum : std::uint32_t {
  kName = 1,
  kInput = 4,
  kOutput = 5,
  kAttributeName = 6,
  kNode = 7,
  kOpset = 9,
  kDomain = 10,
  kDefault = 11,
  kValueInfo = 12,
  kOverload = 13,
};
}
namespace node {
enum : std::uint32_t {
  kInput = 1,
  kOutput = 2,
  kName = 3,
  kOpType = 4,
  kAttribute = 5,
  kDoc = 6,
  kDomain = 7,
  kOverload = 8,
  kMetadata = 9,
  kDeviceConfiguration = 10,
};
}
namespace device_configuration {
enum : std::uint32_t { kSharding = 2 };
}
namespace sharding {
enum : std::uint32_t { kTensorName = 1 };
}
namespace attribute {
enum : std::uint32_t {
  kName = 1,
  kFloat = 2,
  kInt = 3,
  kString = 4,
  kTensor = 5,
  kGraph = 6,
  kFloats = 7,
  kInts = 8,
  kStrings = 9,
  kTensors = 10,
  kGraphs = 11,
  kType = 20,
  kReference = 21,
  kSparseTensor = 22,
  kSparseTensors = 23,
};
/// The values of kType. Each of these is one less than the number of the field that holds such a value.
enum class Type : std::int64_t { Undefined, Float, Int, String, Tensor, Graph, Floats, Ints, Strings, Tensors, Graphs };
}  // namespace attribute
namespace tensor {
enum : std::uint32_t {
  kDims = 1,
  kDataType = 2,
  kSegment = 3,
  kFloatData = 4,
  kInt32Data = 5,
  kStringData = 6,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUInt64Data = 11,
  kExternalData = 13,
  kDataLocation = 14,
};
inline constexpr std::int64_t kExternal = 1;  ///< A value of kDataLocation.
}  // namespace tensor
namespace sparse_tensor {
enum : std::uint32_t { kValues = 1, kIndices = 2, kDims = 3 };
}
namespace value_info {
enum : std::uint32_t { kName = 1, kType = 2 };
}
namespace type {
enum : std::uint32_t { kTensor = 1 };
}
namespace tensor_type {
enum : std::uint32_t { kElementType = 1, kShape = 2 };
}
namespace shape {
enum : std::uint32_t { kDim = 1 };
}
namespace dim {
enum : std::uint32_t { kValue = 1, kParam = 2 };
}
namespace entry {
enum : std::uint32_t { kKey = 1, kValue = 2 };
}
namespace annotation {
enum : std::uint32_t { kTensorName = 1, kParameter = 2 };
}
namespace training_info {
enum : std::uint32_t { kInitialization = 1, kAlgorithm = 2, kInitializationBinding = 3, kUpdateBinding = 4 };
}

}  // namespace regraft::onnx::proto
