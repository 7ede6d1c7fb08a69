// How jobs pass between shards, and how idle shards park without missing one.
//
// Moving a job costs more than running a tiny one, and waking a core costs far more. So a thief
// takes jobs only from the global queue, from a shard that has declared a *backlog*, or from one
// whose jobs are *overdue*: still queued after a whole interval between two looks. The last is for
// an owner that is stuck, and so can declare nothing.
//
// An idle shard is one of three things:
//   a *searcher* is awake, or has been called and soon will be, and is trying to steal;
//   a *lookout* sleeps for one interval and then looks again;
//   a *sleeper* sleeps until it is called. A lookout can be called too.
//
// The invariant: while a job is queued and a shard sleeps, there is a searcher or a lookout, and
// while a job can be stolen there is a searcher. Two rules keep it.
//   1. Whoever queues a job or declares a backlog does that first, and then calls a sleeper unless
//      the role is filled.
//   2. Whoever parks or gives up a role does that first, and then surveys the queues.
// All of these accesses are sequentially consistent, so of any two such parties at least one sees
// the other.
//
// Rejected: waking a sleeper for every job, which makes a stream of tiny ones several times slower;
// and a monitor thread for stuck owners, which would keep an idle server awake.
#pragma once

#include "global_queue.hpp"
#include "idle_shards.hpp"
#include "job_queue.hpp"

#include <pinshard/reactor/counters.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace pinshard::detail {

/// What one shard shows to the others.
template <class Platform>
struct job_post {
  job_queue<Platform> queue;
  /// Written by the owner, and only when it changes, since searchers poll it.
  alignas(cache_line) typename Platform::template atomic<bool> backlog{false};
  typename Platform::doorbell* doorbell = nullptr;
};

/// What the shards that steal from each other share. For any thread, once every post is there.
template <class Platform>
struct job_exchange {
  explicit job_exchange(unsigned shards) : posts(shards), idle(shards) {}

  void call_for_help(unsigned near, bool urgent) noexcept {
    if (const auto called = idle.call_sleeper(near, urgent)) posts[*called]->doorbell->wake();
  }

  void push_global(typename Platform::job& added, unsigned near) noexcept {
    global.push(added);
    call_for_help(near, true);
  }

  std::vector<job_post<Platform>*> posts;
  global_queue<Platform> global;
  idle_shards<Platform> idle;
};

/// How long a parking shard may sleep.
enum class rest : std::uint8_t { none, one_interval, until_called };

/// The other shards of an exchange, in tiers: those that share the closest cache come first.
using victim_tiers = std::vector<std::vector<unsigned>>;

/// One shard's side of the exchange. Only for that shard. It knows nothing of time.
template <class Platform>
class job_dealer {
 public:
  using job = typename Platform::job;

  /// So that jobs which keep a shard's own queue full cannot shut out the global one.
  static constexpr unsigned global_queue_period = 61;
  /// For each look of a spin. If it went to all, the looking would grow with the square of the
  /// shards. Whatever a spin misses, the survey before parking finds.
  static constexpr std::size_t victims_from_a_tier = 4;

  job_dealer(job_exchange<Platform>& exchange, unsigned index, victim_tiers tiers,
             typename Platform::doorbell& doorbell, shard_counters& tally)
      : exchange_(&exchange),
        tally_(&tally),
        index_(index),
        tiers_(std::move(tiers)),
        sightings_(exchange.posts.size()) {
    post_.doorbell = &doorbell;
    exchange.posts[index] = &post_;
  }

  /// For any thread.
  [[nodiscard]] std::size_t queued() const noexcept { return post_.queue.size(); }
  [[nodiscard]] bool has_work() const noexcept {
    return queued() != 0 || exchange_->global.size() != 0;
  }

  /// Once the queue has overflowed, jobs go to the global one until that is empty. Otherwise they
  /// would overtake those that are there, for as long as the overload lasted.
  void push(job& added) noexcept {
    overflowing_ = (overflowing_ && exchange_->global.size() != 0) || !post_.queue.push(added);
    if (overflowing_) [[unlikely]] {
      tally_->add(shard_counter::job_overflows);
      exchange_->push_global(added, index_);
    } else {
      exchange_->call_for_help(index_, false);
    }
  }

  /// The next job to run here, or null.
  [[nodiscard]] job* take() noexcept {
    if (++takes_ % global_queue_period == 0) {
      if (job* oldest = nullptr; exchange_->global.take_share({&oldest, 1}, 1) != 0) return oldest;
    }
    if (job* own = post_.queue.pop()) return own;
    if (!take_from_global()) return nullptr;
    exchange_->call_for_help(index_, false);
    return post_.queue.pop();
  }

  /// Says whether the queued jobs are worth another shard's while.
  void declare_backlog(bool backlog) noexcept {
    if (std::exchange(declared_, backlog) != backlog) post_.backlog.store(backlog);
    if (backlog) exchange_->call_for_help(index_, true);
  }

  /// For a shard that has jobs of its own, and so never searches. Each call watches one other
  /// shard, and takes half of its jobs if it has begun none since the call before.
  void relieve_stuck() noexcept {
    if (watched_head_ == post_of(watched_).queue.head()) {
      half_queue taken;
      for (job* each : take_half_from(watched_, taken)) push(*each);
    } else {
      watched_ = (watched_ + 1) % static_cast<unsigned>(sightings_.size());
    }
    const job_queue<Platform>& queue = post_of(watched_).queue;
    const position head = queue.head();
    watched_head_ = watched_ != index_ && head != queue.tail() ? std::optional(head) : std::nullopt;
  }

  // The rest is for a shard whose own queue is empty.

  /// Notes how far each queue has got. The caller keeps an interval between two looks.
  void look() noexcept {
    for (unsigned other = 0; other != sightings_.size(); ++other) {
      sighting& seen = sightings_[other];
      seen.older_tail = std::exchange(seen.newer_tail, post_of(other).queue.tail());
    }
  }

  /// One attempt of a spinning shard, unless enough others are searching. Whatever it gives, the
  /// spin must end in stop_searching() or park().
  [[nodiscard]] bool search(std::uint64_t random) noexcept {
    searching_ = searching_ || exchange_->idle.try_add_searcher();
    return searching_ && steal(random, victims_from_a_tier);
  }

  void stop_searching() noexcept {
    if (!std::exchange(searching_, false)) return;
    exchange_->idle.remove_searcher();
    hand_on();
  }

  /// Announces sleep. Whatever it says, unpark() must follow.
  [[nodiscard]] rest park() noexcept {
    exchange_->idle.add_sleeper(index_);
    if (std::exchange(searching_, false)) exchange_->idle.remove_searcher();
    const outlook found = survey();
    if (found == outlook::stealable) return rest_ = rest::none;
    const bool watching = found != outlook::quiet && exchange_->idle.try_add_lookout();
    tally_->add(watching ? shard_counter::lookouts : shard_counter::parks);
    return rest_ = watching ? rest::one_interval : rest::until_called;
  }

  /// Leaves every role, since what the shard does next may take any time.
  void unpark(std::uint64_t random) noexcept {
    const bool called = !exchange_->idle.remove_sleeper(index_);
    if (!called && rest_ == rest::until_called) return;
    (void)steal(random, sightings_.size());
    if (rest_ == rest::one_interval) exchange_->idle.remove_lookout();
    if (called) {
      tally_->add(shard_counter::wake_ups);
      exchange_->idle.remove_searcher();
    }
    hand_on();
  }

 private:
  using position = typename job_queue<Platform>::position;
  using half_queue = std::array<job*, job_queue<Platform>::capacity / 2>;

  /// Each is more pressing than the one before.
  enum class outlook : std::uint8_t { quiet, lately_active, queued, stealable };

  /// Another shard's queue, as this one has seen it.
  struct sighting {
    position older_tail = 0;  // at the last look but one: what is below it is overdue
    position newer_tail = 0;  // at the last look
    position head = 0;        // so that a spin keeps off the cache line that the owner works on
  };

  [[nodiscard]] job_post<Platform>& post_of(unsigned shard) const noexcept {
    return *exchange_->posts[shard];
  }

  /// The queue is empty, so they fit. The caller sees to rule 1.
  bool adopt(std::span<job* const> jobs) noexcept {
    for (job* each : jobs) (void)post_.queue.push(*each);
    return !jobs.empty();
  }

  bool take_from_global() noexcept {
    half_queue taken;
    // A mere share would never empty the global queue, and so never end an overflow.
    const std::size_t takers = overflowing_ ? 1 : exchange_->posts.size();
    const std::size_t count = exchange_->global.take_share(taken, takers);
    return adopt(std::span(taken).first(count));
  }

  [[nodiscard]] bool may_steal_from(unsigned victim) noexcept {
    sighting& seen = sightings_[victim];
    if (seen.head < seen.older_tail) seen.head = post_of(victim).queue.head();
    return seen.head < seen.older_tail || post_of(victim).backlog.load();
  }

  bool steal(std::uint64_t random, std::size_t most_from_a_tier) noexcept {
    if (take_from_global()) return true;
    for (const std::vector<unsigned>& tier : tiers_) {
      for (std::size_t step = 0; step != std::min(tier.size(), most_from_a_tier); ++step) {
        const unsigned victim = tier[((random % tier.size()) + step) % tier.size()];
        tally_->add(shard_counter::steal_attempts);
        if (may_steal_from(victim) && steal_from(victim)) return true;
      }
    }
    return false;
  }

  bool steal_from(unsigned victim) noexcept {
    half_queue taken;
    return adopt(take_half_from(victim, taken));
  }

  std::span<job* const> take_half_from(unsigned victim, half_queue& into) noexcept {
    const std::size_t count = post_of(victim).queue.take_half(into);
    if (count != 0) {
      tally_->add(shard_counter::steals);
      tally_->add(shard_counter::jobs_stolen, count);
    }
    return std::span(into).first(count);
  }

  [[nodiscard]] outlook survey() noexcept {
    if (exchange_->global.size() != 0) return outlook::stealable;
    outlook found = queued() != 0 ? outlook::queued : outlook::quiet;
    for (unsigned other = 0; other != sightings_.size(); ++other) {
      if (other == index_) continue;
      tally_->add(shard_counter::steal_attempts);
      const position head = post_of(other).queue.head();
      const position tail = post_of(other).queue.tail();
      if (head != tail) {
        if (may_steal_from(other)) return outlook::stealable;
        found = outlook::queued;
      } else if (found == outlook::quiet && tail != sightings_[other].older_tail) {
        // Its next job would only wake us again.
        found = outlook::lately_active;
      }
    }
    return found;
  }

  /// Rule 2, for a shard that stays awake.
  void hand_on() noexcept {
    const outlook found = survey();
    if (found >= outlook::queued) exchange_->call_for_help(index_, found == outlook::stealable);
  }

  job_post<Platform> post_;
  alignas(cache_line) job_exchange<Platform>* exchange_;
  shard_counters* tally_;
  unsigned index_;
  unsigned takes_ = 0;
  unsigned watched_ = 0;                  // by relieve_stuck()
  std::optional<position> watched_head_;  // if it had jobs
  bool overflowing_ = false;
  bool declared_ = false;
  bool searching_ = false;
  rest rest_ = rest::none;
  victim_tiers tiers_;
  std::vector<sighting> sightings_;  // by shard
};

}  // namespace pinshard::detail
