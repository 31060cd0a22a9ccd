#include "verify/isolate.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <list>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include "support/fail.hpp"

namespace regraft::verify {
namespace {

constexpr int kPatienceSeconds = 30;
// A child's message ends in one of these. They occur in results too, so a message starts with its length.
constexpr char kResult = 'r', kError = 'e';

[[noreturn]] void fail_to(std::string_view action) { fail("cannot {}: {}", action, std::strerror(errno)); }

/// A crash must end the child quietly, whatever handlers the host program has.
void prepare_to_crash() {
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF, SIGINT, SIGPIPE}) {
    std::signal(number, SIG_DFL);
  }
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::dup2(::open("/dev/null", O_WRONLY), STDERR_FILENO);
  restart_watchdog(kPatienceSeconds);
}

[[noreturn]] void serve(const Job& job, std::size_t index, std::span<std::uint8_t> journal, int descriptor) {
  prepare_to_crash();
  std::string message;
  try {
    message = job(index, journal) + kResult;
  } catch (const std::exception& error) {
    message = std::string(error.what()) + kError;
  }
  if (std::FILE* pipe = ::fdopen(descriptor, "w")) {
    const std::size_t size = message.size();
    std::fwrite(&size, sizeof size, 1, pipe);
    std::fwrite(message.data(), 1, size, pipe);
    std::fclose(pipe);
  }
  ::_exit(0);
}

/// One job, and the process that is at it.
class Worker {
 public:
  Worker(std::size_t index, std::size_t journal_size) : index(index) {
    void* const memory = ::mmap(nullptr, journal_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) fail_to("get memory to share with a child process");
    journal_ = {static_cast<std::uint8_t*>(memory), journal_size};
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (process_ > 0) ::kill(process_, SIGKILL);
    reap();
    ::munmap(journal_.data(), journal_.size());
  }

  void start(const Job& job) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("make a pipe");
    descriptor = ends[0];
    process_ = ::fork();
    if (process_ == 0) serve(job, index, journal_, ends[1]);
    ::close(ends[1]);
    if (process_ < 0) fail_to("start a child process");
    ++starts;
  }

  /// Reads what is ready. False once the process has ended.
  bool receive() {
    std::array<char, 16384> buffer;
    const ssize_t count = ::read(descriptor, buffer.data(), buffer.size());
    if (count > 0) received_.append(buffer.data(), count);
    if (count > 0 || (count < 0 && errno == EINTR)) return true;
    reap();
    return false;
  }

  /// Nothing if the process died before its message was whole.
  std::optional<std::string> take_result() {
    const std::string message = std::exchange(received_, {});
    std::size_t size = 0;
    if (message.size() <= sizeof size) return std::nullopt;
    std::memcpy(&size, message.data(), sizeof size);
    if (message.size() != sizeof size + size) return std::nullopt;
    std::string body = message.substr(sizeof size, size - 1);
    if (message.back() == kError) throw Error(body);
    return body;
  }

  const std::size_t index;
  std::size_t starts = 0;
  int descriptor = -1;

 private:
  void reap() {
    if (descriptor >= 0) ::close(std::exchange(descriptor, -1));
    while (process_ > 0 && ::waitpid(process_, nullptr, 0) < 0 && errno == EINTR) continue;
    process_ = -1;
  }

  std::span<std::uint8_t> journal_;
  pid_t process_ = -1;
  std::string received_;
};

}  // namespace

void run_isolated(std::size_t count, const Isolation& isolation, const Job& job, const Delivery& deliver) {
  const std::size_t most =
      isolation.processes != 0 ? isolation.processes : std::max(1U, std::thread::hardware_concurrency());
  std::list<Worker> workers;
  std::map<std::size_t, std::optional<std::string>> finished;
  for (std::size_t started = 0, delivered = 0; delivered < count;) {
    while (started < count && workers.size() < most) workers.emplace_back(started++, isolation.journal_size).start(job);
    std::vector<pollfd> pipes;
    for (const Worker& worker : workers) pipes.push_back({.fd = worker.descriptor, .events = POLLIN});
    if (::poll(pipes.data(), pipes.size(), -1) < 0 && errno != EINTR) fail_to("wait for a child process");
    auto next = workers.begin();
    for (const pollfd& pipe : pipes) {
      const auto worker = next++;
      if (pipe.revents == 0 || worker->receive()) continue;
      std::optional<std::string> result = worker->take_result();
      if (!result && worker->starts <= isolation.restarts) {
        worker->start(job);
      } else {
        finished.emplace(worker->index, std::move(result));
        workers.erase(worker);
      }
    }
    for (; finished.contains(delivered); ++delivered) deliver(delivered, finished.extract(delivered).mapped());
  }
}

void restart_watchdog(int seconds) {
  const itimerval limit{.it_value = {.tv_sec = seconds}};
  ::setitimer(ITIMER_PROF, &limit, nullptr);
}

}  // namespace regraft::verify
