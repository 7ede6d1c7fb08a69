// Converts addresses to and from sockaddr.
#include "socket_address.hpp"

#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace pinshard::detail {
namespace {

constexpr std::size_t path_offset = offsetof(sockaddr_un, sun_path);

address unix_address(const sockaddr_storage& storage, std::size_t size) {
  std::string path(reinterpret_cast<const char*>(&storage) + path_offset,
                   std::clamp(size, path_offset, sizeof(sockaddr_un)) - path_offset);
  if (path.starts_with('\0')) {
    path[0] = '@';
  } else if (path.ends_with('\0')) {
    path.pop_back();
  }
  return address::unix_socket(path).value_or(address::unnamed_unix_socket());
}

}  // namespace

socket_address::socket_address(const address& from) noexcept {
  const auto store = [this](const auto& filled) {
    std::memcpy(&storage, &filled, sizeof filled);
    size = sizeof filled;
  };
  if (from.family() == address_family::unix_socket) {
    const bool abstract = from.path().starts_with('@');
    *this = of_unix_socket(std::string_view(from.path()).substr(abstract ? 1 : 0), abstract);
  } else if (from.family() == address_family::ipv4) {
    sockaddr_in v4{};
    v4.sin_family = AF_INET;
    v4.sin_port = htons(from.port());
    std::memcpy(&v4.sin_addr, from.host_bytes().data(), sizeof v4.sin_addr);
    store(v4);
  } else {
    sockaddr_in6 v6{};
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(from.port());
    v6.sin6_scope_id = from.zone();
    std::ranges::copy(from.host_bytes(), std::begin(v6.sin6_addr.s6_addr));
    store(v6);
  }
}

socket_address socket_address::of_unix_socket(std::string_view name, bool abstract) noexcept {
  sockaddr_un named{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t start = abstract ? 1 : 0;
  const std::size_t copied = name.copy(&named.sun_path[start], address::max_path_size);
  socket_address made;
  std::memcpy(&made.storage, &named, sizeof named);
  // Every byte within the size is part of an abstract name.
  made.size = static_cast<socklen_t>(path_offset + start + copied);
  return made;
}

address socket_address::to_address() const {
  if (storage.ss_family == AF_UNIX) return unix_address(storage, size);
  if (storage.ss_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, &storage, sizeof v4);
    return address::ipv4(std::bit_cast<std::array<std::uint8_t, 4>>(v4.sin_addr),
                         ntohs(v4.sin_port));
  }
  sockaddr_in6 v6{};
  std::memcpy(&v6, &storage, sizeof v6);
  const auto host = std::bit_cast<std::array<std::uint8_t, 16>>(v6.sin6_addr);
  if (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr)) {
    return address::ipv4({host[12], host[13], host[14], host[15]}, ntohs(v6.sin6_port));
  }
  return address::ipv6(host, ntohs(v6.sin6_port), v6.sin6_scope_id);
}

}  // namespace pinshard::detail
