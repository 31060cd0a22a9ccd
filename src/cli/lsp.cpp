#include <fmt/format.h>

#include <charconv>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "cli/command.hpp"
#include "cli/lsp_text.hpp"
#include "lang/compile.hpp"
#include "lang/editor.hpp"
#include "lang/tokens.hpp"
#include "regraft/format.hpp"
#include "support/fail.hpp"

namespace regraft::cli {
namespace {

using Json = nlohmann::json;

enum ErrorCode : int {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kMethodNotFound = -32601,
  kInvalidParams = -32602
};

/// The next message's content, or nothing at the end of the input.
std::optional<std::string> receive() {
  constexpr std::string_view kHeader = "Content-Length: ";
  constexpr std::size_t kLongest = 256 << 20;
  std::optional<std::size_t> length;
  for (std::string line; std::getline(std::cin, line) && line != "\r" && !line.empty();) {
    if (line.starts_with(kHeader))
      std::from_chars(line.data() + kHeader.size(), line.data() + line.size(), length.emplace());
  }
  if (!std::cin) return std::nullopt;
  if (!length || *length > kLongest)
    fail("a message has no usable Content-Length; this command is for editors to start");
  std::string content(*length, '\0');
  return std::cin.read(content.data(), static_cast<std::streamsize>(*length)) ? std::optional(content) : std::nullopt;
}

void send(Json message) {
  message["jsonrpc"] = "2.0";
  const std::string content = message.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::cout << "Content-Length: " << content.size() << "\r\n\r\n" << content << std::flush;
}

void send_error(const Json& id, ErrorCode code, std::string_view message) {
  send({{"id", id}, {"error", {{"code", code}, {"message", message}}}});
}

Json range(Position start, Position end) {
  const auto json = [](Position at) { return Json{{"line", at.line}, {"character", at.character}}; };
  return {{"start", json(start)}, {"end", json(end)}};
}

Json range(const Diagnostic& diagnostic) {
  const auto at = [&](std::size_t column) {
    return Position{diagnostic.line - 1, code_units(diagnostic.source_line, column - 1)};
  };
  return range(at(diagnostic.column), at(diagnostic.column + diagnostic.length));
}

/// An error in an imported file shows at the top of this one, with a link to its place.
Json diagnostics_of(const program::SourceFile& file) {
  Json all = Json::array();
  bool shown = false;
  for (const Diagnostic& found : lang::compile({&file, 1}, lang::Warnings::Find).diagnostics) {
    const bool here = found.file == file.name;
    const std::string message = found.hint.empty() ? found.message : fmt::format("{}; {}", found.message, found.hint);
    if (found.severity != Severity::Note) {
      shown = here || found.severity == Severity::Error;
      if (!shown) continue;
      all.push_back({{"range", here ? range(found) : range({}, {})},
                     {"severity", found.severity == Severity::Error ? 1 : 2},
                     {"source", "regraft"},
                     {"message", here ? message : fmt::format("{}:{}: {}", found.file, found.line, message)}});
    }
    if (shown && (found.severity == Severity::Note || !here)) {
      const Json location{{"uri", uri_of(found.file)}, {"range", range(found)}};
      all.back()["relatedInformation"].push_back({{"location", location}, {"message", message}});
    }
  }
  return all;
}

Json completions(const program::SourceFile& file, std::size_t offset) {
  static constexpr int kKinds[] = {14, 7, 3, 6, 21, 10, 9};  // The protocol's numbers, by Completion::Category.
  Json items = Json::array();
  for (const auto& [label, category, detail] : lang::complete(file, offset)) {
    items.push_back({{"label", label},
                     {"kind", kKinds[static_cast<int>(category)]},
                     {"detail", detail},
                     {"sortText", (category == lang::Completion::Category::Attribute ? "0" : "1") + label}});
  }
  return items;
}

Json hover(const program::SourceFile& file, std::size_t offset) {
  const std::string text = lang::describe(file, offset);
  return text.empty() ? Json() : Json{{"contents", {{"kind", "markdown"}, {"value", text}}}};
}

Json definition(const program::SourceFile& file, std::size_t offset, const std::string& uri) {
  const auto origin = lang::find_origin(file, offset);
  if (!origin) return {};
  const auto& [name, text] = origin->file;
  return {{"uri", name == file.name ? uri : uri_of(name)},
          {"range", range(position_of(text, origin->begin), position_of(text, origin->end))}};
}

Json formatting(const program::SourceFile& file) {
  try {
    const std::string formatted = format_rules(file.text);
    if (formatted == file.text) return Json::array();
    return Json::array({Json{{"range", range({}, position_of(file.text, file.text.size()))}, {"newText", formatted}}});
  } catch (const Error&) {
    return {};  // The syntax error is among the diagnostics already.
  }
}

class Server {
 public:
  /// Returns the exit code.
  int run() {
    while (const auto content = receive()) {
      const Json message = Json::parse(*content, nullptr, false);
      if (!message.is_object()) {
        send_error(nullptr, kParseError, "the message is not a JSON object");
      } else if (message.contains("method") && message["method"] == "exit") {
        break;
      } else if (message.contains("method")) {
        handle(message);
      }
    }
    return shut_down_ ? 0 : 1;
  }

 private:
  void handle(const Json& message) {
    static const Json kNothing;
    const Json& params = message.contains("params") ? message["params"] : kNothing;
    try {
      const auto method = message["method"].get<std::string>();
      if (!message.contains("id")) return notice(method, params);
      if (shut_down_) return send_error(message["id"], kInvalidRequest, "the server is shutting down");
      if (const auto result = answer(method, params)) return send({{"id", message["id"]}, {"result", *result}});
      send_error(message["id"], kMethodNotFound, fmt::format("unknown method {}", method));
    } catch (const std::exception& error) {
      if (message.contains("id")) send_error(message["id"], kInvalidParams, error.what());
    }
  }

  static std::string uri_in(const Json& params) { return params.at("textDocument").at("uri").get<std::string>(); }
  static void publish(const std::string& uri, const Json& diagnostics) {
    send({{"method", "textDocument/publishDiagnostics"}, {"params", {{"uri", uri}, {"diagnostics", diagnostics}}}});
  }

  void update(const std::string& uri, const Json& holder) {
    const auto& file = documents_[uri] = {path_of(uri), lang::normalize(holder.at("text").get<std::string>())};
    publish(uri, diagnostics_of(file));
  }

  void notice(std::string_view method, const Json& params) {
    if (method == "textDocument/didOpen") {
      update(uri_in(params), params.at("textDocument"));
    } else if (method == "textDocument/didChange") {
      const Json& changes = params.at("contentChanges");
      update(uri_in(params), changes.at(changes.size() - 1));
    } else if (method == "textDocument/didSave") {  // Imports are read from disk, so any document may be affected.
      for (const auto& [uri, file] : documents_) publish(uri, diagnostics_of(file));
    } else if (method == "textDocument/didClose") {
      documents_.erase(uri_in(params));
      publish(uri_in(params), Json::array());
    }
  }

  const program::SourceFile& document(const Json& params) const {
    const auto found = documents_.find(uri_in(params));
    if (found == documents_.end()) fail("{} is not open", uri_in(params));
    return found->second;
  }
  std::size_t offset(const Json& params) const {
    const Json& position = params.at("position");
    return offset_of(document(params).text,
                     {position.at("line").get<std::size_t>(), position.at("character").get<std::size_t>()});
  }

  std::optional<Json> answer(std::string_view method, const Json& params) {
    if (method == "textDocument/completion") return completions(document(params), offset(params));
    if (method == "textDocument/hover") return hover(document(params), offset(params));
    if (method == "textDocument/definition") return definition(document(params), offset(params), uri_in(params));
    if (method == "textDocument/formatting") return formatting(document(params));
    if (method == "initialize") {
      return Json::parse(R"({"serverInfo": {"name": "regraft"}, "capabilities": {
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "completionProvider": {"triggerCharacters": ["."]},
        "hoverProvider": true, "definitionProvider": true, "documentFormattingProvider": true}})");
    }
    if (method != "shutdown") return std::nullopt;
    shut_down_ = true;
    return Json();
  }

  std::map<std::string, program::SourceFile> documents_;  ///< By URI.
  bool shut_down_ = false;
};

bool stdio = false;

const Registration kLsp(160, {.name = "lsp",
                              .summary = "Run the language server for rule files; editors start this",
                              .examples = {"regraft lsp"},
                              .arguments = {{"--stdio", &stdio, "Use standard input and output, as it does anyway"}},
                              .run = [] { return Server().run(); }});

}  // namespace
}  // namespace regraft::cli
