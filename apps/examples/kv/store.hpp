// One shard's share of the keys.
#pragma once

#include "protocol.hpp"

#include <pinshard/sched/event.hpp>
#include <pinshard/sched/task.hpp>
#include <pinshard/sched/time.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <set>

namespace kv {

class store;

/// What a command does to one key, and its part of the reply. The views are of the client's input.
struct operation {
  /// Null if the answer needs no store.
  reply (store::*perform)(const operation&) = nullptr;
  std::string_view key{};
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
  };
  struct same_key : std::equal_to<std::string_view> {
    using is_transparent = void;
  };
  using table = boost::unordered_flat_set<entry, hash, same_key>;

  /// An expired key is not found, whether or not the sweep has come to it.
  table::iterator find(std::string_view key);
  /// `place` is what find(key) gave. False if there is no room.
  bool put(table::iterator place, std::string_view key, std::string_view text, time_point expiry);
  void set_expiry(table::iterator place, time_point expiry);
  void erase(table::iterator place);

  table entries_;
  std::set<std::pair<time_point, std::string_view>> expiries_;  // views of the table's keys
  event sooner_expiry_;
  std::uint64_t limit_;
  std::uint64_t used_ = 0;
};

}  // namespace kv
