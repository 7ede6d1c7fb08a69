// The bytes of every request.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

namespace load {

/// A request is a window into one table of random bytes, and its place depends on the connection
/// and the request's number. So a reply that is stale, shifted or meant for another connection
/// shows up as wrong, and nothing has to be remembered. Read-only, so the shards share it.
class payload {
 public:
  explicit payload(std::size_t request_size) : size_(request_size), table_(request_size + places) {
    std::mt19937 generator(std::random_device{}());
    for (std::byte& each : table_) each = static_cast<std::byte>(generator());
  }

  [[nodiscard]] std::span<const std::byte> request(std::uint64_t connection,
                                                   std::uint64_t number) const noexcept {
    // Both steps are odd, so neighbours in either direction never share a place.
    return std::span(table_).subspan(((connection * 7'919) + (number * 4'099)) % places, size_);
  }

 private:
  static constexpr std::size_t places = 32'768;

  std::size_t size_;
  std::vector<std::byte> table_;
};

}  // namespace load
