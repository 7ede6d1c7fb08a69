// Formats log lines, and writes them from a thread that is allowed to block.
#include <pinshard/net/log.hpp>

#include "affinity.hpp"
#include "text.hpp"

#include <pinshard/reactor/detail/operating_system.hpp>
#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/detail/signal_mask.hpp>

#include <fmt/chrono.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <thread>
#include <vector>

namespace pinshard {
namespace {

constexpr std::size_t longest_message = std::size_t{8} * 1024;
constexpr std::size_t max_queued_bytes = std::size_t{1} << 20U;

std::atomic<log_level> min_level = log_level::info;
std::atomic<std::size_t> queued_bytes = 0;
std::atomic<std::uint64_t> dropped_lines = 0;

std::string make_line(log_level level, std::string_view message) {
  static constexpr std::array names{"debug", "info", "warning", "error", "notice"};
  const auto since_1970 = detail::os().wall_time().time_since_epoch();
  const detail::shard* shard = detail::shard::current_or_null();
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z {} {}{}{}\n", fmt::gmtime(since_1970 / 1s),
                     since_1970 % 1s / 1ms, names.at(static_cast<std::size_t>(level)),
                     shard != nullptr ? fmt::format("shard-{}: ", shard->index()) : "",
                     detail::escaped(message.substr(0, longest_message)),
                     message.size() > longest_message ? "..." : "");
}

void write_to_standard_error(std::string_view text) noexcept {
  while (!text.empty()) {
    const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

/// Never destroyed and never joined, because at exit its thread may be stuck in a write.
class log_writer {
 public:
  static log_writer& instance() {
    static auto* const only = new log_writer;
    return *only;
  }

  /// Lock-free, so that a shard never waits for a thread that has been descheduled.
  void push(std::string text) {
    auto* added = new line{.text = std::move(text), .older = nullptr};
    line* seen = newest_.load(std::memory_order_relaxed);
    for (bool pushed = false; !pushed;) {
      added->older = seen;
      pushed = newest_.compare_exchange_weak(seen, added, std::memory_order_release,
                                             std::memory_order_relaxed);
    }
    if (seen == nullptr) sem_post(&has_lines_);
  }

 private:
  struct line {
    std::string text;
    line* older;
  };

  log_writer() {
    sem_init(&has_lines_, 0, 0);
    const detail::signals_blocked inherited;
    std::thread([this] { write_forever(); }).detach();
    std::atexit([] { flush_log(); });
    detail::before_a_panic([]() noexcept { flush_log(250ms); });
  }

  [[noreturn]] void write_forever() {
    pthread_setname_np(pthread_self(), "log");
    // The first line may have come from a shard, whose core this thread would otherwise share.
    detail::unpin_this_thread();
    for (;;) {
      if (sem_wait(&has_lines_) == 0) write_queued();
    }
  }

  void write_queued() {
    std::vector<std::unique_ptr<line>> lines;
    for (line* at = newest_.exchange(nullptr, std::memory_order_acquire); at != nullptr;
         at = at->older) {
      lines.emplace_back(at);
    }
    // One write for each line, so that lines stay whole beside those of other processes.
    for (; !lines.empty(); lines.pop_back()) {
      write_to_standard_error(lines.back()->text);
      if (lines.size() == 1) report_drops();
      queued_bytes -= lines.back()->text.size();
    }
  }

  void report_drops() {
    const std::uint64_t dropped = dropped_lines;
    if (dropped == reported_drops_) return;
    write_to_standard_error(make_line(
        log_level::warning, fmt::format("{} log lines were dropped: standard error was too slow",
                                        dropped - std::exchange(reported_drops_, dropped))));
  }

  std::atomic<line*> newest_ = nullptr;
  sem_t has_lines_{};
  std::uint64_t reported_drops_ = 0;
};

}  // namespace

void set_log_level(log_level least) noexcept {
  min_level = least;
}

bool log_enabled(log_level level) noexcept {
  return level >= min_level.load(std::memory_order_relaxed);
}

bool flush_log(duration patience) noexcept {
  for (duration waited = 0ms; queued_bytes != 0; waited += 1ms) {
    if (waited >= patience) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

std::uint64_t dropped_log_lines() noexcept {
  return dropped_lines;
}

void detail::log_formatted(log_level level, fmt::string_view format, fmt::format_args args) {
  if (queued_bytes >= max_queued_bytes) {
    ++dropped_lines;
    return;
  }
  std::string line = make_line(level, fmt::vformat(format, args));
  if (os().take_log_line(line)) return;
  log_writer& writer = log_writer::instance();
  queued_bytes += line.size();
  writer.push(std::move(line));
}

}  // namespace pinshard
