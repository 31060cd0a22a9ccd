#pragma once

// All that the C++ half of a native plugin needs. It uses nothing else of regraft, and links to nothing.
//
//   REGRAFT_EXTERN(is_large, arguments) { return arguments[0].bytes().size() > 1000; }

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// The boundary. Only these C types cross it, so a plugin and regraft need not share a compiler or a C++ library.
extern "C" {

/// Grows whenever one of these structs, or its meaning, changes.
enum { REGRAFT_NATIVE_VERSION = 1 };

enum RegraftKind : std::int32_t {
  REGRAFT_NONE,
  REGRAFT_BOOL,      ///< `integer`
  REGRAFT_INTEGER,   ///< `integer`
  REGRAFT_REAL,      ///< `real`
  REGRAFT_STRING,    ///< `data`
  REGRAFT_INTEGERS,  ///< `data`, as int64s
  REGRAFT_REALS,     ///< `data`, as doubles
  REGRAFT_TENSOR,    ///< `dtype`, `shape`, and `data` laid out as ONNX's raw_data
  REGRAFT_TYPE,      ///< `dtype` and `shape` of a value whose elements are not known
  REGRAFT_ERROR,     ///< `data` is the message. Only as a result.
};

struct RegraftValue {
  RegraftKind kind;
  std::int32_t dtype;  ///< As ONNX numbers them; 0 if unknown.
  std::int64_t integer;
  double real;
  const void* data;
  std::int64_t bytes;
  const std::int64_t* shape;  ///< -1 for a dimension that is not a number.
  std::int64_t rank;          ///< -1 if unknown.
};

/// The result goes to `give`, which copies it.
using RegraftFunction = void(const RegraftValue* arguments, std::size_t count, void* receiver,
                             void (*give)(void* receiver, const RegraftValue* result));

struct RegraftExtern {
  const char* name;
  RegraftFunction* function;
};

/// What `const RegraftPlugin* regraft_plugin()`, the library's one entry point, returns.
struct RegraftPlugin {
  std::int64_t version;  ///< First in every version.
  const char* program;   ///< A portable plugin.
  std::size_t program_size;
  const RegraftExtern* externs;
  std::size_t extern_count;
};
}

namespace regraft::native {

/// ONNX's number for an element type.
template <class T>
constexpr std::int32_t dtype_of() {
  constexpr bool kSigned = std::is_signed_v<T>;
  if constexpr (std::is_same_v<T, bool>) {
    return 9;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? 1 : 11;
  } else {
    static_assert(std::is_integral_v<T>, "this is no element type; use bytes() and Value::tensor(dtype, ...)");
    return sizeof(T) == 1   ? (kSigned ? 3 : 2)
           : sizeof(T) == 2 ? (kSigned ? 5 : 4)
           : sizeof(T) == 4 ? (kSigned ? 6 : 12)
                            : (kSigned ? 7 : 13);
  }
}

/// An argument or a result. An argument's contents last until the function returns. Asking a value for what it does
/// not hold throws std::invalid_argument; any exception stops the run with its message.
class Value {
 public:
  /// `none`. As a result it means "unknown", and the rule does not fire.
  Value() = default;
  explicit Value(const RegraftValue& raw) : raw_(raw) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number) {
    if constexpr (std::is_floating_point_v<Number>) {
      raw_.kind = REGRAFT_REAL;
      raw_.real = number;
    } else {
      raw_.kind = std::is_same_v<Number, bool> ? REGRAFT_BOOL : REGRAFT_INTEGER;
      raw_.integer = number;
    }
  }
  Value(const char* text) : Value(std::string(text)) {}
  Value(std::string text) { hold(REGRAFT_STRING, std::move(text)); }
  Value(std::vector<std::int64_t> list) { hold(REGRAFT_INTEGERS, std::move(list)); }
  Value(std::vector<double> list) { hold(REGRAFT_REALS, std::move(list)); }

  /// A constant. Give `dtype` where T only carries the bits, as std::uint16_t does for float16.
  template <class T>
  static Value tensor(std::vector<T> elements, std::span<const std::int64_t> shape,
                      std::int32_t dtype = dtype_of<T>()) {
    Value value;
    value.hold(REGRAFT_TENSOR, std::move(elements));
    value.shape_ = std::make_shared<std::vector<std::int64_t>>(shape.begin(), shape.end());
    value.raw_.dtype = dtype;
    value.raw_.shape = value.shape_->data();
    value.raw_.rank = static_cast<std::int64_t>(shape.size());
    return value;
  }
  template <class T>
  static Value tensor(std::vector<T> elements, std::initializer_list<std::int64_t> shape,
                      std::int32_t dtype = dtype_of<T>()) {
    return tensor(std::move(elements), std::span(shape.begin(), shape.size()), dtype);
  }

  const RegraftValue& raw() const { return raw_; }
  bool is_none() const { return raw_.kind == REGRAFT_NONE; }
  bool is_constant() const { return raw_.kind == REGRAFT_TENSOR; }
  template <class T>
  bool holds() const {
    return is_constant() && raw_.dtype == dtype_of<T>();
  }

  bool boolean() const { return as(REGRAFT_BOOL, "true or false").integer != 0; }
  std::int64_t integer() const { return as(REGRAFT_INTEGER, "a whole number").integer; }
  double real() const {
    return raw_.kind == REGRAFT_INTEGER ? static_cast<double>(raw_.integer) : as(REGRAFT_REAL, "a number").real;
  }
  std::string_view string() const {
    return {view<char>(REGRAFT_STRING, "a string").data(), static_cast<std::size_t>(raw_.bytes)};
  }
  std::span<const std::int64_t> integers() const {
    return view<std::int64_t>(REGRAFT_INTEGERS, "a list of whole numbers");
  }
  std::vector<double> reals() const {
    if (raw_.kind == REGRAFT_INTEGERS) return {integers().begin(), integers().end()};
    const auto list = view<double>(REGRAFT_REALS, "a list of numbers");
    return {list.begin(), list.end()};
  }

  // Of any value of the graph.
  std::int32_t dtype() const { return of_graph().dtype; }
  std::int64_t rank() const { return of_graph().rank; }  ///< -1 if unknown.
  std::span<const std::int64_t> shape() const {
    if (rank() < 0) throw std::invalid_argument("the rank of an argument is not known");
    return {raw_.shape, static_cast<std::size_t>(raw_.rank)};
  }

  // Of a constant.
  std::span<const std::byte> bytes() const { return view<std::byte>(REGRAFT_TENSOR, "a constant"); }
  template <class T>
  std::span<const T> elements() const {
    if (is_constant() && !holds<T>()) throw std::invalid_argument("a constant has another element type");
    return view<T>(REGRAFT_TENSOR, "a constant");
  }

 private:
  template <class Container>
  void hold(RegraftKind kind, Container contents) {
    const auto owner = std::make_shared<Container>(std::move(contents));
    raw_.kind = kind;
    raw_.data = owner->data();
    raw_.bytes = static_cast<std::int64_t>(std::span(*owner).size_bytes());
    data_ = owner;
  }
  const RegraftValue& as(RegraftKind kind, const char* what) const {
    if (raw_.kind != kind) throw std::invalid_argument(std::string("an argument is not ") + what);
    return raw_;
  }
  const RegraftValue& of_graph() const { return is_constant() ? raw_ : as(REGRAFT_TYPE, "a value of the graph"); }
  template <class T>
  std::span<const T> view(RegraftKind kind, const char* what) const {
    return {static_cast<const T*>(as(kind, what).data), static_cast<std::size_t>(raw_.bytes) / sizeof(T)};
  }

  RegraftValue raw_{};
  std::shared_ptr<const void> data_;
  std::shared_ptr<const std::vector<std::int64_t>> shape_;
};

/// As many as the `extern` item names.
using Arguments = std::span<const Value>;

/// Runs a function for the other side of the boundary, which no exception may cross.
inline void call(Value (*function)(Arguments), const RegraftValue* arguments, std::size_t count, void* receiver,
                 void (*give)(void*, const RegraftValue*)) noexcept {
  const auto give_error = [&](std::string_view message) {
    const RegraftValue error{REGRAFT_ERROR, 0, 0, 0, message.data(), static_cast<std::int64_t>(message.size()),
                             nullptr,       0};
    give(receiver, &error);
  };
  try {
    const std::vector<Value> values(arguments, arguments + count);
    give(receiver, &function(values).raw());
  } catch (const std::exception& error) {
    give_error(error.what());
  } catch (...) {
    give_error("it threw something that is no std::exception");
  }
}

}  // namespace regraft::native

/// Defines the rules' `extern name(...)`, at global scope. The body follows, reads `arguments`, and returns a Value.
/// It must give the same result for the same arguments, and may be called from several threads at once.
// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` is a name to declare.
#define REGRAFT_EXTERN(name, arguments)                                                                \
  static ::regraft::native::Value regraft_body_##name(::regraft::native::Arguments);                   \
  extern "C" void regraft_extern_##name(const RegraftValue* values, std::size_t count, void* receiver, \
                                        void (*give)(void*, const RegraftValue*)) {                    \
    ::regraft::native::call(regraft_body_##name, values, count, receiver, give);                       \
  }                                                                                                    \
  static ::regraft::native::Value regraft_body_##name([[maybe_unused]] ::regraft::native::Arguments arguments)
// NOLINTEND(bugprone-macro-parentheses)
