#include "onnx/sort.hpp"

#include <algorithm>

namespace regraft::onnx {

std::vector<std::uint32_t> sort_stably(std::size_t count,
                                       const std::function<std::vector<std::uint32_t>(std::uint32_t)>& needs,
                                       const std::function<void(std::uint32_t)>& refuse) {
  enum class State : std::uint8_t { Unseen, Open, Placed };
  struct Step {
    std::uint32_t item;
    bool closes = false;
  };
  std::vector<State> states(count);
  std::vector<std::uint32_t> order;
  std::vector<Step> pending;
  for (std::uint32_t root = 0; root < count; ++root) {
    for (pending.push_back({root}); !pending.empty();) {
      const Step step = pending.back();
      pending.pop_back();
      State& state = states[step.item];
      if (step.closes) {
        state = State::Placed;
        order.push_back(step.item);
      } else if (state == State::Open) {
        refuse(step.item);
      } else if (state == State::Unseen) {
        state = State::Open;
        pending.push_back({step.item, true});
        std::vector<std::uint32_t> needed = needs(step.item);
        std::ranges::sort(needed, std::greater());
        for (const std::uint32_t item : needed) pending.push_back({item});
      }
    }
  }
  return order;
}

}  // namespace regraft::onnx
