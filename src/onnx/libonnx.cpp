#include "onnx/libonnx.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "support/fail.hpp"

namespace regraft::onnx {
namespace {

const char* library_of(const void* address) {
  Dl_info info{};
  return ::dladdr(address, &info) != 0 ? info.dli_fname : nullptr;
}

/// The tables of protobuf's parser are "unique" symbols, which the system shares between all libraries of a process,
/// local or not. With those of another version it crashes.
void require_own_protobuf(void* module) {
  const char* const ours = library_of(::dlsym(module, "_ZN6google8protobuf23ShutdownProtobufLibraryEv"));
  const char* const used = library_of(
      ::dlsym(module,
              "_ZZN6google8protobuf8internal8TcParser9MiniParseILb0EEEPKcPNS0_11MessageLiteES5_PNS1_12ParseContextENS1_"
              "11TcFieldDataEPKNS1_16TcParseTableBaseEmE15kMiniParseTable"));
  if (ours == nullptr || used == nullptr || used == ours) return;
  fail("cannot use {}: this process has loaded {}, and the two cannot work side by side", ours, used);
}

const Libonnx* open_module() {
  static const char anchor = 0;
  const std::filesystem::path path = std::filesystem::path(library_of(&anchor)).replace_filename("libregraft_onnx.so");
  // Local, so that it cannot be confused with another copy of ONNX in the process, such as Python's.
  void* const module = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* const table = module != nullptr ? ::dlsym(module, "regraft_libonnx") : nullptr;
  if (table == nullptr) fail("regraft is not completely installed: {}", ::dlerror());
  require_own_protobuf(module);
  return static_cast<const Libonnx*>(table);
}

}  // namespace

const Libonnx& libonnx() {
  static const Libonnx* const table = open_module();
  return *table;
}

}  // namespace regraft::onnx
