// An address in the kernel's form.
#pragma once

#include <pinshard/net/address.hpp>

#include <sys/socket.h>

#include <cstddef>
#include <span>
#include <string_view>

namespace pinshard::detail {

struct socket_address {
  /// Room for the kernel to fill in.
  socket_address() = default;
  /// address_family::any becomes the IPv6 wildcard.
  explicit socket_address(const address& from) noexcept;
  /// For a name that need not be a valid address. It is cut off after address::max_path_size bytes.
  static socket_address of_unix_socket(std::string_view name, bool abstract) noexcept;

  /// An IPv4 peer of a socket for both families comes out as IPv4.
  [[nodiscard]] address to_address() const;

  [[nodiscard]] sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept {
    return {reinterpret_cast<const std::byte*>(&storage), size};
  }

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

}  // namespace pinshard::detail
