#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <mutex>

#include "program/native.hpp"
#include "program/plugin.hpp"
#include "regraft/native.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/overloaded.hpp"

namespace regraft::program {
namespace {

namespace fs = std::filesystem;

/// An argument as the plugin sees it, and what its pointers point into.
struct Lent {
  RegraftValue value{};
  Tensor tensor;
  Shape shape;
};

template <class Container>
RegraftValue lend_data(RegraftKind kind, const Container& contents) {
  return {.kind = kind, .data = contents.data(), .bytes = static_cast<std::int64_t>(std::span(contents).size_bytes())};
}

Lent lend(const ExternValue& argument) {
  Lent lent;
  const auto typed = [&](RegraftValue value, DType dtype, bool ranked) {
    value.dtype = static_cast<std::int32_t>(dtype);
    value.shape = lent.shape.data();
    value.rank = ranked ? std::ssize(lent.shape) : -1;
    return value;
  };
  lent.value = std::visit(
      Overloaded{[](std::monostate) { return RegraftValue{}; },
                 [](bool truth) { return RegraftValue{.kind = REGRAFT_BOOL, .integer = truth ? 1 : 0}; },
                 [](std::int64_t number) { return RegraftValue{.kind = REGRAFT_INTEGER, .integer = number}; },
                 [](double number) { return RegraftValue{.kind = REGRAFT_REAL, .real = number}; },
                 [](const std::string& text) { return lend_data(REGRAFT_STRING, text); },
                 [](const std::vector<std::int64_t>& list) { return lend_data(REGRAFT_INTEGERS, list); },
                 [](const std::vector<double>& list) { return lend_data(REGRAFT_REALS, list); },
                 [&](const Tensor& tensor) {
                   lent.shape = tensor.shape();
                   if (tensor.dtype() == DType::String) return typed({.kind = REGRAFT_TYPE}, tensor.dtype(), true);
                   lent.tensor = tensor.aligned();
                   return typed(lend_data(REGRAFT_TENSOR, lent.tensor.bytes()), tensor.dtype(), true);
                 },
                 [&](const TensorType& type) {
                   for (const Dimension& dim : type.shape.value_or(std::vector<Dimension>()))
                     lent.shape.push_back(dim.size);
                   return typed({.kind = REGRAFT_TYPE}, type.dtype, type.shape.has_value());
                 }},
      argument);
  return lent;
}

ExternValue copy(const RegraftValue& raw) {
  const native::Value value(raw);
  switch (raw.kind) {
    case REGRAFT_NONE: return {};
    case REGRAFT_BOOL: return value.boolean();
    case REGRAFT_INTEGER: return value.integer();
    case REGRAFT_REAL: return value.real();
    case REGRAFT_STRING: return std::string(value.string());
    case REGRAFT_INTEGERS: return std::vector(value.integers().begin(), value.integers().end());
    case REGRAFT_REALS: return value.reals();
    case REGRAFT_TENSOR:
      return Tensor::from_bytes(static_cast<DType>(raw.dtype), {value.shape().begin(), value.shape().end()},
                                value.bytes());
    case REGRAFT_ERROR: throw Error(std::string(static_cast<const char*>(raw.data), raw.bytes));
    default: fail("it can return a number, a string, a list or a constant, but not another value of the graph");
  }
}

ExternValue call(const RegraftExtern& function, std::span<const ExternValue> arguments) {
  std::vector<Lent> lent;
  lent.reserve(arguments.size());
  std::vector<RegraftValue> values;
  for (const ExternValue& argument : arguments) values.push_back(lent.emplace_back(lend(argument)).value);
  struct Result {
    ExternValue value;
    std::exception_ptr error;
  } result;
  function.function(values.data(), values.size(), &result, [](void* receiver, const RegraftValue* given) {
    try {
      static_cast<Result*>(receiver)->value = copy(*given);
    } catch (...) {
      static_cast<Result*>(receiver)->error = std::current_exception();
    }
  });
  try {
    if (result.error) std::rethrow_exception(result.error);
  } catch (const Error& error) {
    fail("the extern '{}' failed: {}", function.name, error.what());
  }
  return std::move(result.value);
}

/// The dynamic loader maps a library without looking at its length, and the process dies on touching what is not there.
bool is_whole(std::string_view bytes) {
  Elf64_Ehdr header{};
  if (bytes.size() < sizeof header) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return true;  // The loader says what is wrong with it.
  return header.e_shoff <= bytes.size() &&
         std::size_t{header.e_shnum} * header.e_shentsize <= bytes.size() - header.e_shoff;
}

/// The dynamic loader takes a name that it knows for the library that it has, even if the file has been rebuilt since.
/// So each new state of a file gets a new spelling of its path.
fs::path fresh_spelling(const fs::path& path, std::string_view bytes) {
  static std::mutex mutex;
  static std::map<fs::path, std::map<std::size_t, std::size_t>> states;
  const std::scoped_lock lock(mutex);
  auto& known = states[path];
  std::size_t state = known.try_emplace(std::hash<std::string_view>()(bytes), known.size()).first->second;
  fs::path spelling = path.parent_path();
  for (; state != 0; state /= 2) spelling += state % 2 == 0 ? "/." : "//.";
  return spelling / path.filename();
}

}  // namespace

bool is_native_plugin(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

NativePlugin load_native_plugin(const fs::path& path) {
  const std::string name = path.string();
  const auto file = MappedFile::open(path);
  if (!is_native_plugin(file->bytes())) fail("{} is not a shared library", name);
  if (!is_whole(file->bytes())) fail("the plugin {} is truncated", name);
  void* handle = ::dlopen(fresh_spelling(fs::absolute(path), file->bytes()).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail("cannot load the plugin {}: {}", name, ::dlerror());
  const std::shared_ptr<void> library(handle, ::dlclose);

  const auto entry = reinterpret_cast<const RegraftPlugin* (*)()>(::dlsym(handle, "regraft_plugin"));
  const RegraftPlugin* plugin = entry == nullptr ? nullptr : entry();
  if (plugin == nullptr)
    fail("{} is a shared library, but not a regraft plugin; make one with 'regraft compile'", name);
  if (plugin->version != REGRAFT_NATIVE_VERSION) {
    fail("the plugin {} has native interface version {}, and this regraft has version {}; compile it again", name,
         plugin->version, int{REGRAFT_NATIVE_VERSION});
  }
  NativePlugin loaded{decode_plugin({plugin->program, plugin->program_size}, name)};
  for (const RegraftExtern& function : std::span(plugin->externs, plugin->extern_count)) {
    loaded.externs[function.name] = [library, &function](auto arguments) { return call(function, arguments); };
  }
  for (const Function& function : loaded.program.functions) {
    if (!function.body && !loaded.externs.contains(function.name)) {
      fail("the plugin {} does not define the extern '{}'", name, function.name);
    }
  }
  return loaded;
}

}  // namespace regraft::program
