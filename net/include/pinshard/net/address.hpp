// An IPv4 or IPv6 address with a port.
#pragma once

#include <pinshard/reactor/result.hpp>
#include <pinshard/sched/sendable.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace pinshard {

/// A plain value. The default is ":0": every interface, and any port.
class address {
 public:
  enum class family : std::uint8_t {
    any,  ///< Every interface, by IPv4 and IPv6 alike. Only for listening.
    ipv4,
    ipv6,
  };

  address() = default;
  /// The bytes are in network order. `zone` is the interface's index, for a link-local address.
  [[nodiscard]] static address ipv4(std::array<std::uint8_t, 4> host, std::uint16_t port) noexcept;
  [[nodiscard]] static address ipv6(std::array<std::uint8_t, 16> host, std::uint16_t port,
                                    std::uint32_t zone = 0) noexcept;
  [[nodiscard]] static address loopback(std::uint16_t port) noexcept {
    return ipv4({127, 0, 0, 1}, port);
  }

  /// Reads "192.0.2.1:80", "[::1]:80", "[fe80::1%eth0]:80", "localhost:80" or ":80".
  static result<address> parse(std::string_view text);
  /// As parse(), and looks up any other host name. That blocks, so it is not for a shard.
  static result<address> resolve_blocking(std::string_view text);

  [[nodiscard]] family kind() const noexcept { return family_; }
  /// 4 or 16 bytes, or none for family::any.
  [[nodiscard]] std::span<const std::uint8_t> host_bytes() const noexcept;
  [[nodiscard]] std::uint32_t zone() const noexcept { return zone_; }
  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  [[nodiscard]] address with_port(std::uint16_t port) const noexcept;
  [[nodiscard]] bool is_loopback() const noexcept;

  /// In a form that parse() reads back.
  [[nodiscard]] std::string to_string() const;

  bool operator==(const address&) const = default;

 private:
  std::array<std::uint8_t, 16> host_{};
  std::uint32_t zone_ = 0;
  std::uint16_t port_ = 0;
  family family_ = family::any;
};

template <>
inline constexpr bool enable_sendable<address> = true;

}  // namespace pinshard
