// Says which shard a flow belongs to.
#pragma once

#include "../rss.hpp"
#include "../wire/segment.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

namespace pinshard::detail::native {

/// All shards share it, but none looks at it for a packet of a connection that it has.
///
/// A flow's hash picks its *owner*, and nearly every connection lives there. The exceptions are
/// *strays*: a connection from a fixed port, or one for a listener that a single shard accepts
/// from, lives on the shard that asked for it. Its owner passes its packets on.
class flow_directory {
 public:
  flow_directory(unsigned shards, std::uint16_t rss_table_size)
      : shards_(shards), table_size_(rss_table_size), ports_(std::size_t{1} << 16U) {}

  [[nodiscard]] unsigned owner_of(const flow& path) const noexcept {
    if (shards_ == 1) return 0;
    return rss_hash(path.local, path.remote, path.local_port, path.remote_port) % table_size_ %
           shards_;
  }

  /// For the owner of a flow that it has no connection for: the shard that has, or that listens.
  [[nodiscard]] unsigned home_of(const flow& path, unsigned owner) const;

  /// Gives a port's new connections to `shard`. False if it is taken.
  bool claim_port(std::uint16_t port, unsigned shard) noexcept;
  /// Gives them to their owners, each of which must be listening.
  void spread_port(std::uint16_t port) noexcept { ports_[port] = spread; }
  void free_port(std::uint16_t port) noexcept { ports_[port] = unclaimed; }
  [[nodiscard]] bool is_spread(std::uint16_t port) const noexcept { return ports_[port] == spread; }
  [[nodiscard]] bool is_claimed(std::uint16_t port) const noexcept {
    return ports_[port] != unclaimed;
  }

  void add_stray(const flow& path, unsigned home);
  void remove_stray(const flow& path) noexcept;
  [[nodiscard]] std::optional<unsigned> find_stray(const flow& path) const;

 private:
  // Any other entry is one more than a shard's number.
  static constexpr std::uint16_t unclaimed = 0;
  static constexpr std::uint16_t spread = 0xffff;

  unsigned shards_;
  unsigned table_size_;
  std::vector<std::atomic<std::uint16_t>> ports_;
  std::atomic<bool> has_strays_ = false;
  mutable std::mutex strays_lock_;
  std::map<flow, unsigned> strays_;
};

}  // namespace pinshard::detail::native
