// Any bytes are either refused with an Error, or give a sound model that is written as bytes that read back alike.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>

#include "regraft/error.hpp"
#include "regraft/invariants.hpp"
#include "regraft/io.hpp"

namespace {

void require(bool holds, const std::string& fault) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", fault.c_str());
  std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regraft;
  std::optional<Model> model;
  try {
    model = model_from_bytes(std::string(data, data + size));
  } catch (const Error&) {
    return 0;
  }
  const std::optional<std::string> fault = find_fault(*model);
  require(!fault, fault.value_or(""));
  const std::string written = model_to_bytes(*model);
  const Model again = model_from_bytes(written);
  require(again.node_count() == model->node_count(), "the written model has other nodes");
  require(again.constant_bytes() == model->constant_bytes(), "the written model has other tensors");
  require(model_to_bytes(again) == written, "a second pass changes the bytes");
  return 0;
}
