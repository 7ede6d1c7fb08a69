// Reads and writes addresses.
#include <pinshard/net/address.hpp>

#include "socket_address.hpp"
#include "text.hpp"

#include <pinshard/net/units.hpp>
#include <pinshard/sched/detail/shard.hpp>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace pinshard {
namespace {

constexpr std::string_view unix_prefix = "unix:";

struct host_and_port {
  std::string host;
  std::uint16_t port;
};

error malformed(std::string_view text, std::string_view why) {
  return {errc::invalid_argument,
          fmt::format("{} is not an address: {}", detail::in_quotes(text), why)};
}

result<host_and_port> split(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']') || text.contains('\0') ||
      text.contains('/')) {
    return malformed(text, "write host:port, [v6]:port, or :port for every interface");
  }
  const std::string_view host = text.substr(0, colon);
  if (host.contains(':') && !(host.starts_with('[') && host.ends_with(']'))) {
    return malformed(text, "an IPv6 host goes in brackets, as in [::1]:80");
  }
  const auto port = parse_integer(text.substr(colon + 1), 0, 65'535);
  if (!port) return malformed(text, "the port must be a number from 0 to 65535");
  return host_and_port{.host = std::string(host), .port = static_cast<std::uint16_t>(*port)};
}

result<address> parse_ipv6(std::string_view text, const host_and_port& parts) {
  const std::string inside = parts.host.substr(1, parts.host.size() - 2);
  const std::size_t percent = inside.find('%');
  std::array<std::uint8_t, 16> bytes{};
  if (!parts.host.ends_with(']') ||
      inet_pton(AF_INET6, inside.substr(0, percent).c_str(), bytes.data()) != 1) {
    return malformed(text, "the part in brackets must be an IPv6 address");
  }
  if (percent == std::string::npos) return address::ipv6(bytes, parts.port);

  const std::string zone = inside.substr(percent + 1);
  auto number = parse_integer(zone, 1, UINT32_MAX);
  const auto index = number ? static_cast<std::uint32_t>(*number) : if_nametoindex(zone.c_str());
  if (index == 0) return malformed(text, "there is no such interface");
  return address::ipv6(bytes, parts.port, index);
}

/// A mistyped number such as "127.1" must not reach the resolver, which would find a meaning for
/// it.
bool looks_like_a_name(std::string_view host) {
  return !host.starts_with('[') && host.find_first_not_of("0123456789.") != std::string_view::npos;
}

/// No line break or space, since callers go on to put a name that was found in a header.
constexpr std::string_view in_a_name =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

}  // namespace

address address::ipv4(std::array<std::uint8_t, 4> host, std::uint16_t port) noexcept {
  address made;
  std::ranges::copy(host, made.host_.begin());
  made.port_ = port;
  made.family_ = address_family::ipv4;
  return made;
}

address address::ipv6(std::array<std::uint8_t, 16> host, std::uint16_t port,
                      std::uint32_t zone) noexcept {
  address made;
  made.host_ = host;
  made.zone_ = zone;
  made.port_ = port;
  made.family_ = address_family::ipv6;
  return made;
}

result<address> address::unix_socket(std::string_view path) {
  const auto wrong = [&](std::string_view why) {
    return malformed(fmt::format("{}{}", unix_prefix, path), why);
  };
  if (path.empty() || path == "@") return wrong("a path must follow, as in unix:/run/app.sock");
  if (path.size() > max_path_size) {
    return wrong(fmt::format("the path may have at most {} bytes", max_path_size));
  }
  if (std::ranges::any_of(path, [](unsigned char each) { return each < ' ' || each == 0x7f; })) {
    return wrong("the path may have no control character");
  }
  address made = unnamed_unix_socket();
  made.path_ = path;
  return made;
}

address address::unnamed_unix_socket() noexcept {
  address made;
  made.family_ = address_family::unix_socket;
  return made;
}

result<address> address::parse(std::string_view text) {
  if (text.starts_with(unix_prefix)) return unix_socket(text.substr(unix_prefix.size()));
  const auto parts = split(text);
  if (!parts) return parts.error();
  if (parts->host.empty()) return address().with_port(parts->port);
  if (parts->host == "localhost") return loopback(parts->port);
  if (parts->host.starts_with('[')) return parse_ipv6(text, *parts);
  std::array<std::uint8_t, 4> bytes{};
  if (inet_pton(AF_INET, parts->host.c_str(), bytes.data()) != 1) {
    return malformed(text, "the host must be an IP address, such as 127.0.0.1");
  }
  return ipv4(bytes, parts->port);
}

result<address> address::resolve_blocking(std::string_view text) {
  detail::require(detail::shard::current_or_null() == nullptr,
                  "address::resolve_blocking() would block a shard: call it before they start");
  result<address> numeric = parse(text);
  const auto parts = split(text);
  if (numeric || text.starts_with(unix_prefix) || !parts || !looks_like_a_name(parts->host)) {
    return numeric;
  }
  if (parts->host.find_first_not_of(in_a_name) != std::string::npos) {
    return malformed(text, "a host's name may have only letters, digits, '-', '_' and '.'");
  }

  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(parts->host.c_str(), nullptr, &wanted, &found); code != 0) {
    return error(errc::invalid_argument,
                 fmt::format("cannot find the host {} ({}): check the name, or use an IP address",
                             detail::in_quotes(parts->host), gai_strerror(code)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  detail::socket_address first;
  std::memcpy(&first.storage, found->ai_addr, found->ai_addrlen);
  return first.to_address().with_port(parts->port);
}

std::span<const std::uint8_t> address::host_bytes() const noexcept {
  if (family_ == address_family::any || family_ == address_family::unix_socket) return {};
  return std::span(host_).first(family_ == address_family::ipv4 ? 4 : 16);
}

address address::with_port(std::uint16_t port) const {
  address changed = *this;
  if (family_ != address_family::unix_socket) changed.port_ = port;
  return changed;
}

bool address::is_loopback() const noexcept {
  constexpr std::array<std::uint8_t, 16> one{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
  return family_ == address_family::ipv4 ? host_[0] == 127 : host_ == one;
}

std::string address::host() const {
  if (host_bytes().empty()) return {};
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family_ == address_family::ipv4 ? AF_INET : AF_INET6, host_.data(), text.data(),
            text.size());
  return zone_ != 0 ? fmt::format("{}%{}", text.data(), zone_) : text.data();
}

std::string address::to_string() const {
  if (family_ == address_family::unix_socket) return fmt::format("{}{}", unix_prefix, path_);
  if (family_ == address_family::ipv6) return fmt::format("[{}]:{}", host(), port_);
  return fmt::format("{}:{}", host(), port_);
}

}  // namespace pinshard

std::size_t std::hash<pinshard::address>::operator()(const pinshard::address& key) const noexcept {
  const auto host = key.host_bytes();
  const std::string_view bytes(reinterpret_cast<const char*>(host.data()), host.size());
  return (std::hash<std::string_view>()(host.empty() ? key.path() : bytes) * 65'537) + key.port();
}
