// Draws the progress line.
#include "progress_line.hpp"

#include "../common/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>

namespace load {

void show_progress(const std::stop_token& stop, const plan& wanted, const progress& live) {
  using clock = std::chrono::steady_clock;
  using seconds = std::chrono::duration<double>;
  constexpr auto tick = 100ms;
  constexpr const char* erase_line = "\r\033[K";

  const bool terminal = isatty(STDERR_FILENO) != 0;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any only_for_stopping;
  clock::time_point began = clock::now();

  for (unsigned ticks = 1;; ++ticks) {
    if (only_for_stopping.wait_for(lock, stop, tick, [&] { return stop.stop_requested(); })) break;
    std::string line;
    if (live.sending) {
      const seconds planned = wanted.sending_time();
      line = fmt::format("{:.0f} s of {:g} s: {} connections, {} requests checked",
                         std::min<seconds>(clock::now() - began, planned).count(), planned.count(),
                         cli::with_commas(live.connections), cli::with_commas(live.requests));
    } else {
      began = clock::now();
      line = fmt::format("connecting: {} of {}{}", cli::with_commas(live.connections),
                         cli::with_commas(wanted.connections),
                         live.connections == wanted.connections ? ", and getting ready" : "");
    }
    if (terminal) {
      std::fputs((erase_line + line).c_str(), stderr);
    } else if (ticks % (1s / tick) == 0) {
      std::fputs((line + "\n").c_str(), stderr);
    }
  }
  if (terminal) std::fputs(erase_line, stderr);
}

}  // namespace load
