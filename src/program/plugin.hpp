#pragma once

#include <string>
#include <string_view>

#include "program/program.hpp"

namespace regraft::program {

/// Whether the bytes begin as a portable plugin does.
bool is_plugin(std::string_view bytes);
std::string encode_plugin(const Program& program);
/// Throws Error, naming `file`, unless the bytes are a whole plugin whose program the engine can safely run.
Program decode_plugin(std::string_view bytes, std::string_view file);

inline constexpr std::size_t kPluginHeaderSize = 24;
/// A plugin with this body after its header. It lets a test or a fuzzer get past the checksum.
std::string seal_plugin(std::string_view body);

}  // namespace regraft::program
