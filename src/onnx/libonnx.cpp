#include "onnx/libonnx.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "support/fail.hpp"

namespace regraft::onnx {
namespace {

const Libonnx* open_module() {
  static const char anchor = 0;
  Dl_info self{};
  ::dladdr(&anchor, &self);
  const std::filesystem::path path = std::filesystem::path(self.dli_fname).replace_filename("libregraft_onnx.so");
  // Local, so that it cannot be confused with another copy of ONNX in the process, such as Python's.
  void* const module = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* const table = module != nullptr ? ::dlsym(module, "regraft_libonnx") : nullptr;
  if (table == nullptr) fail("regraft is not completely installed: {}", ::dlerror());
  return static_cast<const Libonnx*>(table);
}

}  // namespace

const Libonnx& libonnx() {
  static const Libonnx* const table = open_module();
  return *table;
}

}  // namespace regraft::onnx
