#pragma once

#include <functional>
#include <string_view>

#include "regraft/tensor.hpp"

namespace regraft::onnx {

/// How deep graphs may lie within one another. Protobuf's own parser stops at about a third of this.
inline constexpr int kDeepestNesting = 100;
/// Throws Error if `depth` is past the limit.
void require_shallow(int depth);

enum class Message : std::uint8_t { Model, Training, Function, Graph, Node, Attribute, SparseTensor, Tensor, Port };

/// Calls `visit` for an encoded message and for each of those kinds within it. For what is not read into a Model.
void scan(Message kind, Source message, const std::function<void(Message, Source)>& visit);

/// For a part that is copied as bytes, where a tensor would go on naming a data file that the output does not have.
void refuse_external_data(Message kind, Source message);

}  // namespace regraft::onnx
