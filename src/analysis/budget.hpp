#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "analysis/analysis.hpp"
#include "regraft/model.hpp"

namespace regraft::analysis {

/// The size of a constant, if that can be told without computing it. At most 2^48, so that sums cannot overflow.
std::optional<std::int64_t> predicted_bytes(const Facts& facts);

/// Keeps folding from making a model much larger: over a whole run, its constants may grow by an eighth plus 512 KiB.
class SizeBudget {
 public:
  explicit SizeBudget(const Model& model);

  /// Whether `added` bytes of new constants may be stored, given that the nodes `removed` go, and with them the
  /// constants that only they need. The values `kept` gain a reader, so they stay.
  bool allows(const Model& model, std::int64_t added, std::span<const NodeId> removed,
              std::span<const ValueId> kept = {}) const;

  /// The same with no room to grow: at least as much must go.
  static bool is_paid_for(const Model& model, std::int64_t added, std::span<const NodeId> removed,
                          std::span<const ValueId> kept);

 private:
  std::int64_t limit_;
};

}  // namespace regraft::analysis
