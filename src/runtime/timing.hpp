#pragma once

#include <functional>
#include <string>

#include "regraft/compare.hpp"
#include "runtime/session.hpp"

namespace regraft::runtime {

/// Asks the two for their costs in turn. Who goes first alternates too, so that drift and caches favour neither.
Timing take_turns(const std::function<double()>& first, const std::function<double()>& second,
                  const TimingOptions& options);

/// The seconds of the quickest of several inferences. Other processes only ever add time, and on a busy machine they
/// add it to most inferences, which a median would show.
double time_turn(Session& session, const Feed& feed);

/// "3.1 ms".
std::string format_seconds(double seconds);

}  // namespace regraft::runtime
