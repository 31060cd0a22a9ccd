#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lang/context.hpp"

namespace regraft::lang {

/// Where a pattern stands, which decides what it may be.
enum class Place : std::uint8_t {
  Value,  ///< An input, or a line.
  Attribute,
  Element,  ///< Of a list, or a dimension.
  Unknown,  ///< The body of a named pattern that is checked by itself.
};

struct Scope;

/// What one use of a named pattern gives for a parameter. It is checked where the parameter is mentioned.
struct Argument {
  const Term* term = nullptr;  ///< Null while the named pattern is checked by itself.
  Scope* scope = nullptr;
  bool many = false;  ///< It is mentioned more than once, and all mentions are one subject.
  Slot slot;          ///< The hidden variable that makes them so.
  PatternId bind;
  Place place = Place::Unknown;  ///< Of the first mention.
};

struct PatternLine {
  const syntax::Line* syntax = nullptr;
  Scope* scope = nullptr;
  std::vector<Slot> outputs;  ///< No slot for `_`.
  bool more = false;          ///< A starred name ends the targets.
  Slot more_slot;
  bool checking = false;
  bool mentioned = false;
  PatternId pattern;  ///< A Bind; a Call if it has several outputs; anything for a named pattern's unnamed value.

  bool has_several() const { return more || outputs.size() > 1; }
};

/// The names of a rule's pattern, or of one use of a named pattern.
struct Scope {
  std::vector<std::pair<std::string_view, Slot>> variables;
  std::vector<std::pair<std::string_view, Argument>> arguments;
  std::deque<PatternLine> lines;
  const Definition* definition = nullptr;  ///< The named pattern.
  const Scope* user = nullptr;             ///< Where it is used.
  bool shared = false;

  Argument* argument(const Term& name);
};

/// A term, and the scope that its names belong to.
struct Scoped {
  const Term* term;
  Scope* scope;
};

/// Follows a parameter to what was given for it. Any other term is returned as it is.
Scoped resolve(Scoped scoped);
/// The term without `?`, its type and `same`.
const Term& undecorated(const Term& term);
/// How often a named pattern mentions a name.
std::size_t count_mentions(const syntax::Body& body, std::string_view name);
/// Records that the term is mentioned more than once, in the arguments that it passes on.
void mark_many(Scoped scoped);

}  // namespace regraft::lang
