#include <algorithm>
#include <cmath>
#include <regraft/native.hpp>

REGRAFT_EXTERN(is_negligible, arguments) {
  return std::ranges::all_of(arguments[0].elements<float>(), [](float weight) { return std::abs(weight) < 1e-8F; });
}
