// The origin's loop, and the record of where it ran.
#include "origin.hpp"

#include <pinshard/sched/time.hpp>

#include <algorithm>

namespace lab {
namespace {

constexpr std::uint32_t iterations_per_round = 2000;

// A shorter gap between two rounds is not worth drawing. Past so many stays, none is.
constexpr duration min_gap = 20us;
constexpr std::size_t max_detailed_stays = 64;

digest run_round(digest hash, std::uint32_t round, std::uint32_t salt) {
  const std::uint32_t first = round * iterations_per_round;
  for (std::uint32_t i = first; i != first + iterations_per_round; ++i) {
    hash = (hash * 31) + (i ^ salt);
  }
  return hash;
}

void note_round(std::vector<stay>& stays, time_point began) {
  stay& last = stays.back();
  const bool unbroken = began - last.to < min_gap || stays.size() >= max_detailed_stays;
  if (last.computing && last.shard == this_shard() && unbroken) {
    last.to = now();
  } else {
    stays.push_back({.computing = true, .shard = this_shard(), .from = began, .to = now()});
  }
}

void raise(std::atomic<unsigned>& most, unsigned seen) {
  for (unsigned known = most; known < seen && !most.compare_exchange_weak(known, seen);) continue;
}

}  // namespace

job<digest> compute(std::string key, std::shared_ptr<origin> source, unsigned caller) {
  const order& wanted = source->wanted;
  std::vector<stay>& stays = source->stays[caller];
  raise(source->most_inside, ++source->inside);

  const time_point entered = now();
  stays.push_back({.shard = this_shard(), .from = entered, .to = entered + wanted.delay});
  co_await sleep_until(entered + wanted.delay).or_fail();

  const auto salt = static_cast<std::uint32_t>(std::max<std::size_t>(key.size(), 1));
  digest hash = 0;
  for (std::uint32_t round = 0; round != wanted.cost; ++round) {
    const time_point began = now();
    hash = run_round(hash, round, salt);
    note_round(stays, began);
    co_await checkpoint();
  }

  --source->inside;
  co_await source->ledgers.call(this_shard(), &ledger::note_computation).or_fail();
  co_return hash;
}

}  // namespace lab
