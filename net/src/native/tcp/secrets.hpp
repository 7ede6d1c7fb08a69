// The numbers that nobody off the path may guess: initial sequence numbers, ports and SYN cookies.
#pragma once

#include "../wire/segment.hpp"

#include <pinshard/reactor/clock.hpp>

namespace pinshard::detail::native {

using secret_key = std::array<std::uint64_t, 2>;

/// SipHash-2-4 of whole words, each taken as little-endian bytes.
std::uint64_t siphash(const secret_key& key, std::span<const std::uint64_t> message) noexcept;

/// All shards have the same.
class secrets {
 public:
  /// A cookie is good for at least this long, and at most twice as long.
  static constexpr duration cookie_period = 64s;

  /// `set_in_sequences` is for a simulation, whose connections are too short to wrap by chance.
  secrets(const secret_key& key, std::uint32_t set_in_sequences = 0) noexcept
      : key_(key), set_in_sequences_(set_in_sequences) {}

  /// RFC 6528.
  [[nodiscard]] sequence initial_sequence(const flow& path, time_point now) const noexcept;
  /// Hides the clock, and lets timestamps go on rising from one connection of a flow to the next.
  [[nodiscard]] std::uint32_t timestamp_offset(const flow& path) const noexcept;
  /// For choosing a port by RFC 6056, so the local port is left out.
  [[nodiscard]] std::uint64_t port_offset(const flow& path) const noexcept;
  [[nodiscard]] secret_key table_key() const noexcept;

  /// An initial sequence number that holds the SYN's options, so that nothing need be kept.
  [[nodiscard]] sequence cookie_for(const segment& syn, time_point now) const noexcept;
  /// Those options, with the MSS rounded down, if `ack` answers a cookie of ours.
  [[nodiscard]] std::optional<syn_options> redeem(const segment& ack,
                                                  time_point now) const noexcept;
  /// The same for every segment that redeems one cookie.
  [[nodiscard]] std::uint64_t fingerprint(const segment& ack) const noexcept;

 private:
  enum class purpose : std::uint8_t { numbering, timestamp, port, table, cookie, fingerprint };

  [[nodiscard]] std::uint64_t hash(purpose use, const flow& path,
                                   std::uint64_t more = 0) const noexcept;
  [[nodiscard]] sequence cookie(const flow& path, sequence peers_first, std::uint32_t options,
                                time_point now) const noexcept;

  secret_key key_;
  std::uint32_t set_in_sequences_;
};

}  // namespace pinshard::detail::native
