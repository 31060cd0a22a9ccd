// Run by the build: writes libonnx's operator schemas as the C++ arrays that schema.cpp includes.

#include <fmt/format.h>
#include <fmt/os.h>
#include <onnx/defs/parser.h>
#include <onnx/defs/schema.h>

#include <cstdio>
#include <exception>
#include <map>
#include <string>

#include "onnx/schema_table.hpp"
#include "support/wire.hpp"

namespace {

namespace table = regraft::onnx::table;
using onnx::OpSchema;

class TableWriter {
 public:
  regraft::wire::Writer out;
  std::string docs;

  void write_domain(const std::string& name, const std::map<std::string, std::map<int, OpSchema>>& operators) {
    out.bytes(table::domain::kName, name);
    out.integer(table::domain::kNewestOpset,
                onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at(name).second);
    for (const auto& entry : operators) {
      out.message(table::domain::kOperator, [&] {
        out.bytes(table::op::kName, entry.first);
        out.message(table::op::kVersions, [&] {
          for (const auto& version : entry.second) out.message(1, [&] { write_version(version.second); });
        });
      });
    }
  }

 private:
  void write_version(const OpSchema& schema) {
    using namespace table::version;
    out.integer(kSince, schema.since_version());
    out.integer(kDeprecated, schema.deprecated() ? 1 : 0);
    for (const auto& input : schema.inputs()) out.message(kInput, [&] { write_formal(schema, input); });
    for (const auto& output : schema.outputs()) out.message(kOutput, [&] { write_formal(schema, output); });
    out.integer(kMinInputs, schema.min_input());
    out.integer(kMaxInputs, schema.max_input());
    out.integer(kMinOutputs, schema.min_output());
    out.integer(kMaxOutputs, schema.max_output());
    const std::map<std::string, OpSchema::Attribute> by_name(schema.attributes().begin(), schema.attributes().end());
    for (const auto& entry : by_name) out.message(kAttribute, [&] { write_attribute(entry.second); });
    write_doc(kDoc, schema.doc() != nullptr ? schema.doc() : "");
  }

  void write_formal(const OpSchema& schema, const OpSchema::FormalParameter& formal) {
    using namespace table::formal;
    std::uint64_t dtypes = 0;
    for (const onnx::DataType allowed : formal.GetTypes()) {
      constexpr std::string_view kPrefix = "tensor(";
      if (!allowed->starts_with(kPrefix)) continue;
      const std::string element = allowed->substr(kPrefix.size(), allowed->size() - kPrefix.size() - 1);
      dtypes |= std::uint64_t{1} << onnx::PrimitiveTypeNameMap::Lookup(element);
    }
    out.bytes(kName, formal.GetName());
    out.integer(kArity, formal.GetOption());
    out.integer(kDTypes, dtypes);
    if (formal.GetIsHomogeneous() && schema.typeConstraintMap().contains(formal.GetTypeStr())) {
      out.bytes(kTypeVariable, formal.GetTypeStr());
    }
  }

  void write_attribute(const OpSchema::Attribute& attribute) {
    using namespace table::attribute;
    out.bytes(kName, attribute.name);
    out.integer(kType, attribute.type);
    out.integer(kRequired, attribute.required ? 1 : 0);
    if (attribute.default_value.has_type()) out.bytes(kDefault, attribute.default_value.SerializeAsString());
    write_doc(kDoc, attribute.description);
  }

  void write_doc(std::uint32_t number, const std::string& text) {
    const auto [entry, is_new] = offsets_.emplace(text, docs.size());
    if (is_new) docs += text;
    const std::size_t offset = entry->second;
    out.message(number, [&] {
      out.integer(table::doc::kOffset, offset);
      out.integer(table::doc::kLength, text.size());
    });
  }

  std::map<std::string, std::size_t> offsets_;
};

void print_array(fmt::ostream& file, std::string_view name, std::string_view bytes) {
  constexpr std::size_t kBytesPerLine = 64;
  file.print("constexpr char {}[] =", name);
  for (std::size_t start = 0; start < bytes.size(); start += kBytesPerLine) {
    file.print("\n\"");
    for (const unsigned char byte : bytes.substr(start, kBytesPerLine)) file.print("\\{:o}", byte);
    file.print("\"");
  }
  file.print(";\n");
}

}  // namespace

int main(int /*count*/, char** arguments) try {
  std::map<std::string, std::map<std::string, std::map<int, OpSchema>>> domains;
  for (const OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas_with_history()) {
    domains[schema.domain()][schema.Name()].emplace(schema.since_version(), schema);
  }
  TableWriter writer;
  for (const auto& domain : domains) {
    writer.out.message(table::root::kDomain, [&] { writer.write_domain(domain.first, domain.second); });
  }
  fmt::ostream file = fmt::output_file(arguments[1]);
  print_array(file, "kSchemaTable", writer.out.str());
  print_array(file, "kSchemaDocs", writer.docs);
  file.close();
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
