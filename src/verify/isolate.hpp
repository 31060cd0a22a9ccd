#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

// ONNX Runtime can crash or hang on an odd model, so whatever calls it runs in a child process.
namespace regraft::verify {

struct Isolation {
  std::size_t processes = 0;     ///< How many run at once; 0 for one on each core.
  std::size_t journal_size = 1;  ///< In bytes.
  std::size_t restarts = 1;      ///< How often a job whose process dies is started again.
};

/// A job's journal starts as zeros and survives its process, so a restarted job can see where it died.
using Job = std::function<std::string(std::size_t index, std::span<std::uint8_t> journal)>;
/// Gets nothing for a job that died every time.
using Delivery = std::function<void(std::size_t index, const std::optional<std::string>& result)>;

/// Runs the jobs 0 to `count - 1` and delivers their results in that order. What a job throws is thrown here as Error.
void run_isolated(std::size_t count, const Isolation& isolation, const Job& job, const Delivery& deliver);

/// Within a job: its process dies if it uses this much CPU time before calling this again. It starts with 30 seconds.
void restart_watchdog(int seconds);

}  // namespace regraft::verify
