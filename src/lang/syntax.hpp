#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "program/expression.hpp"

// A file as it was written, with no name resolved. Every string_view points into the file's text.
namespace regraft::lang {
using program::Location;
}

namespace regraft::lang::syntax {

/// A pattern or an expression. They share one tree because literals, lists and calls are checked alike in both.
struct Term {
  enum class Kind : std::uint8_t {
    Name,        ///< `text`
    Qualified,   ///< `0.text`
    Number,      ///< `text`
    String,      ///< `text`, with its quotes
    List,        ///< `[0, 1, ...]`
    Call,        ///< `0(1, 2, ...)`; in a pattern, `text` may be "?" or "*"
    Keyword,     ///< `text=0`
    Spread,      ///< `*0`
    Attributes,  ///< `**0`
    Unary,       ///< `text 0`

    // Only in patterns.
    Alternatives,  ///< `0 | 1 | ...`
    Optional,      ///< `0?`
    Typed,         ///< `0: text 1 | 2 [...]`, where `text` is "const" or empty, and a List comes last
    Guarded,       ///< `(0 where 1)`
    Shared,        ///< `shared 0`
    Same,          ///< `same 0`

    // Only in expressions.
    Binary,         ///< `0 text 1`
    Chained,        ///< `0 text 1`, where 0 is a comparison whose right side this one compares again
    Conditional,    ///< `0 if 1 else 2`
    Comprehension,  ///< `[0 for 1 in 2 if 3]`, where 1 is a List of names and 3 may be missing
    Index,          ///< `0[1]`
    Slice,          ///< `0[1:2:3]`
    Omitted,        ///< A bound of a slice.
  };

  Kind kind = Kind::Omitted;
  Location location;
  std::string_view text;
  std::vector<Term> parts;

  const Term& operator[](std::size_t index) const { return parts[index]; }
  bool is_name(std::string_view name) const { return kind == Kind::Name && text == name; }
  /// Of a Keyword: the place of its name.
  Location head() const { return {location.source, location.begin, location.begin + std::uint32_t(text.size())}; }
};
using Kind = Term::Kind;

/// A line of a pattern, or a statement of a replacement.
struct Line {
  std::vector<Term> targets;  ///< Names, and Spreads of names.
  Term value;
  bool let = false;
  bool each = false;
  Location location;
};

struct Body {
  std::vector<Line> lines;
  std::optional<Term> condition;
};

struct Domain {
  Term name, domain, version;
};
struct Param {
  Term name, value;
};
struct OperatorSet {
  Term name;
  std::vector<Term> members;
};
struct NamedPattern {
  Term name;
  std::vector<Term> parameters;
  Body body;
};
/// A `def`, or without a body an `extern`.
struct Function {
  Term name;
  std::vector<Term> parameters;
  std::optional<Term> body;
};

struct Operator {
  struct Formal {
    Term name;
    std::string_view mark;     ///< "?", "*" or empty.
    std::optional<Term> kind;  ///< An attribute has one.
    std::optional<Term> default_value;
  };
  Term name;
  std::vector<Formal> formals;
  std::vector<Term> results;  ///< A Name for `like x`, otherwise a Call.
};

struct Rule {
  Term name;
  Location location;  ///< Of the whole.
  std::string_view phase;
  std::vector<Term> modifiers;  ///< Names, and a Keyword for `priority`.
  Body pattern;
  std::vector<Line> replacement;
};

struct Target {
  Term name;
  std::vector<Body> entries;
};

struct Test {
  Term name;
  std::vector<Term> rules;
  Location model;  ///< Inside the quotes, as is `expected`.
  std::optional<Location> expected;
  std::vector<Term> remaining;
};

struct File {
  std::vector<Term> imports;
  std::vector<Domain> domains;
  std::vector<Param> params;
  std::vector<OperatorSet> sets;
  std::vector<NamedPattern> patterns;
  std::vector<Function> functions;
  std::vector<Operator> operators;
  std::vector<Rule> rules;
  std::vector<Target> targets;
  std::vector<Test> tests;
  std::vector<Term> broken;  ///< The names of the definitions that have syntax errors.
  std::vector<Term> broken_rules;
  bool complete = true;  ///< False if the text could not be read at all.
};

}  // namespace regraft::lang::syntax
