#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "regraft/error.hpp"

// Protocol Buffers' wire format, read in place and written without a copy of large payloads.
namespace regraft::wire {

static_assert(std::endian::native == std::endian::little);

/// The bytes are not a well-formed message. `what()` is a clause, such as "it ends in the middle of a field".
class Malformed : public Error {
 public:
  using Error::Error;
};

[[noreturn, gnu::cold]] inline void malformed(const char* clause) { throw Malformed(clause); }

enum class Kind : std::uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

/// Takes `size` bytes off the front of `rest`.
[[gnu::always_inline]] inline std::string_view take_bytes(std::string_view& rest, std::uint64_t size) {
  if (size > rest.size()) malformed("it ends in the middle of a field");
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

[[gnu::always_inline]] inline std::uint64_t take_varint(std::string_view& rest) {
  if (!rest.empty() && static_cast<std::uint8_t>(rest.front()) < 0x80) return take_bytes(rest, 1).front();
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take_bytes(rest, 1)[0]);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
  malformed("a number is longer than ten bytes");
}

/// One field of a message. Asking for a kind of value that it does not hold throws Malformed.
struct Field {
  std::uint32_t number = 0;
  Kind kind = Kind::Varint;
  std::uint64_t varint = 0;
  std::string_view payload;  ///< Of every kind but Varint.
  std::string_view whole;    ///< With its tag, for Writer::raw.

  std::int64_t integer() const { return static_cast<std::int64_t>(as(Kind::Varint).varint); }
  std::string_view bytes() const { return as(Kind::Bytes).payload; }  ///< A string or a nested message.
  float real32() const { return load<float>(as(Kind::Fixed32).payload); }
  double real64() const { return load<double>(as(Kind::Fixed64).payload); }

  /// The elements of a repeated field of floats or doubles, packed or not, as they lie in memory.
  template <class Real>
  std::string_view reals() const {
    if (kind != Kind::Bytes) return as(sizeof(Real) == 4 ? Kind::Fixed32 : Kind::Fixed64).payload;
    if (payload.size() % sizeof(Real) != 0) malformed("a list of numbers ends in the middle of one");
    return payload;
  }
  /// Calls `visit` with each element of a repeated integer field, packed or not.
  template <class Visitor>
  void each_integer(Visitor visit) const {
    if (kind != Kind::Bytes) return visit(integer());
    for (std::string_view rest = payload; !rest.empty();) visit(static_cast<std::int64_t>(take_varint(rest)));
  }
  void append_to(std::vector<std::int64_t>& list) const {
    each_integer([&](std::int64_t element) { list.push_back(element); });
  }
  void append_to(std::vector<float>& list) const {
    const std::string_view elements = reals<float>();
    for (std::size_t at = 0; at < elements.size(); at += sizeof(float))
      list.push_back(load<float>(elements.substr(at)));
  }

 private:
  const Field& as(Kind wanted) const {
    if (kind != wanted) malformed("a field holds the wrong kind of value");
    return *this;
  }
  template <class Real>
  static Real load(std::string_view from) {
    Real real = 0;
    std::memcpy(&real, &from.front(), sizeof real);
    return real;
  }
};

/// Takes one field off the front of `rest`.
[[gnu::always_inline]] inline Field take_field(std::string_view& rest) {
  const std::string_view start = rest;
  const std::uint64_t tag = take_varint(rest);
  if (tag < 8 || tag > UINT32_MAX) malformed("a field has an impossible number");
  Field field{.number = static_cast<std::uint32_t>(tag >> 3), .kind = static_cast<Kind>(tag & 7)};
  switch (field.kind) {
    case Kind::Varint: field.varint = take_varint(rest); break;
    case Kind::Bytes: field.payload = take_bytes(rest, take_varint(rest)); break;
    case Kind::Fixed32: field.payload = take_bytes(rest, 4); break;
    case Kind::Fixed64: field.payload = take_bytes(rest, 8); break;
    default: malformed("a field is of an unknown kind");
  }
  field.whole = {start.data(), start.size() - rest.size()};
  return field;
}

/// The fields of a message in their order: `for (const Field& field : Fields(bytes))`. Throws Malformed on the way.
class Fields {
 public:
  class iterator {
   public:
    // Inlined, so that a field stays in registers.
    [[gnu::always_inline]] explicit iterator(std::string_view message) : rest_(message) { ++*this; }
    const Field& operator*() const { return field_; }
    [[gnu::always_inline]] iterator& operator++() {
      field_ = rest_.empty() ? Field() : take_field(rest_);
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return field_.number == 0; }

   private:
    std::string_view rest_;
    Field field_;
  };

  explicit Fields(std::string_view message) : message_(message) {}
  [[gnu::always_inline]] iterator begin() const { return iterator(message_); }
  static std::default_sentinel_t end() { return {}; }

 private:
  std::string_view message_;
};

/// The last string or message of that number, or empty.
inline std::string_view find_bytes(std::string_view message, std::uint32_t number) {
  std::string_view found;
  for (const Field& field : Fields(message)) {
    if (field.number == number) found = field.bytes();
  }
  return found;
}

/// The last integer of that number, or 0.
inline std::int64_t find_integer(std::string_view message, std::uint32_t number) {
  std::int64_t found = 0;
  for (const Field& field : Fields(message)) {
    if (field.number == number) found = field.integer();
  }
  return found;
}

/// Builds a message, one field a call.
class Writer {
 public:
  void integer(std::uint32_t number, std::int64_t value) {
    tag(number, Kind::Varint);
    varint(value);
  }
  void real32(std::uint32_t number, float value) { fixed(number, Kind::Fixed32, value); }
  void real64(std::uint32_t number, double value) { fixed(number, Kind::Fixed64, value); }
  void bytes(std::uint32_t number, std::string_view value) {
    header(number, value.size());
    raw(value);
  }
  /// A nested message, or a packed list, whose contents `write()` gives to this writer.
  template <class Body>
  void message(std::uint32_t number, Body write) {
    header(number, 0);
    const std::size_t position = buffer_.size() - 1;
    const std::size_t start = size();
    const std::size_t first_loan = loans_.size();
    write();
    set_length(position, size() - start, first_loan);
  }

  void varint(std::uint64_t value) { append_varint(buffer_, value); }
  /// Starts a field whose `length` bytes follow through `raw` or `borrow`.
  void header(std::uint32_t number, std::size_t length) {
    tag(number, Kind::Bytes);
    varint(length);
  }
  void raw(std::string_view encoded) { buffer_.append(encoded); }
  /// Like `raw`, but long runs are not copied, so they must outlive the writer.
  void borrow(std::string_view encoded) {
    constexpr std::size_t kShortestLoan = 4096;
    if (encoded.size() < kShortestLoan) return raw(encoded);
    loans_.push_back({buffer_.size(), encoded});
    borrowed_ += encoded.size();
  }

  void reserve(std::size_t bytes) { buffer_.reserve(bytes); }
  std::size_t size() const { return buffer_.size() + borrowed_; }
  /// The message as consecutive runs of bytes, which last until the next change.
  std::vector<std::string_view> pieces() const {
    std::vector<std::string_view> all;
    std::size_t done = 0;
    for (const Loan& loan : loans_) {
      all.emplace_back(buffer_.data() + done, loan.position - done);
      all.push_back(loan.bytes);
      done = loan.position;
    }
    all.push_back(std::string_view(buffer_).substr(done));
    return all;
  }
  std::string str() const {
    std::string joined;
    joined.reserve(size());
    for (const std::string_view piece : pieces()) joined += piece;
    return joined;
  }

 private:
  struct Loan {
    std::size_t position;  // In the buffer.
    std::string_view bytes;
  };

  static void append_varint(std::string& text, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) text.push_back(static_cast<char>(value | 0x80));
    text.push_back(static_cast<char>(value));
  }
  void tag(std::uint32_t number, Kind kind) { varint(std::uint64_t{number} << 3 | static_cast<std::uint8_t>(kind)); }
  template <class Real>
  void fixed(std::uint32_t number, Kind kind, Real value) {
    tag(number, kind);
    raw({reinterpret_cast<const char*>(&value), sizeof value});
  }
  // Most messages are short enough for the one byte left for their length; the others move up.
  void set_length(std::size_t position, std::size_t length, std::size_t first_loan) {
    buffer_[position] = static_cast<char>(length);
    if (length < 0x80) return;
    std::string encoded;
    append_varint(encoded, length);
    buffer_.replace(position, 1, encoded);
    for (std::size_t loan = first_loan; loan < loans_.size(); ++loan) loans_[loan].position += encoded.size() - 1;
  }

  std::string buffer_;
  std::vector<Loan> loans_;
  std::size_t borrowed_ = 0;
};

}  // namespace regraft::wire
