#include "support/process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "support/fail.hpp"

namespace regraft {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using Stream = std::unique_ptr<std::FILE, Close>;

/// A nameless file. Unlike a pipe it never fills, so neither side can wait for the other.
Stream stream_of(std::string_view bytes) {
  Stream file(std::tmpfile());
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    fail("cannot write a temporary file: {}", std::generic_category().message(errno));
  }
  return file;
}

std::string contents(const Stream& file) {
  std::string bytes(::lseek(::fileno(file.get()), 0, SEEK_END), '\0');
  if (::pread(::fileno(file.get()), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    fail("cannot read a temporary file: {}", std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace

std::optional<Finished> run_program(std::vector<std::string> command, std::string_view input) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  const std::array streams{stream_of(input), stream_of(""), stream_of("")};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    ::posix_spawn_file_actions_adddup2(&actions, ::fileno(streams[standard].get()), standard);
  }
  pid_t child = 0;
  const int code = ::posix_spawnp(&child, words.front(), &actions, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code == ENOENT) return std::nullopt;
  if (code != 0) fail("cannot run '{}': {}", command.front(), std::generic_category().message(code));
  int status = -1;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return Finished{status == 0, contents(streams[STDOUT_FILENO]), contents(streams[STDERR_FILENO])};
}

}  // namespace regraft
