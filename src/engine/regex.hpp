#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace regraft::engine {

/// Regular expressions, each compiled once.
class Regexes {
 public:
  /// Whether `pattern` occurs in `text`. Throws Error if the pattern is malformed or backtracks without end.
  bool search(std::string_view pattern, std::string_view text);

 private:
  struct Compiled;
  std::map<std::string, std::shared_ptr<Compiled>, std::less<>> compiled_;
};

}  // namespace regraft::engine
