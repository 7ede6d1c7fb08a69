// An IPv4 or IPv6 address with a port, or the path of a Unix socket.
#pragma once

#include <pinshard/reactor/result.hpp>
#include <pinshard/sched/sendable.hpp>

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace pinshard {

enum class address_family : std::uint8_t {
  any,  ///< Every interface, by IPv4 and IPv6 alike. Only for listening.
  ipv4,
  ipv6,
  unix_socket,
};

/// A plain value, which can be a key of any map. The default is ":0": every interface, and any
/// port.
class address {
 public:
  static constexpr std::size_t max_path_size = 107;

  address() = default;
  /// The bytes are in network order. `zone` is the interface's index, for a link-local address.
  [[nodiscard]] static address ipv4(std::array<std::uint8_t, 4> host, std::uint16_t port) noexcept;
  [[nodiscard]] static address ipv6(std::array<std::uint8_t, 16> host, std::uint16_t port,
                                    std::uint32_t zone = 0) noexcept;
  [[nodiscard]] static address loopback(std::uint16_t port) noexcept {
    return ipv4({127, 0, 0, 1}, port);
  }
  /// A path that begins with '@' is a name in Linux's abstract namespace, and makes no file.
  static result<address> unix_socket(std::string_view path);
  /// That of a Unix socket which has no name, as most clients' have none.
  [[nodiscard]] static address unnamed_unix_socket() noexcept;

  /// Reads "192.0.2.1:80", "[::1]:80", "[fe80::1%eth0]:80", "localhost:80", ":80" or "unix:PATH".
  static result<address> parse(std::string_view text);
  /// As parse(), and looks up any other host name. That blocks, so it is not for a shard.
  static result<address> resolve_blocking(std::string_view text);

  [[nodiscard]] address_family family() const noexcept { return family_; }
  /// Such as "192.0.2.1" or "::1", with any "%zone" but no brackets. Empty for the other families.
  [[nodiscard]] std::string host() const;
  /// 4 or 16 bytes, or none for the other families.
  [[nodiscard]] std::span<const std::uint8_t> host_bytes() const noexcept;
  [[nodiscard]] std::uint32_t zone() const noexcept { return zone_; }
  /// Empty unless it is a Unix socket's.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  /// A Unix socket's has no port, and stays as it is.
  [[nodiscard]] address with_port(std::uint16_t port) const;
  [[nodiscard]] bool is_loopback() const noexcept;

  /// In a form that parse() reads back, unless it is an unnamed Unix socket's.
  [[nodiscard]] std::string to_string() const;

  std::strong_ordering operator<=>(const address&) const = default;

 private:
  std::string path_;
  std::array<std::uint8_t, 16> host_{};
  std::uint32_t zone_ = 0;
  std::uint16_t port_ = 0;
  address_family family_ = address_family::any;
};

template <>
inline constexpr bool enable_sendable<address> = true;

}  // namespace pinshard

template <>
struct std::hash<pinshard::address> {
  std::size_t operator()(const pinshard::address& key) const noexcept;
};
