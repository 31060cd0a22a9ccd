#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace regraft::onnx {

/// The items 0 to `count` - 1 in their own order, except that each comes after those that it `needs`. If they need
/// each other in a ring, calls `refuse`, which throws, with an item of that ring.
std::vector<std::uint32_t> sort_stably(std::size_t count,
                                       const std::function<std::vector<std::uint32_t>(std::uint32_t)>& needs,
                                       const std::function<void(std::uint32_t)>& refuse);

}  // namespace regraft::onnx
