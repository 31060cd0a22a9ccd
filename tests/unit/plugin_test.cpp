#include "program/plugin.hpp"

#include <functional>
#include <random>
#include <set>

#include "rule_files.hpp"
#include "support/file.hpp"
#include "support/wire.hpp"

namespace regraft::testing {
namespace {

using namespace program;
using doctest::Contains;

std::string fixture() { return read_file(checkout_path("tests/rules/version1.rgp")); }

std::string with_field(std::uint32_t number) {
  wire::Writer writer;
  writer.integer(number, 1);
  return seal_plugin(fixture().substr(kPluginHeaderSize) + writer.str());
}

template <class Form>
Form& first(auto& table) {
  return std::get<Form>(
      std::ranges::find_if(table, [](const auto& entry) { return std::holds_alternative<Form>(entry.form); })->form);
}

// Never make this file again: it stands for the plugins that users have kept.
TEST_CASE("a plugin of format version 1 loads, and means what its source does") {
  const Program kept = decode_plugin(fixture(), "version1.rgp");
  CHECK(encode_plugin(kept) == encode_plugin(program_of(kept.sources.front().text, kept.sources.front().name)));

  std::set<std::size_t> patterns, expressions;
  for (const Pattern& pattern : kept.patterns) patterns.insert(pattern.form.index());
  for (const Expr& expression : kept.expressions) expressions.insert(expression.form.index());
  CHECK(patterns.size() == 13);
  CHECK(expressions.size() == 11);
}

TEST_CASE("a truncated or damaged plugin is refused") {
  const std::string whole = fixture();
  for (std::size_t size = 4; size < whole.size(); size += size < 40 ? 1 : 97) {
    CHECK_THROWS_WITH_AS(decode_plugin(whole.substr(0, size), "a.rgp"), Contains("the plugin a.rgp is truncated"),
                         Error);
  }
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  CHECK_THROWS_WITH_AS(decode_plugin(flipped, "a.rgp"), Contains("checksum"), Error);
  CHECK_THROWS_WITH_AS(decode_plugin("rule", "a.rgp"), "a.rgp is not a regraft plugin", Error);
}

TEST_CASE("what a newer release adds is refused, unless it is marked as safe to skip") {
  CHECK(encode_plugin(decode_plugin(with_field(1000), "a.rgp")) == fixture());
  CHECK_THROWS_WITH_AS(decode_plugin(with_field(99), "a.rgp"), Contains("needs a newer regraft"), Error);

  std::string later = fixture();
  later[8] = 2;
  CHECK_THROWS_WITH_AS(decode_plugin(later, "a.rgp"), Contains("has format version 2"), Error);

  std::string body = fixture().substr(kPluginHeaderSize);
  body.replace(body.rfind("matches"), 7, "hatches");
  CHECK_THROWS_WITH_AS(decode_plugin(seal_plugin(body), "a.rgp"), Contains("the built-in \"hatches\""), Error);
}

TEST_CASE("a plugin with a right checksum is still validated") {
  const Program good = decode_plugin(fixture(), "a.rgp");
  const auto refused = [&](const char* reason, const std::function<void(Program&)>& spoil) {
    Program program = good;
    spoil(program);
    CHECK_THROWS_WITH_AS(decode_plugin(encode_plugin(program), "a.rgp"), Contains(reason), Error);
  };
  refused("outside its source", [](Program& p) { p.rules[0].location.end = 1 << 20; });
  refused("variable does not exist", [](Program& p) { first<pattern::Bind>(p.patterns).slot = Slot(999); });
  refused("variable does not exist", [](Program& p) { first<expr::Variable>(p.expressions).slot = Slot(); });
  refused("refers to a later one",
          [](Program& p) { first<pattern::Optional>(p.patterns).inner = PatternId(p.patterns.size() - 1); });
  refused("refers to a later one", [](Program& p) { first<expr::Spread>(p.expressions).list = ExprId(); });
  refused("wrong number of arguments", [](Program& p) { first<expr::BuiltinCall>(p.expressions).arguments.clear(); });
  refused("function does not exist", [](Program& p) { first<expr::FunctionCall>(p.expressions).function = 99; });
  refused("output does not exist", [](Program& p) { first<pattern::Output>(p.patterns).index = 7; });
  refused("operator is invalid", [](Program& p) { p.domains.clear(); });
  refused("two uses", [](Program& p) { p.rules[1].condition = p.rules[0].condition; });
  refused("replaces nothing", [](Program& p) { p.rules[0].replacement.clear(); });
  refused("order of lines", [](Program& p) { p.rules[0].placement = Placement::Ordered; });
  refused("an option", [](Program& p) { p.rules[0].placement = Placement{9}; });
  refused("spread is outside a list", [](Program& p) {
    p.expressions.push_back({expr::Spread{p.rules[0].condition}});
    p.rules[0].condition = ExprId(p.expressions.size() - 1);
  });
  refused("need not match a node", [](Program& p) {
    p.patterns.push_back({pattern::Bind{Slot(0)}});
    p.rules[0].roots.emplace_back(p.patterns.size() - 1);
  });
  refused("nested too deeply", [](Program& p) {
    for (int level = 0; level < 1000; ++level) {
      p.expressions.push_back({expr::List{{p.rules[0].condition}}});
      p.rules[0].condition = ExprId(p.expressions.size() - 1);
    }
  });
}

TEST_CASE("a plugin with a byte changed is refused, or loads as a program that can be saved") {
  const std::string body = fixture().substr(kPluginHeaderSize);
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string changed = body;
    changed[random() % body.size()] = static_cast<char>(random() % 24);
    std::string saved;
    try {
      saved = encode_plugin(decode_plugin(seal_plugin(changed), "a.rgp"));
    } catch (const Error&) {
      ++refused;
      continue;
    }
    CHECK(encode_plugin(decode_plugin(saved, "b.rgp")) == saved);
  }
  CHECK(refused > 500);
}

}  // namespace
}  // namespace regraft::testing
