#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "program/program.hpp"
#include "regraft/error.hpp"

namespace regraft::lang {

/// Collects errors and warnings. One that is found again, as in each use of a named pattern, counts once.
class Findings {
 public:
  void error(program::Location location, std::string message, std::string hint = {});
  void warning(program::Location location, std::string message, std::string hint = {});
  /// A second place that explains the finding just made.
  void note(program::Location location, std::string message);
  /// Something is wrong, but only as a consequence of an error that has been reported.
  void follow_up() { ++errors_; }

  /// Grows with every call of `error` and `follow_up`.
  std::size_t errors() const { return errors_; }
  /// Whether so many errors were found that the rest will not be shown.
  bool full() const;
  /// By file and place.
  std::vector<Diagnostic> diagnostics(std::span<const program::SourceFile> sources) const;

 private:
  struct Finding {
    Severity severity;
    program::Location location;
    std::string hint;
    program::Location note_location;
    std::string note;
  };
  void add(Severity severity, program::Location location, std::string message, std::string hint);

  std::map<std::tuple<std::uint32_t, std::uint32_t, std::string>, Finding> found_;
  Finding* last_ = nullptr;
  std::size_t errors_ = 0;
  std::size_t kept_[2] = {};  ///< By severity.
};

/// Thrown at a limit, to give up on the item that is being read.
struct Refusal {
  program::Location location;
  std::string message;
};

}  // namespace regraft::lang
