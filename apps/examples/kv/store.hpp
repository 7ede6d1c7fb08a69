// One shard's share of the keys.
#pragma once

#include "protocol.hpp"

#include <pinshard/sched/event.hpp>
#include <pinshard/sched/task.hpp>
#include <pinshard/sched/time.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <array>
#include <atomic>
#include <set>

namespace kv {

class store;

/// A key is hashed once, for its shard, its table and its place there.
struct hashed_key {
  hashed_key() = default;
  hashed_key(std::string_view key) : text(key), hash(std::hash<std::string_view>()(key)) {}
  operator std::string_view() const noexcept { return text; }

  std::string_view text;
  std::size_t hash = 0;
};

/// What a command does to one key, and its part of the reply. The views are of the client's input.
struct operation {
  /// Null if the answer needs no store.
  reply (store::*perform)(const operation&) = nullptr;
  hashed_key key{};
  std::string_view text{};
  time_point expiry = never;
  bool only_if_absent = false;
  bool only_if_present = false;
  /// Its answer is a count, which is not sent but added to the next one.
  bool adds_to_next = false;
  unsigned shard = 0;
  reply answer{};
};

/// Only its own shard touches it, so it has no lock.
class store {
 public:
  /// The limit is for all the shards together.
  explicit store(std::uint64_t memory_limit);

  /// Answers those of the operations that are this shard's, in order.
  void run(std::span<operation> batch);
  /// Frees keys as they expire, until it is cancelled. It wakes for nothing else.
  task<> sweep();

  reply get(const operation& asked);
  reply set(const operation& asked);
  reply remove(const operation& asked);
  reply increment(const operation& asked);
  reply expire(const operation& asked);

 private:
  /// Lookups mostly wait for memory, so the table is flat and a key shares a block with its value.
  struct entry {
    mutable std::shared_ptr<const char[]> block;
    std::uint32_t key_size;
    mutable std::uint32_t value_size = 0;
    mutable time_point expiry = never;

    /// The key, by which the table knows it. All else may change in place.
    operator std::string_view() const noexcept { return {block.get(), key_size}; }
    [[nodiscard]] std::string_view bytes() const noexcept {
      return {block.get() + key_size, value_size};
    }
  };
  struct hash : std::hash<std::string_view> {
    using is_transparent = void;
    using std::hash<std::string_view>::operator();
    std::size_t operator()(const hashed_key& key) const noexcept { return key.hash; }
  };
  struct same_key : std::equal_to<std::string_view> {
    using is_transparent = void;
  };
  using table = boost::unordered_flat_set<entry, hash, same_key>;

  table& table_of(const hashed_key& key) { return tables_[(key.hash >> 24U) % tables_.size()]; }
  /// Null if it is absent or has expired, whether or not the sweep has come to it.
  const entry* find(const hashed_key& key);
  /// `place` is what find(key) gave. False if there is no room.
  bool put(const entry* place, const hashed_key& key, std::string_view text, time_point expiry);
  void set_expiry(const entry* place, time_point expiry);
  void erase(const hashed_key& key);

  std::atomic<std::uint64_t> used_ = 0;  // a reply on any shard may be the last to hold a block
  std::array<table, 256> tables_;        // many, since the shard stalls while one grows
  std::set<std::pair<time_point, std::string_view>> expiries_;  // views of the table's keys
  event sooner_expiry_;
  std::uint64_t limit_;
};

}  // namespace kv
