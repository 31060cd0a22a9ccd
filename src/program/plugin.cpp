#include "program/plugin.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#include "graph/spelling.hpp"
#include "program/plugin_fields.hpp"
#include "program/validate.hpp"
#include "support/fail.hpp"
#include "support/wire.hpp"

namespace regraft::program {
namespace {

constexpr std::string_view kMagic = "\x89RGP\r\n\x1A\n";
constexpr std::uint64_t kVersion = 1;
/// A field from this number on does not change what the rules do, so a release that does not know it skips it.
constexpr std::uint32_t kFirstSkippable = 1000;

struct Header {
  char magic[kMagic.size()];
  std::uint64_t version;
  std::uint64_t checksum;  ///< Of all that follows.
};

template <class T, template <class...> class Template>
constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

template <class T>
constexpr bool kHasZero = (std::is_scalar_v<T> && !std::is_same_v<T, Builtin>) || kIs<T, Id> ||
                          std::is_same_v<T, std::string> || std::is_same_v<T, Symbol>;

/// The plugin is well-formed, but says something that this release cannot do.
struct TooNew {
  std::string what;
};

// Writing

template <class T>
void write_field(wire::Writer& writer, std::uint32_t number, const T& value);

template <class T>
void write(wire::Writer& writer, std::uint32_t number, const T& value) {
  if constexpr (std::is_same_v<T, Builtin>) {
    writer.bytes(number, builtins()[static_cast<std::size_t>(value)].name);
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    writer.integer(number, static_cast<std::int64_t>(value));
  } else if constexpr (kIs<T, Id>) {
    writer.integer(number, value.index + 1U);
  } else if constexpr (std::is_same_v<T, double>) {
    writer.real64(number, value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    writer.bytes(number, value);
  } else if constexpr (std::is_same_v<T, Symbol>) {
    writer.bytes(number, value.text());
  } else if constexpr (std::is_same_v<T, Op>) {
    writer.bytes(number, to_string(value));
  } else if constexpr (kIs<T, std::variant>) {
    writer.message(number,
                   [&] { std::visit([&](const auto& form) { write(writer, value.index() + 1, form); }, value); });
  } else {
    writer.message(number, [&] {
      [[maybe_unused]] std::uint32_t next = 0;
      std::apply([&](const auto&... members) { (write_field(writer, ++next, members), ...); }, fields(value));
    });
  }
}

/// Leaves out what is zero or empty, so that a plugin needs only the features that its rules use.
template <class T>
void write_field(wire::Writer& writer, std::uint32_t number, const T& value) {
  if constexpr (kIs<T, std::vector>) {
    for (const auto& element : value) write(writer, number, element);
  } else if constexpr (kIs<T, std::optional>) {
    if (value) write(writer, number, *value);
  } else if constexpr (kHasZero<T>) {
    if (value != T()) write(writer, number, value);
  } else {
    write(writer, number, value);
  }
}

// Reading

std::int64_t read_integer(const wire::Field& field, std::uint64_t most) {
  if (static_cast<std::uint64_t>(field.integer()) > most) wire::malformed("a number is out of range");
  return field.integer();
}

Builtin read_builtin(std::string_view name) {
  if (const auto builtin = builtin_named(name)) return *builtin;
  throw TooNew{fmt::format("the built-in {:?}", name)};
}

DType read_dtype(const wire::Field& field) {
  const auto dtype = static_cast<DType>(read_integer(field, INT32_MAX));
  if (!dtype_named(to_string(dtype))) throw TooNew{fmt::format("the element type {}", field.integer())};
  return dtype;
}

template <class T>
void read(const wire::Field& field, T& value);

template <class Variant, std::size_t... Index>
void read_variant(std::string_view message, Variant& value, std::index_sequence<Index...> /*all*/) {
  const wire::Field field = wire::take_field(message);
  if (!message.empty()) wire::malformed("a choice holds two things");
  const bool known = ((field.number == Index + 1 && (read(field, value.template emplace<Index>()), true)) || ...);
  if (!known) throw TooNew{"a kind of pattern or expression"};
}

template <class Struct>
void read_struct(std::string_view message, Struct& value) {
  while (!message.empty()) {
    const wire::Field field = wire::take_field(message);
    [[maybe_unused]] std::uint32_t next = 0;
    const bool known =
        std::apply([&](auto&... members) { return ((field.number == ++next && (read(field, members), true)) || ...); },
                   fields(value));
    if (!known && field.number < kFirstSkippable) throw TooNew{"a feature"};
  }
}

template <class T>
void read(const wire::Field& field, T& value) {
  if constexpr (std::is_same_v<T, Builtin>) {
    value = read_builtin(field.bytes());
  } else if constexpr (std::is_same_v<T, DType>) {
    value = read_dtype(field);
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(read_integer(field, UINT8_MAX));
    if (value > last(value)) throw TooNew{"an option"};
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    value = field.integer();
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(read_integer(field, std::numeric_limits<T>::max()));
  } else if constexpr (kIs<T, Id>) {
    value = T(read_integer(field, UINT32_MAX) - 1);
  } else if constexpr (std::is_same_v<T, double>) {
    value = field.real64();
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, Symbol>) {
    value = T(field.bytes());
  } else if constexpr (std::is_same_v<T, Op>) {
    value = parse_op(field.bytes());
  } else if constexpr (kIs<T, std::vector>) {
    read(field, value.emplace_back());
  } else if constexpr (kIs<T, std::optional>) {
    read(field, value.emplace());
  } else if constexpr (kIs<T, std::variant>) {
    read_variant(field.bytes(), value, std::make_index_sequence<std::variant_size_v<T>>());
  } else {
    read_struct(field.bytes(), value);
  }
}

/// An empty program whose tables will not have to grow, which would take as long as all the reading.
Program with_room_for(std::string_view body) {
  Program program;
  std::array<std::size_t, std::tuple_size_v<decltype(fields(program))>> counts{};
  for (const wire::Field& field : wire::Fields(body)) {
    if (field.number <= counts.size()) ++counts[field.number - 1];
  }
  std::size_t next = 0;
  std::apply([&](auto&... tables) { (tables.reserve(counts[next++]), ...); }, fields(program));
  return program;
}

std::uint64_t checksum(std::string_view body) { return XXH3_64bits(body.data(), body.size()); }

}  // namespace

bool is_plugin(std::string_view bytes) { return bytes.starts_with(kMagic.substr(0, 4)); }

std::string seal_plugin(std::string_view body) {
  Header header{.version = kVersion, .checksum = checksum(body)};
  kMagic.copy(header.magic, kMagic.size());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(body);
}

std::string encode_plugin(const Program& program) {
  wire::Writer writer;
  std::uint32_t next = 0;
  std::apply([&](const auto&... members) { (write_field(writer, ++next, members), ...); }, fields(program));
  return seal_plugin(writer.str());
}

Program decode_plugin(std::string_view bytes, std::string_view file) {
  static_assert(sizeof(Header) == kPluginHeaderSize);
  if (!is_plugin(bytes)) fail("{} is not a regraft plugin", file);
  if (bytes.size() < sizeof(Header)) fail("the plugin {} is truncated", file);
  if (!bytes.starts_with(kMagic)) fail("the plugin {} is damaged, as if it had been copied as text", file);
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version != kVersion) {
    fail(
        "the plugin {} has format version {}, and this regraft reads version {}; upgrade regraft, or compile the rules "
        "again",
        file, header.version, kVersion);
  }
  const std::string_view body = bytes.substr(sizeof header);
  if (header.checksum != checksum(body)) fail("the plugin {} is truncated or damaged: its checksum is wrong", file);
  try {
    Program program = with_room_for(body);
    read_struct(body, program);
    validate(program);
    return program;
  } catch (const wire::Malformed& error) {
    fail("the plugin {} is damaged: {}", file, error.what());
  } catch (const TooNew& feature) {
    fail("the plugin {} needs a newer regraft: it uses {}, which this release does not have", file, feature.what);
  }
}

}  // namespace regraft::program
