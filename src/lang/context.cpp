#include "lang/context.hpp"

#include "lang/limits.hpp"
#include "lang/literals.hpp"
#include "program/limits.hpp"
#include "support/text.hpp"

namespace regraft::lang {
namespace {

void grow(Context& context, Location location) {
  if (++context.size <= kMaxProgramSize) return;
  throw Refusal{location,
                fmt::format("with named patterns expanded, the rules have more than {} parts", kMaxProgramSize)};
}

}  // namespace

ExprId Context::add(program::Expr expression) {
  grow(*this, expression.location);
  program.expressions.push_back(std::move(expression));
  return ExprId(program.expressions.size() - 1);
}

PatternId Context::add(program::Pattern pattern) {
  grow(*this, pattern.location);
  program.patterns.push_back(std::move(pattern));
  return PatternId(program.patterns.size() - 1);
}

void Context::unknown(std::string_view what, const Term& name, std::vector<std::string_view> candidates) {
  if (findings.full() || !names.is_complete(name.location)) return findings.follow_up();
  for (const Definition* definition : names.visible(name.location.source)) candidates.push_back(definition->name->text);
  const std::string hint = foreign_dtype_hint(name.text);
  findings.error(name.location, fmt::format("unknown {} '{}'", what, name.text),
                 hint.empty() ? suggestion(name.text, candidates) : hint);
}

void Context::misused(const Term& name, const Definition& definition, std::string_view wanted, std::string hint) {
  if (std::holds_alternative<std::monostate>(definition.item)) return findings.follow_up();
  findings.error(name.location, fmt::format("'{}' is {}, not {}", name.text, definition.description(), wanted),
                 std::move(hint));
}

Descent::Descent(Context& context, Location location) : depth_(context.depth) {
  if (depth_ == program::kMaxDepth) {
    throw Refusal{location, fmt::format("with all that it refers to, this is nested more than {} deep", depth_)};
  }
  ++depth_;
}

Slot Variables::add(std::string_view name, Location location) {
  if (all_.size() == program::kMaxSlots) {
    throw Refusal{location, fmt::format("there are more than {} variables here", program::kMaxSlots)};
  }
  all_.push_back({name, location});
  return Slot(all_.size() - 1);
}

std::string counted(std::size_t least, std::size_t most, std::string_view noun) {
  constexpr std::size_t kUnbounded = 255;
  if (least == most) return counted(least, noun);
  if (most >= kUnbounded) return "at least " + counted(least, noun);
  return fmt::format("{} {} {} {}s", least, least + 1 == most ? "or" : "to", most, noun);
}

}  // namespace regraft::lang
