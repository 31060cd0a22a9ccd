#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "program/expression.hpp"

namespace regraft::program {

using PatternId = Id<struct PatternTag>;

// A pattern is matched against a value of the graph, an attribute's value, a dimension, or a list of those.
namespace pattern {

/// `_`. As an input it must be present.
struct Any {};
/// `none`, and the gap before an input that is given by name.
struct Absent {};
/// If the variable is bound, the subject must be the same. If not, it is bound, and `inner` must match. Every mention
/// of a named line `y = ...` is the same Bind, so patterns form a DAG whose size is that of the text.
struct Bind {
  Slot slot;
  PatternId inner;  ///< Optional.
};
/// `b?`: absent, or as `inner`.
struct Optional {
  PatternId inner;
};
/// `inner: const float[n, 3]`.
struct Typed {
  PatternId inner;
  bool constant = false;
  std::vector<DType> dtypes;  ///< Any of these; empty for any type.
  PatternId shape;            ///< Optional; a List.
};
/// A number, string, element type or param; `value` uses no variable.
struct Equals {
  ExprId value;
  bool approximate = false;
};
/// `[a, 1, *rest]`: a list, or the elements of a constant of rank 1.
struct List {
  std::vector<PatternId> items;
};
/// `*xs` or `*_`, among a List's items or a Call's inputs: any number of them, as one list.
struct Rest {
  Slot slot;  ///< Optional.
};
/// `*Relu(xs)`, in the same places: one or more that each match `element`. The variables `collected` are bound anew
/// for each, and end up as lists.
struct Each {
  PatternId element;
  std::vector<Slot> collected;
};
struct Alternatives {
  std::vector<PatternId> options;
};
/// `(inner where condition)`, and the use of a named pattern that has a `where`. Tested as soon as `inner` matches.
struct Guarded {
  PatternId inner;
  ExprId condition;
};

/// A name that is an attribute in some version of the operator, whether or not it is an input in the model's.
struct Setting {
  Symbol name;
  PatternId value;
};
/// How many nodes in a chain through the first input: `Cast(x)`, `Cast?(x)`, `Cast*(x)`.
enum class Repeat : std::uint8_t { Once, AtMostOnce, Any };
/// The attributes not named: each has its default, or `**_` and `**attrs` take them.
enum class Others : std::uint8_t { Default, Any };

/// A node. As a pattern for a value, the value is its first output.
struct Call {
  std::vector<Op> ops;  ///< Any of these.
  Repeat repeat = Repeat::Once;
  bool shared = false;
  std::vector<PatternId> inputs;
  std::vector<Setting> settings;
  Others others = Others::Default;
  Slot others_slot;  ///< For `**attrs`.
  /// For `a, _, c = ...`, with no slot for `_`. Empty, without `more_outputs`, means exactly one output.
  std::vector<Slot> outputs;
  bool more_outputs = false;  ///< `*_` or `*ys` ends the list.
  Slot more_slot;             ///< For `*ys`.
};
/// A mention of one output of a line with several. If its variable is bound, the subject must be the same; if not,
/// the subject must be that output of a node that matches `call`. With `index == outputs.size()` it is `*ys`,
/// which stands where a Rest may.
struct Output {
  PatternId call;
  std::uint32_t index = 0;
};

}  // namespace pattern

/// Refers only to patterns before it in the program.
struct Pattern {
  std::variant<pattern::Any, pattern::Absent, pattern::Bind, pattern::Optional, pattern::Typed, pattern::Equals,
               pattern::List, pattern::Rest, pattern::Each, pattern::Alternatives, pattern::Guarded, pattern::Call,
               pattern::Output>
      form;
  Location location;
};

}  // namespace regraft::program
