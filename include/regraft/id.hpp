#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace regraft {

/// An index into one table. A default id refers to nothing, and is false.
template <class Tag>
struct Id {
  static constexpr std::uint32_t kNone = UINT32_MAX;
  std::uint32_t index = kNone;

  constexpr Id() = default;
  constexpr explicit Id(std::size_t position) : index(static_cast<std::uint32_t>(position)) {}
  constexpr explicit operator bool() const { return index != kNone; }
  friend constexpr auto operator<=>(Id, Id) = default;
};

using NodeId = Id<struct NodeTag>;
using ValueId = Id<struct ValueTag>;  ///< As a node's input or output, no value means "left out".
using GraphId = Id<struct GraphTag>;

}  // namespace regraft

template <class Tag>
struct std::hash<regraft::Id<Tag>> {
  std::size_t operator()(regraft::Id<Tag> id) const noexcept { return id.index; }
};
