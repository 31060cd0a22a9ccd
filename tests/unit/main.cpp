#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include "checkout.hpp"

std::string regraft::testing::checkout_path(std::string_view relative) {
  return std::string(REGRAFT_SOURCE_DIR "/").append(relative);
}
