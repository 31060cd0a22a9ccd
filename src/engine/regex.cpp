#include "engine/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "support/fail.hpp"

namespace regraft::engine {
namespace {

PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

[[noreturn]] void fail_with(int code, std::string_view pattern) {
  char message[200] = {};
  pcre2_get_error_message(code, reinterpret_cast<PCRE2_UCHAR*>(message), sizeof message);
  fail("in the regular expression {:?}: {}", pattern, message);
}

}  // namespace

struct Regexes::Compiled {
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code{nullptr, pcre2_code_free};
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match{pcre2_match_data_create(1, nullptr),
                                                                            pcre2_match_data_free};
};

bool Regexes::search(std::string_view pattern, std::string_view text) {
  auto found = compiled_.find(pattern);
  if (found == compiled_.end()) {
    int code = 0;
    PCRE2_SIZE offset = 0;
    auto regex = std::make_shared<Compiled>();
    regex->code.reset(
        pcre2_compile(units(pattern), pattern.size(), PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &code, &offset, nullptr));
    if (!regex->code) fail_with(code, pattern);
    found = compiled_.emplace(pattern, std::move(regex)).first;
  }
  const Compiled& regex = *found->second;
  const int result = pcre2_match(regex.code.get(), units(text), text.size(), 0, 0, regex.match.get(), nullptr);
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) fail_with(result, pattern);
  return result >= 0;
}

}  // namespace regraft::engine
