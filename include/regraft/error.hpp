#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace regraft {

enum class Severity : std::uint8_t { Error, Warning, Note };

/// One finding about a place in a text file.
struct Diagnostic {
  Severity severity = Severity::Error;
  std::string file;
  std::uint32_t line = 0;    ///< From 1.
  std::uint32_t column = 0;  ///< From 1, in code points.
  std::uint32_t length = 0;  ///< In code points, within the line.
  std::string message;
  std::string hint;         ///< Shown beside the underline; may be empty.
  std::string source_line;  ///< The text of the line.
};

/// "FILE:LINE:COLUMN: error: MESSAGE", then the line with the place underlined. No final newline.
std::string to_string(const Diagnostic& diagnostic);

/// The input is at fault, or a request was refused. `what()` is a complete message that names the cause.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}
  explicit Error(std::vector<Diagnostic> diagnostics);

  /// Empty unless the fault has a place in a text file.
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace regraft
