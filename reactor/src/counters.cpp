// The names of the counters.
#include <pinshard/reactor/counters.hpp>

namespace pinshard {

std::string_view name_of(counter which) noexcept {
  static constexpr auto names = std::to_array<std::string_view>({
      "turns",
      "resumptions",
      "preemptions",
      "timers_fired",
      "messages_received",
      "sleeps",
      "spins",
      "spins_rewarded",
      "jobs_started",
      "job_runs",
      "job_overflows",
      "steals",
      "jobs_stolen",
      "parks",
      "lookouts",
      "wake_ups",
      "blocking_calls",
      "kernel_entries",
      "pool_misses",
      "pool_returns",
      "receives",
      "bytes_received",
      "receive_shortages",
      "sends",
      "bytes_sent",
      "accepts",
      "accept_pauses",
      "connections_opened",
      "connections_closed",
      "read_pauses",
      "write_waits",
      "idle_timeouts",
  });
  static_assert(names.size() == counter_count);
  return names[static_cast<std::size_t>(which)];
}

}  // namespace pinshard
