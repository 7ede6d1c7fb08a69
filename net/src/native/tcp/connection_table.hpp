// Finds a shard's connections by their flow.
#pragma once

#include "control_block.hpp"
#include "secrets.hpp"

#include <vector>

namespace pinshard::detail::native {

/// Linear hashing: each insertion splits at most two buckets, so growing never holds up the shard.
/// The hash has a secret key, so that nobody can aim flows at one bucket.
class connection_table {
 public:
  explicit connection_table(const secret_key& key) : key_(key), buckets_(first_size) {}

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  [[nodiscard]] control_block* find(const flow& path) const noexcept {
    control_block* found = buckets_[index_of(path)];
    while (found != nullptr && found->path() != path) found = found->next_in_bucket;
    return found;
  }

  /// Makes find() and take() quick for these flows, by waiting for all of their memory at once.
  void prefetch_all(std::span<const flow> coming) const noexcept;

  /// Its flow must not be there yet.
  void insert(control_block& added);
  void erase(control_block& removed) noexcept;

  /// `visit` may erase the one that it is given.
  template <class Visitor>
  void for_each(Visitor visit) {
    for (control_block* at : buckets_) {
      while (at != nullptr) visit(*std::exchange(at, at->next_in_bucket));
    }
  }

 private:
  static constexpr std::size_t first_size = 1024;
  static constexpr std::size_t max_prefetched = 64;

  [[nodiscard]] std::size_t index_of(const flow& path) const noexcept {
    const std::uint64_t hosts = (std::uint64_t{path.local} << 32U) | path.remote;
    const std::uint64_t ports = (std::uint64_t{path.local_port} << 16U) | path.remote_port;
    const std::size_t index = mix(mix(hosts ^ key_[0], ports ^ key_[1]), golden_ratio) & mask_;
    return index < buckets_.size() ? index : index & (mask_ >> 1U);
  }

  static constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
  static std::uint64_t mix(std::uint64_t one, std::uint64_t other) noexcept {
    const auto product = static_cast<__uint128_t>(one) * other;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  }

  void link(control_block& added) noexcept;
  void split_one();

  secret_key key_;
  std::vector<control_block*> buckets_;
  std::size_t mask_ = first_size - 1;  // covers the buckets, and perhaps some still to come
  std::size_t size_ = 0;
};

}  // namespace pinshard::detail::native
