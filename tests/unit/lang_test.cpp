#include <fmt/format.h>
#include <fmt/ranges.h>

#include "program/plugin.hpp"
#include "program/walk.hpp"
#include "rule_files.hpp"
#include "support/overloaded.hpp"

namespace regraft::testing {
namespace {

using namespace program;

/// Writes a compiled rule out in full, with brackets round every operation. A hidden variable is `$`.
struct Spelling {
  const Program& program;
  const Rule& rule;

  std::string operator()(Slot slot) const {
    return !slot ? "_" : rule.variables[slot.index].empty() ? "$" : rule.variables[slot.index];
  }
  std::string all(const auto& items, std::string_view between = ", ") const {
    std::string text;
    for (const auto& item : items) text += std::string(text.empty() ? "" : between) + (*this)(item);
    return text;
  }

  std::string operator()(ExprId id) const {
    const auto literal = Overloaded{
        [](std::monostate) { return std::string("none"); }, [](DType dtype) { return std::string(to_string(dtype)); },
        [](Op op) { return to_string(op); }, [](double number) { return fmt::format("{:#}", number); },
        [](const auto& other) { return fmt::format("{}", other); }};
    const auto below = parts(program[id]);
    static constexpr std::string_view kConnectives[] = {" and ", " or ", " ?? "};
    return std::visit(
        Overloaded{
            [&](const expr::Literal& form) { return std::visit(literal, form.value); },
            [&](const expr::Variable& form) { return (*this)(form.slot); },
            [&](const expr::Param& form) { return "param " + program.params[form.index].name; },
            [&](const expr::ShortCircuit& form) {
              return "(" + all(below, kConnectives[static_cast<int>(form.connective)]) + ")";
            },
            [&](const expr::BuiltinCall& form) {
              return fmt::format("{}({})", builtins()[static_cast<int>(form.builtin)].name, all(below));
            },
            [&](const expr::Conditional&) { return "if(" + all(below) + ")"; },
            [&](const expr::Comprehension& form) { return "for " + all(form.variables) + "(" + all(below) + ")"; },
            [&](const auto&) { return "[" + all(below) + "]"; }},
        program[id].form);
  }

  std::string operator()(const pattern::Call& call) const {
    std::string text = call.shared ? "shared " : "";
    for (const Op op : call.ops) text += (op == call.ops.front() ? "" : "|") + to_string(op);
    text += (call.repeat == pattern::Repeat::Once  ? "("
             : call.repeat == pattern::Repeat::Any ? "*("
                                                   : "?(") +
            all(call.inputs);
    for (const auto& [name, value] : call.settings) text += fmt::format(", {}={}", name.text(), (*this)(value));
    return text + (call.others == pattern::Others::Any ? ", **" + (*this)(call.others_slot) : "") + ")";
  }

  std::string operator()(PatternId id) const {
    const std::string below = std::holds_alternative<pattern::Call>(program[id].form) ? "" : all(parts(program[id]));
    return std::visit(
        Overloaded{
            [&](const pattern::Any&) { return std::string("_"); },
            [&](const pattern::Absent&) { return std::string("none"); },
            [&](const pattern::Bind& form) { return (*this)(form.slot) + (form.inner ? "@" : "") + below; },
            [&](const pattern::Optional&) { return "optional(" + below + ")"; },
            [&](const pattern::Typed& form) { return fmt::format("typed{}({})", form.dtypes.size(), below); },
            [&](const pattern::Equals& form) { return (form.approximate ? "~" : "") + (*this)(form.value); },
            [&](const pattern::List&) { return "[" + below + "]"; },
            [&](const pattern::Rest& form) { return "*" + (*this)(form.slot); },
            [&](const pattern::Each& form) { return "each{" + all(form.collected) + "}" + below; },
            [&](const pattern::Alternatives&) { return "either(" + below + ")"; },
            [&](const pattern::Guarded& form) { return "(" + below + " where " + (*this)(form.condition) + ")"; },
            [&](const pattern::Call& form) { return (*this)(form); },
            [&](const pattern::Output& form) { return fmt::format("{}.{}", below, form.index); }},
        program[id].form);
  }
};

std::string pattern_of(std::string_view text, std::string_view items = "") {
  const Program program = program_of(fmt::format("{}\nrule r {{ {} => 0 }}", items, text));
  decode_plugin(encode_plugin(program), "test.rgp");
  return Spelling{program, program.rules.back()}.all(program.rules.back().roots, "; ");
}

std::string expression_of(std::string_view text) {
  const Program program =
      program_of(fmt::format("ops both = Sin | Cos\nrule r {{ Sum(a, b, c) where {} => a }}", text));
  return Spelling{program, program.rules.back()}(program.rules.back().condition);
}

TEST_CASE("expressions have Python's precedence") {
  CHECK(expression_of("a + b * c - 1") == "-(+(a, *(b, c)), 1)");
  CHECK(expression_of("-a ** b ** -c * 2") == "*(unary -(**(a, **(b, unary -(c)))), 2)");
  CHECK(expression_of("-2 ** 2") == "unary -(**(2, 2))");
  CHECK(expression_of("a // b % c") == "%(//(a, b), c)");
  CHECK(expression_of("not a == b and c or a") == "((not(==(a, b)) and c) or a)");
  CHECK(expression_of("a < b <= c != 1") == "((<(a, b) and <=(b, c)) and !=(c, 1))");
  CHECK(expression_of("(a < b) == c") == "==(<(a, b), c)");
  CHECK(expression_of("a ?? b + 1 > c") == ">((a ?? +(b, 1)), c)");
  CHECK(expression_of("a if b else c if a else 1") == "if(a, b, if(c, a, 1))");
  CHECK(expression_of("op(a) not in both") == "not(in(op(a), [Sin, Cos]))");
  CHECK(expression_of("a[1:][::-1][0]") == "[]([::]([::](a, 1, none, none), none, none, -1), 0)");
  CHECK(expression_of("all(i > j for i, j in a if b)") == "all(for i, j(>(i, j), a, b))");
  CHECK(expression_of("a in (1,)\n  and b\n  or c") == "((in(a, [1]) and b) or c)");
}

TEST_CASE("literals are read as people type them") {
  CHECK(expression_of("[1e-5, .5, 2., -1, 1_000, -9223372036854775808,]") ==
        "[1.e-05, 0.5, 2., -1, 1000, -9223372036854775808]");
  CHECK(expression_of("[True, false, None, -inf, float16, Relu]") == "[true, false, none, -inf, float16, Relu]");
  CHECK(expression_of(R"(["\d+\b\\", 'a\'"\t', "é\u00e9\x41#"])") == "[\\d+\\b\\, a'\"\t, ééA#]");
}

TEST_CASE("keywords and built-ins' names are free for variables") {
  CHECK(pattern_of("target = Sum(once, shared, same, each, let, rule, const, op)") ==
        "target@Sum(once, shared, same, each, let, rule, const, op)");
  CHECK(pattern_of("Reshape(x, shape) where shape(x) == values(shape)") == "$@Reshape(x, shape)");
  CHECK(program_of("rule shared once { Relu(x) => x }").rules.front().name == "shared");
}

TEST_CASE("a name is an attribute if it ever is one, and otherwise a position") {
  CHECK(pattern_of("ReduceMean(x, axes=[-1, *_])") == "$@ReduceMean(x, axes=[-1, *_])");
  CHECK(pattern_of("Resize(x, sizes=s)") == "$@Resize(x, none, none, s)");
  CHECK(pattern_of("Pad(x, pads=p, constant_value=0)") == "$@Pad(x, none, 0, pads=p)");
  CHECK(pattern_of("Reshape(x, shape=Shape(y))") == "$@Reshape(x, Shape(y))");
  CHECK(pattern_of("Conv(x: float | float16 [n], w, b?: const, **k)") ==
        "$@Conv(typed2(x, [n]), w, optional(typed0(b)), **k)");
  CHECK(pattern_of("Relu(x: float | Neg(x))") == "$@Relu(either(typed1(x), Neg(x)))");
}

TEST_CASE("lines may be mentioned in any order, and only the others are roots") {
  CHECK(pattern_of("y = Add(t, t); t = Neg(x); Relu(x)") == "y@Add(t@Neg(x), t@Neg(x)); $@Relu(x)");
  CHECK(pattern_of("a, *rest = Split(x); Sum(*rest, a)") == "$@Sum(Split(x).1, Split(x).0)");
  CHECK(pattern_of("y = Neg(x)\n  | Abs(x)") == "y@either(Neg(x), Abs(x))");
}

TEST_CASE("a named pattern is a macro whose arguments are each one subject") {
  const std::string_view items = R"(
    param two = 2
    pattern square(v) = Mul(v, v)
    pattern passes_on(v) = square(v)
    pattern biased(v) = Add(v, b: const)
    pattern scaled(v, k) = Mul(v, k) where k > 0
    pattern twice(f, v) = f(f(v))
    pattern joined(vs, others) = Concat(*vs, **others)
    pattern inner(y, v) { y = Neg(v); Relu(y) })";
  CHECK(pattern_of("square(x)", items) == "$@Mul(x, x)");
  CHECK(pattern_of("square(_)", items) == "$@Mul($, $)");
  CHECK(pattern_of("passes_on(Relu(x))", items) == "$@Mul($@Relu(x), $@Relu(x))");
  CHECK(pattern_of("scaled(x, ~0.5)", items) == "$@(Mul(x, ~0.5) where >(0.5, 0))");
  CHECK(pattern_of("scaled(k=two, v=x)", items) == "$@(Mul(x, param two) where >(param two, 0))");
  CHECK(pattern_of("scaled(x, c: const)", items) == "$@(Mul(x, typed0(c)) where >(c, 0))");
  CHECK(pattern_of("twice(Neg | Abs, x)", items) == "$@Neg|Abs(Neg|Abs(x))");
  CHECK(pattern_of("joined(Relu(xs), k)", items) == "$@Concat(each{xs}Relu(xs), **k)");
  CHECK(pattern_of("Add(inner(t, x), t)", items) == "$@Add(Relu(t@Neg(x)), t@Neg(x))");
  CHECK(pattern_of("Abs(shared twice(Neg, Exp(x)))", items) == "$@Abs(shared Neg(shared Neg(Exp(x))))");

  const Program program = program_of(fmt::format("{}\nrule r {{ biased(biased(b)) => b }}", items));
  CHECK(std::ranges::count(program.rules.front().variables, "b") == 3);
}

TEST_CASE("a repetition collects the variables that occur only inside it") {
  CHECK(pattern_of("Sum(*Transpose(xs, perm=same p))") == "$@Sum(each{xs}Transpose(xs, perm=p))");
  CHECK(pattern_of("Sum(*Mul(xs, k), k)") == "$@Sum(each{xs}Mul(xs, k), k)");
  CHECK(pattern_of("t = Neg(z); Sum(*Mul(xs, t))") == "$@Sum(each{xs}Mul(xs, t@Neg(z)))");
  CHECK(pattern_of("Sum(*Max(k, *Mul(xs, k)))") == "$@Sum(each{k, xs}Max(k, each{xs}Mul(xs, k)))");

  const Program program = program_of("rule r { t = Relu(z); ys = each Gemm(ws: [same d, ns], t) => ys = ws }");
  const Rule& rule = program.rules.front();
  const Spelling spell{program, rule};
  CHECK(spell(rule.siblings->anchor) == "t");
  CHECK(spell.all(rule.siblings->collected) == "ys, ws, ns");
  CHECK(rule.replacement.front().targets.front().is_list);
}

TEST_CASE("a bare expression replaces the named outputs of the last line") {
  const auto targets = [](std::string_view pattern) {
    const Program program = program_of(fmt::format("rule r {{ {} => x }}", pattern));
    std::string text;
    for (const auto& [slot, is_list] : program.rules.front().replacement.front().targets) {
      text += (is_list ? "*" : "") + Spelling{program, program.rules.front()}(slot) + ' ';
    }
    return text;
  };
  CHECK(targets("Relu(x)") == "$ ");
  CHECK(targets("y, *_ = Dropout(x)") == "y ");
  CHECK(targets("_, i = TopK(x, _)") == "i ");
  CHECK(targets("a, _, *more = Split(x)") == "a _ *more ");
}

TEST_CASE("a rule keeps its comment, phase and modifiers") {
  const Program program =
      program_of("# Not this.\n\nphase p {\n  # One.\n  #\n  # Two.\n  rule r priority -2 once { Relu(x) => x }\n}");
  const Rule& rule = program.rules.front();
  CHECK(rule.doc == "One.\n\nTwo.");
  CHECK(rule.phase == "p");
  CHECK(rule.priority == -2);
  CHECK(rule.once);
}

TEST_CASE("choices are not expanded") {
  std::string pattern = "x";
  for (int level = 0; level < 12; ++level)
    pattern = fmt::format(fmt::runtime(level % 2 == 0 ? "Add(Neg?({}), _)" : "Mul({}, _)"), pattern);
  CHECK(program_of(fmt::format("rule r {{ {} => x }}", pattern)).patterns.size() == 12 * 2 + 6 + 2);
}

TEST_CASE("-D gives a param a value of its own kind") {
  Program program =
      program_of("param n = 6.0\nparam s = \"a\"\nparam l = [1]\nparam t = float\nrule r { Relu(x) => x }");
  const auto set = [&](std::string_view name, std::string_view text) {
    REQUIRE(lang::set_param(program, name, text));
    return Spelling{program, program.rules.front()}(std::ranges::find(program.params, name, &Param::name)->value);
  };
  CHECK(set("n", "-4") == "-4.");
  CHECK(set("l", "[2, .5]") == "[2, 0.5]");
  CHECK(set("t", "float16") == "float16");
  CHECK(set("s", "layer\\.[0-9]+ (") == "layer\\.[0-9]+ (");
  CHECK(set("s", "12") == "12");
  CHECK(set("s", "'quoted'") == "quoted");
  CHECK_FALSE(lang::set_param(program, "other", "1"));
  for (const char* text : {"four", "", "1 2", "1 # c", "1; param q = 2", "[1]", "1e999"}) {
    CHECK_THROWS_WITH_AS(lang::set_param(program, "n", text),
                         fmt::format("the param 'n' is a number, so it cannot be '{}'", text).c_str(), Error);
  }
}

}  // namespace
}  // namespace regraft::testing
