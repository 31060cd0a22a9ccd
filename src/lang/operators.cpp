#include "lang/operators.hpp"

#include <algorithm>
#include <climits>

#include "lang/literals.hpp"
#include "support/text.hpp"

namespace regraft::lang {
namespace {

using onnx::AttributeKind;
using onnx::Schema;

std::span<const Schema> all_versions(const Context& context, Op op) {
  const auto declared = context.declared.find(op);
  return declared != context.declared.end() ? std::span(&declared->second, 1) : onnx::schema_versions(op);
}

bool is_open(const Context& context, std::span<const Op> ops) {
  return ops.empty() || std::ranges::any_of(ops, [&](Op op) { return all_versions(context, op).empty(); });
}

std::vector<const Schema*> live_schemas(const Context& context, std::span<const Op> ops) {
  std::vector<const Schema*> live;
  for (const Op op : ops) {
    const auto versions = schemas_of(context, op);
    for (const Schema& schema : versions) {
      if (!schema.deprecated || &schema == versions.data()) live.push_back(&schema);
    }
  }
  return live;
}

std::string subject(std::span<const Op> ops) {
  return ops.size() == 1 ? std::string(ops.front().name()) : "each of these operators";
}

std::vector<Op> resolve_qualified(Context& context, const Term& name) {
  const Term& alias = name[0];
  const Definition* definition = context.names.find(alias.text, alias.location);
  if (definition == nullptr && context.names.is_complete(alias.location)) {
    context.findings.error(alias.location, fmt::format("unknown domain '{}'", alias.text),
                           fmt::format("declare it: domain {0} = \"com.{0}\" version 1", alias.text));
  } else if (definition == nullptr) {
    context.findings.follow_up();
  } else if (definition->as<syntax::Domain>() == nullptr) {
    context.misused(alias, *definition, "a domain");
  } else {
    const Op op(definition->domain.text(), name.text);
    if (onnx::newest_opset(definition->domain) == 0 || !onnx::schema_versions(op).empty()) return {op};
    context.findings.error(name.location, fmt::format("{} has no operator '{}'", definition->domain.text(), name.text),
                           suggestion(name.text, onnx::operator_names(definition->domain)));
  }
  return {};
}

std::vector<Op> resolve_set(Context& context, Definition& definition, const Term& use) {
  context.check_once(definition, use.location, [&] {
    const Descent descent(context, use.location);
    for (const Term& member : definition.as<syntax::OperatorSet>()->members) {
      for (const Op op : resolve_operators(context, member)) {
        if (std::ranges::count(definition.ops, op) == 0) definition.ops.push_back(op);
      }
    }
  });
  return definition.state == Definition::State::Checked ? definition.ops : std::vector<Op>();
}

/// Whether a term could be a value of that kind. Only literals and lists of them can be seen not to be.
bool suits(const Term& value, AttributeKind kind) {
  const bool is_list = kind == AttributeKind::Ints || kind == AttributeKind::Floats || kind == AttributeKind::Strings;
  if (kind >= AttributeKind::Tensor) return true;
  switch (value.kind) {
    case Kind::Unary: return value[0].kind != Kind::Number || suits(value[0], kind);
    case Kind::Optional: return suits(value[0], kind);
    case Kind::String: return kind == AttributeKind::String;
    case Kind::Number:
      return kind == AttributeKind::Float ||
             (kind == AttributeKind::Int && value.text.find_first_of(".eE") == std::string_view::npos);
    case Kind::Alternatives:
      return std::ranges::all_of(value.parts, [&](const Term& option) { return suits(option, kind); });
    case Kind::List: {
      const auto element = kind == AttributeKind::Ints     ? AttributeKind::Int
                           : kind == AttributeKind::Floats ? AttributeKind::Float
                                                           : AttributeKind::String;
      return is_list && std::ranges::all_of(value.parts, [&](const Term& item) { return suits(item, element); });
    }
    default: return true;
  }
}

/// False after an error.
bool check_keyword(Context& context, std::span<const Op> ops, const Term& keyword) {
  const Symbol name(keyword.text);
  std::optional<AttributeKind> wanted;
  std::vector<std::string_view> known;
  for (const Op op : ops) {
    for (const Schema& schema : all_versions(context, op)) {
      const auto* attribute = schema.attribute(name);
      if (schema.input_slot(name) || (attribute != nullptr && suits(keyword[0], attribute->kind))) return true;
      if (attribute != nullptr) wanted = attribute->kind;
      for (const auto& other : schema.attributes) known.push_back(other.name.text());
      for (const auto& input : schema.inputs) known.push_back(input.name.text());
    }
  }
  if (wanted) {
    check_attribute_value(context, keyword.text, keyword[0], *wanted);
  } else {
    context.findings.error(keyword.head(),
                           ops.size() == 1 ? fmt::format("{} has no attribute '{}'", ops.front().name(), keyword.text)
                                           : fmt::format("none of these operators has an attribute '{}'", keyword.text),
                           suggestion(keyword.text, known));
  }
  return false;
}

/// How far a call is from suiting one version, from best to worst.
struct Fit {
  enum Fault : std::uint8_t { None, MissingAttribute, MissingInput, GivenTwice, InputCount };
  bool knows_every_name = true;
  Fault fault = None;
  std::string_view name;
};

Fit fit(const Schema& schema, const Arguments& arguments, Side side) {
  const std::size_t given =
      std::ranges::count_if(arguments.inputs, [](const Term* input) { return input->kind != Kind::Spread; });
  const auto named = [&](Symbol name) { return std::ranges::count(arguments.keywords, name.text(), &Term::text) != 0; };
  const bool knows = std::ranges::all_of(arguments.keywords, [&](const Term* keyword) {
    return schema.attribute(Symbol(keyword->text)) != nullptr || schema.input_slot(Symbol(keyword->text));
  });
  if (given > static_cast<std::size_t>(schema.max_inputs)) return {knows, Fit::InputCount};
  bool names_an_input = false;
  for (std::size_t slot = 0; slot < schema.inputs.size(); ++slot) {
    const Symbol name = schema.inputs[slot].name;
    if (named(name) && slot < given) return {knows, Fit::GivenTwice, name.text()};
    names_an_input |= named(name);
  }
  for (std::size_t slot = given; !arguments.has_spread && slot < static_cast<std::size_t>(schema.min_inputs); ++slot) {
    const onnx::Formal& input = *schema.input(slot);
    if (input.arity == onnx::Arity::Optional || named(input.name)) continue;
    // `**attrs` may bring what is an attribute in another version.
    if (side == Side::Replacement && !arguments.attributes.empty() && onnx::is_ever_attribute(schema.op, input.name))
      continue;
    return {knows, names_an_input ? Fit::MissingInput : Fit::InputCount, input.name.text()};
  }
  for (const auto& attribute : schema.attributes) {
    const bool missing = attribute.required && arguments.attributes.empty() && !named(attribute.name);
    if (missing) return {knows, Fit::MissingAttribute, attribute.name.text()};
  }
  return {knows};
}

std::string allowed_counts(std::span<const Schema* const> schemas, int Schema::* least, int Schema::* most,
                           std::string_view noun) {
  int lowest = INT_MAX;
  int highest = 0;
  for (const Schema* schema : schemas) {
    lowest = std::min(lowest, schema->*least);
    highest = std::max(highest, schema->*most);
  }
  return counted(lowest, highest, noun);
}

}  // namespace

Op standard_operator(std::string_view name) {
  return std::ranges::binary_search(onnx::operator_names(), name) ? Op(name) : Op();
}

std::vector<Op> resolve_operators(Context& context, const Term& name) {
  if (name.kind == Kind::Qualified) return resolve_qualified(context, name);
  if (Definition* definition = context.names.find(name.text, name.location)) {
    if (definition->as<syntax::OperatorSet>() != nullptr) return resolve_set(context, *definition, name);
    context.misused(name, *definition, "an operator");
    return {};
  }
  if (const Op op = standard_operator(name.text)) return {op};
  const auto known = onnx::operator_names();
  context.unknown("operator", name, {known.begin(), known.end()});
  return {};
}

std::span<const Schema> schemas_of(const Context& context, Op op) {
  auto versions = all_versions(context, op);
  while (!op.domain() && versions.size() > 1 && versions[1].since <= kOldestOpset) versions = versions.subspan(1);
  return versions;
}

Arguments::Arguments(Context& context, const Term& call) {
  constexpr std::size_t kMostKeywords = 1000;
  for (const Term& argument : std::span(call.parts).subspan(1)) {
    if (argument.kind == Kind::Attributes) {
      attributes.push_back(&argument);
    } else if (argument.kind != Kind::Keyword) {
      if (!keywords.empty() || !attributes.empty())
        context.error(argument.location, "inputs come before named arguments");
      inputs.push_back(&argument);
      has_spread |= argument.kind == Kind::Spread;
    } else if (std::ranges::count(keywords, argument.text, &Term::text) != 0) {
      context.error(argument.head(), "'{}' is given twice", argument.text);
    } else if (keywords.size() == kMostKeywords) {
      throw Refusal{argument.head(), fmt::format("a call may have at most {} named arguments", kMostKeywords)};
    } else {
      keywords.push_back(&argument);
    }
  }
}

bool is_attribute(const Context& context, std::span<const Op> ops, Symbol name) {
  return is_open(context, ops) || std::ranges::any_of(ops, [&](Op op) {
           return std::ranges::any_of(all_versions(context, op),
                                      [&](const Schema& schema) { return schema.attribute(name) != nullptr; });
         });
}

std::optional<std::size_t> input_position(Context& context, std::span<const Op> ops, const Term& keyword) {
  std::optional<std::size_t> agreed;
  for (const Op op : ops) {
    std::optional<std::size_t> position;
    for (const Schema& schema : all_versions(context, op)) {
      if (const auto slot = schema.input_slot(Symbol(keyword.text))) position = slot;
    }
    if (op != ops.front() && position != agreed) {
      context.error(keyword.head(), "'{}' is not the same input of all these operators", keyword.text);
    }
    agreed = position;
  }
  return agreed;
}

void check_arguments(Context& context, std::span<const Op> ops, const Term& callee, const Arguments& arguments,
                     Side side) {
  if (is_open(context, ops)) return;
  bool named_well = true;
  for (const Term* keyword : arguments.keywords) named_well &= check_keyword(context, ops, *keyword);
  const std::vector<const Schema*> schemas = live_schemas(context, ops);
  Fit best{false, Fit::InputCount};
  for (const Schema* schema : schemas) {
    const Fit next = fit(*schema, arguments, side);
    if (std::pair(!next.knows_every_name, next.fault) <= std::pair(!best.knows_every_name, best.fault)) best = next;
  }
  const Location at = callee.location;
  if (best.fault == Fit::InputCount) {
    const std::size_t given = arguments.inputs.size();
    const bool in_range = std::ranges::any_of(schemas, [&](const Schema* schema) {
      return std::cmp_less_equal(schema->min_inputs, given) && std::cmp_less_equal(given, schema->max_inputs);
    });
    if (!in_range) {
      context.error(at, "{} takes {}, not {}", subject(ops),
                    allowed_counts(schemas, &Schema::min_inputs, &Schema::max_inputs, "input"), given);
    } else if (named_well) {
      context.error(at, "no version of {} has both {} and these attributes", subject(ops), counted(given, "input"));
    }
  } else if (best.fault == Fit::GivenTwice) {
    context.error(at, "the input '{}' is given both by position and by name", best.name);
  } else if (best.fault == Fit::MissingInput && named_well) {
    context.error(at, "{} needs the input '{}'", subject(ops), best.name);
  } else if (best.fault == Fit::MissingAttribute && named_well && side == Side::Replacement) {
    context.error(at, "{} needs the attribute '{}'", subject(ops), best.name);
  } else if (best.fault == Fit::MissingAttribute && named_well && context.warn) {
    context.findings.warning(
        at, fmt::format("this never matches, since {} always has the attribute '{}'", subject(ops), best.name),
        fmt::format("add {}=_ or **_", best.name));
  }
}

void check_attribute_value(Context& context, std::string_view name, const Term& value, AttributeKind kind) {
  static constexpr std::string_view kKinds[] = {"a whole number",          "a number",          "a string",
                                                "a list of whole numbers", "a list of numbers", "a list of strings"};
  if (!suits(value, kind)) context.error(value.location, "'{}' is {}", name, kKinds[static_cast<int>(kind)]);
}

void check_output_count(Context& context, std::span<const Op> ops, std::size_t count, bool or_more, Location location) {
  if (is_open(context, ops)) return;
  const std::vector<const Schema*> schemas = live_schemas(context, ops);
  const auto allows = [&](const Schema* schema) {
    return std::cmp_less_equal(count, schema->max_outputs) &&
           (or_more || std::cmp_less_equal(schema->min_outputs, count));
  };
  if (std::ranges::any_of(schemas, allows)) return;
  context.findings.error(
      location,
      fmt::format("{} has {}, not {}", subject(ops),
                  allowed_counts(schemas, &Schema::min_outputs, &Schema::max_outputs, "output"), count),
      count == 1 ? "name them on a line of its own: a, b = ..." : "");
}

std::span<const std::string_view> attribute_kind_names() {
  static constexpr std::string_view kNames[] = {"int",    "float",   "string", "ints",
                                                "floats", "strings", "tensor", "graph"};
  return kNames;
}

}  // namespace regraft::lang
