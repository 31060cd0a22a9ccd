#include "onnx/schema.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <ranges>

#include "onnx/decode.hpp"
#include "onnx/schema_table.hpp"
#include "support/wire.hpp"

namespace regraft::onnx {
namespace {

#include "onnx/schema_table.inc"

using wire::Field;
using wire::Fields;
using wire::find_bytes;
using wire::find_integer;

std::string_view read_doc(std::string_view message) {
  return {kSchemaDocs + find_integer(message, table::doc::kOffset),
          static_cast<std::size_t>(find_integer(message, table::doc::kLength))};
}

Formal read_formal(std::string_view message) {
  using namespace table::formal;
  return {.name = Symbol(find_bytes(message, kName)),
          .arity = static_cast<Arity>(find_integer(message, kArity)),
          .dtypes = static_cast<std::uint64_t>(find_integer(message, kDTypes)),
          .type_variable = Symbol(find_bytes(message, kTypeVariable))};
}

AttributeKind kind_of(proto::attribute::Type type) {
  using proto::attribute::Type;
  switch (type) {
    case Type::Int: return AttributeKind::Int;
    case Type::Float: return AttributeKind::Float;
    case Type::String: return AttributeKind::String;
    case Type::Ints: return AttributeKind::Ints;
    case Type::Floats: return AttributeKind::Floats;
    case Type::Strings: return AttributeKind::Strings;
    case Type::Tensor: return AttributeKind::Tensor;
    case Type::Graph: return AttributeKind::Graph;
    default: return AttributeKind::Other;
  }
}

AttributeSchema read_attribute(std::string_view message) {
  using namespace table::attribute;
  return {.name = Symbol(find_bytes(message, kName)),
          .kind = kind_of(static_cast<proto::attribute::Type>(find_integer(message, kType))),
          .required = find_integer(message, kRequired) != 0,
          .default_value = decode_attribute(find_bytes(message, kDefault)).value,
          .doc = read_doc(find_bytes(message, kDoc))};
}

Schema read_version(Op op, std::string_view message) {
  using namespace table::version;
  Schema schema{.op = op};
  for (const Field& field : Fields(message)) {
    switch (field.number) {
      case kSince: schema.since = field.integer(); break;
      case kDeprecated: schema.deprecated = field.integer() != 0; break;
      case kInput: schema.inputs.push_back(read_formal(field.bytes())); break;
      case kOutput: schema.outputs.push_back(read_formal(field.bytes())); break;
      case kMinInputs: schema.min_inputs = field.integer(); break;
      case kMaxInputs: schema.max_inputs = field.integer(); break;
      case kMinOutputs: schema.min_outputs = field.integer(); break;
      case kMaxOutputs: schema.max_outputs = field.integer(); break;
      case kAttribute: schema.attributes.push_back(read_attribute(field.bytes())); break;
      default: schema.doc = read_doc(field.bytes());
    }
  }
  return schema;
}

constexpr std::string_view kCommutative[] = {"Add",  "And", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal", "Max",
                                             "Mean", "Min", "Mul",        "Or",        "Sum",        "Xor"};
/// These broadcast, as the commutative ones do.
constexpr std::string_view kOrderedBroadcasting[] = {"BitShift", "Div",         "Greater",      "GreaterOrEqual",
                                                     "Less",     "LessOrEqual", "Mod",          "PRelu",
                                                     "Pow",      "Sub",         "StringConcat", "Where"};
constexpr std::string_view kRandom[] = {"Bernoulli",        "Multinomial",   "RandomNormal",
                                        "RandomNormalLike", "RandomUniform", "RandomUniformLike"};

struct Operator {
  std::string_view encoded_versions;
  int newest_opset = 0;
  bool commutative = false, broadcasting = false, random = false;
  std::atomic<bool> decoded = false;
  std::vector<Schema> versions;
};

struct Domain {
  Symbol name;
  int newest_opset = 0;
  std::vector<std::string_view> operator_names;
};

/// Interns every operator's name at once, so that a look-up is an index. Versions are decoded on demand.
class Catalogue {
 public:
  Catalogue() {
    for (const Field& domain : Fields({kSchemaTable, sizeof kSchemaTable - 1})) add_domain(domain.bytes());
    for (const std::string_view name : kCommutative) find(Op(name))->commutative = find(Op(name))->broadcasting = true;
    for (const std::string_view name : kOrderedBroadcasting) find(Op(name))->broadcasting = true;
    for (const std::string_view name : kRandom) find(Op(name))->random = true;
  }

  Operator* find(Op op) const { return op.index() < by_index_.size() ? by_index_[op.index()] : nullptr; }

  const Operator* find_decoded(Op op) {
    Operator* const entry = find(op);
    if (entry != nullptr && !entry->decoded.load(std::memory_order_acquire)) decode(op, *entry);
    return entry;
  }

  const Domain* find(Symbol domain) const {
    const auto found = std::ranges::find(domains_, domain, &Domain::name);
    return found == domains_.end() ? nullptr : &*found;
  }

 private:
  void add_domain(std::string_view message) {
    Domain domain{Symbol(find_bytes(message, table::domain::kName)),
                  static_cast<int>(find_integer(message, table::domain::kNewestOpset))};
    for (const Field& field : Fields(message)) {
      if (field.number != table::domain::kOperator) continue;
      const Op op(domain.name.text(), find_bytes(field.bytes(), table::op::kName));
      domain.operator_names.push_back(op.name());
      Operator& entry = operators_.emplace_back();
      entry.encoded_versions = find_bytes(field.bytes(), table::op::kVersions);
      entry.newest_opset = domain.newest_opset;
      by_index_.resize(std::max<std::size_t>(by_index_.size(), op.index() + 1));
      by_index_[op.index()] = &entry;
    }
    domains_.push_back(std::move(domain));
  }

  [[gnu::noinline]] void decode(Op op, Operator& entry) {
    const std::scoped_lock lock(mutex_);
    if (entry.decoded) return;
    for (const Field& field : Fields(entry.encoded_versions)) entry.versions.push_back(read_version(op, field.bytes()));
    entry.decoded = true;
  }

  std::mutex mutex_;
  std::vector<Domain> domains_;
  std::deque<Operator> operators_;
  std::vector<Operator*> by_index_;
};

Catalogue& catalogue() {
  static auto* const instance = new Catalogue;  // Never destroyed: schemas live for ever.
  return *instance;
}

bool has_trait(Op op, bool Operator::* trait) {
  const Operator* entry = catalogue().find(op);
  return entry != nullptr && entry->*trait;
}

const Formal* governing(const std::vector<Formal>& formals, std::size_t slot) {
  if (slot < formals.size()) return &formals[slot];
  return !formals.empty() && formals.back().arity == Arity::Variadic ? &formals.back() : nullptr;
}

}  // namespace

const AttributeSchema* Schema::attribute(Symbol name) const {
  const auto found = std::ranges::find(attributes, name, &AttributeSchema::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::optional<std::size_t> Schema::input_slot(Symbol name) const {
  const auto found = std::ranges::find(inputs, name, &Formal::name);
  return found == inputs.end() ? std::nullopt : std::optional<std::size_t>(found - inputs.begin());
}

const Formal* Schema::input(std::size_t slot) const { return governing(inputs, slot); }

const Formal* Schema::output(std::size_t slot) const { return governing(outputs, slot); }

std::span<const Schema> schema_versions(Op op) {
  const Operator* entry = catalogue().find_decoded(op);
  return entry == nullptr ? std::span<const Schema>() : entry->versions;
}

const Schema* find_schema(Op op, std::int64_t opset) {
  const Operator* entry = catalogue().find_decoded(op);
  if (entry == nullptr || opset > entry->newest_opset) return nullptr;
  for (const Schema& schema : entry->versions | std::views::reverse) {
    if (schema.since <= opset) return schema.deprecated ? nullptr : &schema;
  }
  return nullptr;
}

int newest_opset(Symbol domain) {
  const Domain* entry = catalogue().find(domain);
  return entry == nullptr ? 0 : entry->newest_opset;
}

std::span<const std::string_view> operator_names(Symbol domain) {
  const Domain* entry = catalogue().find(domain);
  return entry == nullptr ? std::span<const std::string_view>() : entry->operator_names;
}

bool is_commutative(Op op) { return has_trait(op, &Operator::commutative); }

bool is_broadcasting(Op op) { return has_trait(op, &Operator::broadcasting); }

bool is_random(Op op) { return has_trait(op, &Operator::random); }

bool is_ever_attribute(Op op, Symbol name) {
  return std::ranges::any_of(schema_versions(op), [&](const Schema& schema) { return schema.attribute(name); });
}

}  // namespace regraft::onnx
