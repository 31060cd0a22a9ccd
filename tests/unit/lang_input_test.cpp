#include <fmt/format.h>

#include "program/plugin.hpp"
#include "regraft/format.hpp"
#include "rule_files.hpp"
#include "support/file.hpp"

namespace regraft::testing {
namespace {

using doctest::Contains;

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

std::string numbered(std::string_view line, int count) {
  std::string all;
  for (int index = 0; index < count; ++index) all += fmt::format(fmt::runtime(line), index, index + 1);
  return all;
}

doctest::String refusal(std::string text) {
  const lang::Compilation compilation = compile_text(std::move(text));
  CHECK_FALSE(compilation.program);
  return messages(compilation).c_str();
}

std::string with_endings(std::string_view text, std::string_view ending) {
  std::string converted;
  for (const char& byte : text) converted += byte == '\n' ? ending : std::string_view(&byte, 1);
  return converted;
}

TEST_CASE("a byte-order mark and other line endings change nothing") {
  const std::string clean = read_file(checkout_path("tests/rules/pass/everything.rules"));
  const std::string plugin = program::encode_plugin(program_of(clean));
  for (const std::string& saved : {"\xEF\xBB\xBF" + clean, with_endings(clean, "\r\n"), with_endings(clean, "\r")}) {
    CHECK(program::encode_plugin(program_of(saved)) == plugin);
  }
}

TEST_CASE("tabs, accents, trailing commas and no final newline are fine") {
  CHECK(program_of("# größer 日本\nrule\tr\t{\n\tRelu(x,) where name(x) == \"é\"\t=> Neg(x,);\n}\nparam p = 1")
            .rules.front()
            .doc == "größer 日本");
  CHECK(program_of("").rules.empty());
  CHECK(program_of("# Only this").rules.empty());
}

TEST_CASE("a place counts characters, not bytes") {
  CHECK(refusal("\xEF\xBB\xBFrule r { Relu(x) where \"日本\" == y => x }") ==
        Contains("test.rules:1:32: error: unknown variable 'y'"));
}

TEST_CASE("what is not UTF-8 is refused by name") {
  CHECK(refusal(std::string("\xFF\xFEr\0u\0l\0e\0", 10)) == Contains("1:1: error: this is not UTF-8 text"));
  CHECK(refusal("\n# gr\xF6\xDF"
                "er") == Contains("2:5: error: this is not UTF-8 text"));
}

TEST_CASE("what is too deep or too large is refused") {
  constexpr int kMany = 100'000;
  const auto condition = [](const std::string& text) { return refusal("rule r { Relu(a) where " + text + " => a }"); };
  CHECK(condition(repeated("(", kMany) + "a" + repeated(")", kMany)) ==
        Contains("brackets are nested more than 100 deep"));
  CHECK(refusal("rule r { " + repeated("Relu(", kMany)) == Contains("brackets are nested more than 100 deep"));
  for (const char* step : {"a+", "not ", "-", "a**", "a if a else ", "a<"}) {
    CHECK(condition(repeated(step, kMany) + "a") == Contains("nested more than 250 deep"));
  }
  CHECK(condition("a" + repeated("[0]", kMany)) == Contains("nested more than 250 deep"));
  CHECK(refusal(repeated("phase p { ", kMany)) == Contains("nested more than 250 deep"));
  CHECK(condition("[" + repeated("1,", 600'000) + "]") == Contains("at most 1000000 tokens"));
  CHECK(refusal(std::string(17 << 20, ' ')) == Contains("at most 16 MiB"));
  CHECK(refusal(repeated("rule r { ? }\n", 1000)) == Contains("more than 200 errors"));
}

TEST_CASE("what is small but expands without bound is refused") {
  CHECK(refusal("pattern p0() = Relu(_)\n" + numbered("pattern p{1}() = Add(p{0}(), p{0}())\n", 60) +
                "rule r { p60() => 1 }") == Contains("this pattern has more than 2000 parts"));
  CHECK(refusal("rule r { Relu(a) where " + repeated("a < (", 40) + "a" + repeated(") < a", 40) + " => a }") ==
        Contains("more than 2000000 parts"));
  CHECK(refusal("def f0(a) = a\n" + numbered("def f{1}(a) = f{0}(a)\n", 1000)) ==
        Contains("nested more than 500 deep"));
  CHECK(refusal(numbered("param p{0} = p{1}\n", 10'000) + "param p10000 = 1") == Contains("nested more than 500 deep"));
  CHECK(refusal("rule r {\n" + numbered("v{1} = Relu(v{0})\n", 300) + "=> v0 }") ==
        Contains("nested more than 500 deep"));
}

TEST_CASE("what is merely large compiles") {
  program_of("rule r { " + repeated("Relu(", 99) + "x" + repeated(")", 99) + " => x" + repeated(" + 1", 200) + " }");
  program_of("rule r {\n" + numbered("v{1} = Add(v{0}, v{0})\n", 200) + "=> v0 }");
}

TEST_CASE("the formatter gives standard spacing, and keeps comments and line breaks") {
  CHECK(format_rules("\n\nrule  r priority - 1{Mul( x:const[ n,* _ ] ,(Neg|Abs) * ( ~ -1.5 ),axis = a ?)=>- x*y [ 1 : "
                     "- 1 ]**2;}#why \n\n\n") ==
        "rule r priority -1 { Mul(x: const [n, *_], (Neg | Abs)*(~-1.5), axis=a?) => -x * y[1:-1] ** 2; }  #why\n");
  CHECK(format_rules("op a.N(x,b ?,* m,e:float=1)->like x,tensor(float,[2*3])") ==
        "op a.N(x, b?, *m, e: float = 1) -> like x, tensor(float, [2 * 3])\n");
  CHECK(format_rules("phase p{\n\n# One.\nrule r{\n\ty=Neg(x)\n# Two.\n|Abs(x)\nwhere "
                     "a\nand(b)\n=>\nlet*t=Conv(x,\nw)\n\n\nRelu(\nt,\n)\n\n}\n}") ==
        "phase p {\n  # One.\n  rule r {\n    y = Neg(x)\n      # Two.\n      | Abs(x)\n    where a\n      and (b)\n   "
        " =>\n"
        "    let *t = Conv(x,\n                  w)\n\n    Relu(\n      t,\n    )\n  }\n}\n");
  CHECK(format_rules("\xEF\xBB\xBFparam a=1\r\nparam b=2") == "\xEF\xBB\xBFparam a = 1\r\nparam b = 2\r\n");
  CHECK_THROWS_WITH_AS(format_rules("rule r {", "f.rules"), Contains("f.rules:1:9: error: expected"), Error);
}

TEST_CASE("the formatter leaves formatted files alone, and restores their indentation") {
  for (const char* name : {"everything", "norms", "no_false_alarms"}) {
    const std::string text = read_file(checkout_path(fmt::format("tests/rules/pass/{}.rules", name)));
    CHECK(format_rules(text) == text);
    CHECK(format_rules(with_endings(text, " \n\t ")) == text);
  }
}

}  // namespace
}  // namespace regraft::testing
