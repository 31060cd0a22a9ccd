#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lang/findings.hpp"
#include "lang/syntax.hpp"

namespace regraft::lang {

/// The value of `none`, `true`, `false`, `inf` or an element type's name.
std::optional<program::expr::Literal> named_constant(std::string_view name);
std::span<const std::string_view> constant_names();
std::span<const std::string_view> dtype_names();
/// "did you mean 'float'?" for another library's name of an element type, such as `float32`; otherwise empty.
std::string foreign_dtype_hint(std::string_view name);

/// The value of a number with or without its sign, of a string, or of a named constant. Nothing for any other term.
std::optional<program::expr::Literal> read_literal(const syntax::Term& term, Findings& findings);
std::string read_string(const syntax::Term& term, Findings& findings);
/// Reports any other number.
std::int64_t read_integer(const syntax::Term& term, Findings& findings);

}  // namespace regraft::lang
