#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "onnx/schema.hpp"
#include "program/expression.hpp"
#include "program/pattern.hpp"

// Compiled rules as plain data: checked, with every name resolved and named patterns expanded. This is what a plugin
// stores. It depends on no model and no opset.
namespace regraft::program {

/// Kept so that `explain` and errors at run time can quote the rule.
struct SourceFile {
  std::string name;
  std::string text;
};

struct Domain {
  Symbol name;
  std::int64_t version = 1;
};

struct Param {
  std::string name;
  ExprId value;  ///< Uses no variable, and only earlier params.
  Location location;
};

/// A `def`, or without a body an `extern`. The parameters are its first slots. It calls only earlier functions.
struct Function {
  std::string name;
  std::uint32_t parameter_count = 0;
  std::uint32_t slot_count = 0;
  ExprId body;
  Location location;
};

/// `op acme.Norm(x, b?, eps: float = 1e-5) -> like x`. Its slots are the inputs, then the attributes, then the
/// variables of comprehensions.
struct OperatorDeclaration {
  struct Input {
    Symbol name;
    onnx::Arity arity = onnx::Arity::Single;
  };
  struct Attribute {
    Symbol name;
    onnx::AttributeKind kind = onnx::AttributeKind::Int;
    ExprId default_value;  ///< Without one it is required.
  };
  struct Result {
    ExprId dtype;
    ExprId shape;  ///< Optional; gives a list of dimensions.
  };
  Op op;
  std::vector<Input> inputs;
  std::vector<Attribute> attributes;
  std::vector<Result> results;
  std::uint32_t slot_count = 0;
  Location location;
};

/// `let a, b = value`, or `a, b = value` for variables of the pattern, whose values it replaces. A bare last expression
/// is an assignment to the variables of the pattern's last line. One target that is not a list takes the value itself;
/// otherwise the value is a list, or an OperatorCall with that many outputs.
struct Statement {
  struct Target {
    Slot slot;             ///< None for `_`.
    bool is_list = false;  ///< `*ys`, or a variable of the pattern that is a list. At most one.
  };
  std::vector<Target> targets;
  ExprId value;
  bool replaces = false;
  Location location;
};

enum class Placement : std::uint8_t { Connected, Ordered, Anywhere };

/// `ys = each MatMul(same x, ws)`: two or more nodes that match the rule's only root and agree on every variable
/// that is not collected.
struct SiblingGroup {
  Slot anchor;  ///< A value that every member binds, and binds alike.
  std::vector<Slot> collected;
};

struct Rule {
  std::string name;
  Location location;  ///< Of the name.
  std::string doc;    ///< The comment lines directly above it.
  std::string phase;  ///< Empty outside any phase.
  std::int64_t priority = 0;
  bool once = false;
  bool approximate = false;
  bool outline = false;
  Placement placement = Placement::Connected;
  /// The name of each slot; empty for one that the author did not write.
  std::vector<std::string> variables;
  /// The lines that no other line mentions, as written. Each is a Bind with an inner pattern or, for a line with
  /// several outputs, a Call.
  std::vector<PatternId> roots;
  /// For an `ordered` rule, a variable that holds an output of each line, as written.
  std::vector<Slot> line_order;
  std::optional<SiblingGroup> siblings;
  ExprId condition;  ///< Optional.
  std::vector<Statement> replacement;
};

/// What a device supports. Each entry is a rule with one root and no replacement.
struct Target {
  std::string name;
  std::vector<Rule> entries;
  Location location;
};

struct Test {
  enum class Expectation : std::uint8_t {
    Unchanged,  ///< No rule fires.
    Operators,  ///< Some rule fires, and exactly `operators` remain, in any order.
    Model,      ///< The result is `expected`, but for names and the order of nodes.
  };
  std::string name;
  std::vector<std::string> rules;  ///< `for a, b`: only these run. Empty for all.
  Location model;                  ///< ONNX text syntax, inside a source.
  Expectation expectation = Expectation::Unchanged;
  std::vector<Op> operators;
  Location expected;
  Location location;
};

struct Program {
  std::vector<SourceFile> sources;
  std::vector<Expr> expressions;
  std::vector<Pattern> patterns;
  std::vector<Domain> domains;
  std::vector<Param> params;
  std::vector<Function> functions;
  std::vector<OperatorDeclaration> operators;
  std::vector<Rule> rules;  ///< As written, imported ones first. Phases run in the order of their first rules.
  std::vector<Target> targets;
  std::vector<Test> tests;

  const Expr& operator[](ExprId id) const { return expressions[id.index]; }
  const Pattern& operator[](PatternId id) const { return patterns[id.index]; }
  std::string_view text(Location location) const {
    return std::string_view(sources[location.source].text).substr(location.begin, location.end - location.begin);
  }
};

}  // namespace regraft::program
