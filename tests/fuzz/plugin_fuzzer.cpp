// Any bytes are refused or loaded, and what loads can be saved again. Seed it with plugins: the header of each input is
// replaced by one with the right checksum.

#include <cstdint>
#include <cstdlib>
#include <optional>

#include "program/plugin.hpp"
#include "regraft/error.hpp"

namespace {

using namespace regraft::program;

std::optional<Program> try_decode(std::string_view bytes) {
  try {
    return decode_plugin(bytes, "fuzz.rgp");
  } catch (const regraft::Error&) {
    return std::nullopt;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto program =
      try_decode(size < kPluginHeaderSize ? std::string(bytes) : seal_plugin(bytes.substr(kPluginHeaderSize)));
  if (!program) return 0;
  const std::string saved = encode_plugin(*program);
  if (encode_plugin(decode_plugin(saved, "saved.rgp")) != saved) std::abort();
  return 0;
}
