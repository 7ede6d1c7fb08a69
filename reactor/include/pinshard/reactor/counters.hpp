// What each shard counts about itself.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pinshard {

/// Each counts from the start of the runtime and only grows. meaning_of() says what it counts.
enum class shard_counter : std::uint8_t {
  turns,
  resumptions,
  preemptions,
  timers_fired,
  messages_received,
  sleeps,
  spins,
  spins_rewarded,
  jobs_started,
  job_runs,
  job_overflows,
  steal_attempts,
  steals,
  jobs_stolen,
  parks,
  lookouts,
  wake_ups,
  blocking_calls,
  kernel_entries,
  pool_misses,
  pool_returns,
  receives,
  bytes_received,
  receive_buffers_added,
  receive_shortages,
  sends,
  bytes_sent,
  accepts,
  accept_pauses,
  connections_opened,
  connections_closed,
  moves_out,
  moves_in,
  read_pauses,
  write_waits,
  idle_timeouts,
  requests,
  requests_shed,
  memory_squeezes,
  tls_handshakes,
  tls_resumptions,
  tls_failures,
  name_lookups,
  name_failures,
  datagrams_received,
  datagrams_sent,
  datagram_drops,
  websockets_opened,
  websocket_refusals,
  file_operations,
  client_requests,
  client_retries,
  client_waits,

  // The rest stay at 0 without the native stack.

  packets_received,
  packets_sent,
  packets_lent,
  packets_forwarded,
  forwarding_drops,
  packet_shortages,
  malformed_packets,
  bad_checksums,
  ipv6_packets,
  ip_fragments,
  unwanted_packets,
  arp_failures,
  retransmissions,
  fast_recoveries,
  recovery_timeouts,
  out_of_order_kept,
  out_of_order_drops,
  syn_cookies_sent,
  syn_cookies_taken,
  backlog_drops,
  resets_sent,
  challenge_acks,
  time_wait_skips,
  path_mtu_cuts,
};

namespace detail {
inline constexpr std::size_t counter_count =
    static_cast<std::size_t>(shard_counter::path_mtu_cuts) + 1;
inline constexpr shard_counter first_native_counter = shard_counter::packets_received;
}  // namespace detail

/// The enumerator's spelling, for publishing.
[[nodiscard]] std::string_view name_of(shard_counter which) noexcept;
/// One sentence.
[[nodiscard]] std::string_view meaning_of(shard_counter which) noexcept;

/// One shard's counters. That shard writes them and any thread may read them.
class shard_counters {
 public:
  [[nodiscard]] std::uint64_t operator[](shard_counter which) const noexcept {
    return values_[static_cast<std::size_t>(which)].load(std::memory_order_relaxed);
  }

  /// For the library. With one writer, a load and a store do the work of a locked instruction.
  void add(shard_counter which, std::uint64_t amount = 1) noexcept {
    values_[static_cast<std::size_t>(which)].store((*this)[which] + amount,
                                                   std::memory_order_relaxed);
  }

 private:
  std::array<std::atomic<std::uint64_t>, detail::counter_count> values_{};
};

}  // namespace pinshard
