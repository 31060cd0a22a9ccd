#include "runtime/timing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/stopwatch.hpp"

namespace regraft {
namespace runtime {

double time_turn(Session& session, const Feed& feed) {
  constexpr double kShortestTurn = 0.01;
  constexpr double kLongestTurn = 0.25;
  constexpr std::size_t kEnoughLaps = 12;
  std::vector<double> laps;
  Stopwatch stopwatch;
  double total = 0;
  while (total < kShortestTurn || (laps.size() < kEnoughLaps && total < kLongestTurn)) {
    session.run(feed);
    total += laps.emplace_back(stopwatch.lap());
  }
  return std::ranges::min(laps);
}

Timing take_turns(const std::function<double()>& first, const std::function<double()>& second,
                  const TimingOptions& options) {
  Timing timing;
  for (std::int64_t turn = -options.warmup; turn < options.runs; ++turn) {
    const bool in_order = turn % 2 == 0;
    const double earlier = in_order ? first() : second();
    const double later = in_order ? second() : first();
    if (turn < 0) continue;
    timing.first.push_back(in_order ? earlier : later);
    timing.second.push_back(in_order ? later : earlier);
  }
  return timing;
}

std::string format_seconds(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.3g} s", seconds);
}

}  // namespace runtime

double Timing::speedup() const {
  std::vector<double> ratios(std::min(first.size(), second.size()));
  for (std::size_t turn = 0; turn < ratios.size(); ++turn) {
    ratios[turn] = first[turn] == second[turn] ? 1 : first[turn] / second[turn];
  }
  return median(std::move(ratios));
}

bool Timing::is_faster(double threshold) const {
  constexpr double kOnePercentOfNormal = 2.326;
  // Relative, so that a turn that was slow for both weighs no more than the others.
  std::vector<double> gains(std::min(first.size(), second.size()));
  for (std::size_t turn = 0; turn < gains.size(); ++turn) {
    const double limit = threshold * second[turn];
    gains[turn] = first[turn] == limit ? 0 : (first[turn] - limit) / (std::abs(first[turn]) + std::abs(limit));
  }
  std::ranges::sort(gains, {}, [](double gain) { return std::abs(gain); });
  double lost_ranks = 0;
  for (std::size_t rank = 1; rank <= gains.size(); ++rank) lost_ranks += gains[rank - 1] > 0 ? 0 : rank;
  const double n = gains.size();
  const double most_lost = n * (n + 1) / 4 - kOnePercentOfNormal * std::sqrt(n * (n + 1) * (2 * n + 1) / 24);
  return !gains.empty() && lost_ranks <= std::max(most_lost, 0.0);
}

}  // namespace regraft
