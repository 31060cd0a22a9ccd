#include "lang/literals.hpp"

#include <fmt/format.h>
#include <utf8/checked.h>

#include <charconv>
#include <limits>

namespace regraft::lang {
namespace {

using program::expr::Literal;
using syntax::Kind;
using syntax::Term;

Literal read_number(std::string digits, Location location, Findings& findings) {
  std::erase(digits, '_');
  const auto read = [&](auto number, std::string_view type) {
    if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc()) {
      findings.error(location, fmt::format("this number does not fit {}", type));
    }
    return Literal{number};
  };
  return digits.find_first_of(".eE") == std::string::npos ? read(std::int64_t{}, "an int64") : read(0.0, "a double");
}

/// Takes what follows a backslash off `rest`, if it is an escape, and appends its meaning.
bool take_escape(std::string_view& rest, std::string& text) {
  // Not \b, \a, \f, \v or octal, which a regular expression understands by itself, or means otherwise.
  constexpr std::string_view kWritten = "ntr\\\"'";
  constexpr std::string_view kMeant = "\n\t\r\\\"'";
  if (const std::size_t simple = kWritten.find(rest.front()); simple != std::string_view::npos) {
    text += kMeant[simple];
    rest.remove_prefix(1);
    return true;
  }
  const std::size_t kind = std::string_view("xuU").find(rest.front());
  if (kind == std::string_view::npos || rest.size() <= 2U << kind) return false;
  const std::string_view digits = rest.substr(1, 2U << kind);
  std::uint32_t code = 0;
  if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end()) return false;
  utf8::append(code, std::back_inserter(text));
  rest.remove_prefix(digits.size() + 1);
  return true;
}

}  // namespace

std::optional<Literal> named_constant(std::string_view name) {
  if (name == "none" || name == "None") return Literal{};
  if (name == "true" || name == "True") return Literal{true};
  if (name == "false" || name == "False") return Literal{false};
  if (name == "inf") return Literal{std::numeric_limits<double>::infinity()};
  if (const auto dtype = dtype_named(name)) return Literal{*dtype};
  return std::nullopt;
}

std::span<const std::string_view> constant_names() {
  static constexpr std::string_view kNames[] = {"none", "true", "false", "inf"};
  return kNames;
}

std::span<const std::string_view> dtype_names() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all;
    for (int code = 1; dtype_named(to_string(DType{code})); ++code) all.push_back(to_string(DType{code}));
    return all;
  }();
  return names;
}

std::string foreign_dtype_hint(std::string_view name) {
  if (name != "float32" && name != "float64") return {};
  return fmt::format("did you mean '{}'?", name == "float32" ? "float" : "double");
}

std::optional<Literal> read_literal(const Term& term, Findings& findings) {
  if (term.kind == Kind::Name) return named_constant(term.text);
  if (term.kind == Kind::String) return Literal{read_string(term, findings)};
  if (term.kind == Kind::Number) return read_number(std::string(term.text), term.location, findings);
  if (term.kind != Kind::Unary || term.text != "-") return std::nullopt;
  if (term[0].is_name("inf")) return Literal{-std::numeric_limits<double>::infinity()};
  if (term[0].kind == Kind::Number) return read_number("-" + std::string(term[0].text), term.location, findings);
  return std::nullopt;
}

std::string read_string(const Term& term, Findings& findings) {
  std::string text;
  try {
    for (std::string_view rest = term.text.substr(1, term.text.size() - 2); !rest.empty();) {
      const char next = rest.front();
      rest.remove_prefix(1);
      if (next != '\\' || !take_escape(rest, text)) text += next;
    }
  } catch (const utf8::invalid_code_point& error) {
    findings.error(term.location, fmt::format("there is no character U+{:X}", std::uint32_t{error.code_point()}));
  }
  return text;
}

std::int64_t read_integer(const Term& term, Findings& findings) {
  const Literal literal = read_literal(term, findings).value_or(Literal{});
  if (const auto* integer = std::get_if<std::int64_t>(&literal.value)) return *integer;
  findings.error(term.location, "expected a whole number");
  return 1;
}

}  // namespace regraft::lang
