// The two kinds of case, as plain data, so that the tests need not include the code under test.
#pragma once

#include "explorer.hpp"

#include <cstdint>
#include <string_view>
#include <vector>

namespace model {

/// An owner works on its queue while thieves take from it. Every job must be taken exactly once.
struct queue_case {
  unsigned capacity = 2;   // 2 or 4
  std::string_view owner;  // in order: '+' pushes a job and '-' takes one
  unsigned thieves = 1;
  unsigned attempts = 1;  // by each thief
};

[[nodiscard]] report explore(const queue_case& given);

/// A shard's own I/O. It comes once or never, and ends a spin or a sleep at any moment.
enum class own_io : std::uint8_t { none, brief, sticks };

/// What a shard does besides running the loop. To *stick* is to stay busy for ever.
struct shard_plan {
  unsigned pushes = 0;  // before its first turn
  bool declares_backlog = false;
  bool sticks = false;  // after the pushes
  own_io io = own_io::none;
  // These two leave paths out, so that three threads stay within a few million states.
  bool spins = true;  // it may, for as long as it likes, before it parks
  bool starts_asleep = false;
};

enum class timing : std::uint8_t {
  /// No lookout times out and no job becomes overdue, so only a call can move a job.
  frozen,
  /// A lookout may time out at any moment, and then looks.
  timeouts,
  /// Besides, a look may be due wherever the scheduler asks.
  free,
};

/// Shards run their loop on queues of two slots. In every state the searchers and the lookouts must
/// be within their bounds. At the end, unless every shard is stuck:
///   - every job has been started once. With frozen time, a thief that sticks may keep its haul;
///   - every shard that is not stuck is a sleeper, and none is a searcher;
///   - unless time is frozen, none is a lookout.
struct protocol_case {
  std::vector<shard_plan> shards;
  unsigned outside_pushes = 0;
  bool jobs_stick = false;
  timing time = timing::timeouts;
  /// Two thieves that are each held up in turn can take a job from each other for ever. So paths
  /// are followed only until jobs have entered shards' queues this often more than twice each.
  unsigned spare_moves = 1;
};

[[nodiscard]] report explore(const protocol_case& given);

}  // namespace model
