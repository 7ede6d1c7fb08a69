// One keyed hash, and what is derived from it.
#include "secrets.hpp"

#include "handshake.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace pinshard::detail::native {
namespace {

// A cookie is 24 bits of hash, and then 8 of options: SACK, four for the scale, three for the MSS.
constexpr std::uint32_t option_bits = 0xff;
constexpr std::uint32_t sack_bit = 0x80;
constexpr std::uint32_t no_scale = 15;
constexpr std::array<std::uint16_t, 8> cookie_sizes{min_mss, 536,  1220, 1300,
                                                    1380,    1440, 1460, 8960};

std::uint32_t pack(const syn_options& offer) noexcept {
  const auto size =
      std::ranges::upper_bound(cookie_sizes, mss_of(offer)) - cookie_sizes.begin() - 1;
  const std::uint32_t scale =
      offer.window_scale ? std::min(*offer.window_scale, largest_window_scale) : no_scale;
  return (offer.sack_permitted ? sack_bit : 0) | (scale << 3U) | static_cast<std::uint32_t>(size);
}

syn_options unpack(std::uint32_t options) noexcept {
  syn_options offer{.mss = cookie_sizes[options & 7U], .sack_permitted = (options & sack_bit) != 0};
  if (const auto scale = static_cast<std::uint8_t>((options >> 3U) & 15U); scale != no_scale) {
    offer.window_scale = scale;
  }
  return offer;
}

}  // namespace

std::uint64_t siphash(const secret_key& key, std::span<const std::uint64_t> message) noexcept {
  std::array<std::uint64_t, 4> state{key[0] ^ 0x736f6d6570736575U, key[1] ^ 0x646f72616e646f6dU,
                                     key[0] ^ 0x6c7967656e657261U, key[1] ^ 0x7465646279746573U};
  const auto mix = [&](std::size_t sum, std::size_t rotated, int bits) {
    state[sum] += state[rotated];
    state[rotated] = std::rotl(state[rotated], bits) ^ state[sum];
  };
  const auto two_rounds = [&] {
    for (int round = 0; round != 2; ++round) {
      mix(0, 1, 13);
      mix(2, 3, 16);
      state[0] = std::rotl(state[0], 32);
      mix(0, 3, 21);
      mix(2, 1, 17);
      state[2] = std::rotl(state[2], 32);
    }
  };
  const auto absorb = [&](std::uint64_t word) {
    state[3] ^= word;
    two_rounds();
    state[0] ^= word;
  };
  for (const std::uint64_t word : message) absorb(word);
  absorb(std::uint64_t{message.size_bytes()} << 56U);
  state[2] ^= 0xffU;
  two_rounds();
  two_rounds();
  return state[0] ^ state[1] ^ state[2] ^ state[3];
}

std::uint64_t secrets::hash(purpose use, const flow& path, std::uint64_t more) const noexcept {
  const std::array<std::uint64_t, 3> message{(std::uint64_t{path.local} << 32U) | path.remote,
                                             (std::uint64_t{std::to_underlying(use)} << 32U) |
                                                 (std::uint64_t{path.local_port} << 16U) |
                                                 path.remote_port,
                                             more};
  return siphash(key_, message);
}

sequence secrets::initial_sequence(const flow& path, time_point now) const noexcept {
  const auto ticks = static_cast<std::uint64_t>(now.time_since_epoch() / 4us);
  return {static_cast<std::uint32_t>(ticks + hash(purpose::numbering, path)) | set_in_sequences_};
}

std::uint32_t secrets::timestamp_offset(const flow& path) const noexcept {
  return static_cast<std::uint32_t>(hash(purpose::timestamp, path));
}

std::uint64_t secrets::port_offset(const flow& path) const noexcept {
  return hash(purpose::port,
              {.local = path.local, .remote = path.remote, .remote_port = path.remote_port});
}

secret_key secrets::table_key() const noexcept {
  return {hash(purpose::table, {}, 0), hash(purpose::table, {}, 1)};
}

sequence secrets::cookie(const flow& path, sequence peers_first, std::uint32_t options,
                         time_point now) const noexcept {
  const auto period = static_cast<std::uint32_t>(now.time_since_epoch() / cookie_period);
  const std::uint64_t bound = (std::uint64_t{peers_first.value} << 32U) | (period << 8U) | options;
  return {(static_cast<std::uint32_t>(hash(purpose::cookie, path, bound)) & ~option_bits) |
          options};
}

sequence secrets::cookie_for(const segment& syn, time_point now) const noexcept {
  return cookie(syn.path, syn.number, pack(syn.offer), now);
}

std::uint64_t secrets::fingerprint(const segment& ack) const noexcept {
  return hash(purpose::fingerprint, ack.path,
              (std::uint64_t{ack.number.value} << 32U) | ack.acknowledges.value);
}

std::optional<syn_options> secrets::redeem(const segment& ack, time_point now) const noexcept {
  const sequence shown = ack.acknowledges - 1;
  const std::uint32_t options = shown.value & option_bits;
  for (const time_point issued : {now, now - cookie_period}) {
    if (cookie(ack.path, ack.number - 1, options, issued) == shown) return unpack(options);
  }
  return std::nullopt;
}

}  // namespace pinshard::detail::native
