// Runs the real dealers under a copy of the shard's loop.
#include "cases.hpp"
#include "platform.hpp"

#include <algorithm>
#include <span>
#include <vector>

namespace model {
namespace {

using namespace pinshard::detail;
using two_slots = platform<2>;

struct commons {
  commons(unsigned shards, unsigned job_count) : exchange(shards), jobs(job_count) {}

  job_exchange<two_slots> exchange;
  std::vector<job> jobs;
};

victim_tiers all_but(unsigned index, std::size_t shards) {
  victim_tiers tiers(1);
  for (unsigned other = 0; other != shards; ++other) {
    if (other != index) tiers[0].push_back(other);
  }
  return tiers;
}

/// Mirrors shard::step(), idle_as_thief() and spin(), with a choice wherever they ask the clock,
/// the driver or the random numbers. The thread of a shard that sticks simply ends.
class shard_loop {
 public:
  shard_loop(const protocol_case& given, unsigned index, commons& shared, std::span<job> own_jobs)
      : dealer_(shared.exchange, index, all_but(index, given.shards.size()), doorbell_,
                ignored_counters),
        given_(&given),
        own_jobs_(own_jobs),
        plan_(given.shards[index]) {}

  /// Once every shard is there, and before any runs.
  void prepare() {
    if (plan_.starts_asleep) (void)dealer_.park();
  }

  void run() {
    if (plan_.starts_asleep) sleep_and_unpark(rest::until_called);
    for (job& each : own_jobs_) dealer_.push(each);
    if (plan_.declares_backlog) dealer_.declare_backlog(true);
    if (plan_.sticks) stick();
    while (!stuck()) {
      // Tasks run before jobs, so a shard can stick with a job that it has just stolen.
      if (std::exchange(has_sticky_task_, false)) return stick();
      forget_locals();
      if (dealer_.has_work()) {
        run_jobs();
      } else if (spin()) {
        forget_locals();
        dealer_.stop_searching();
      } else {
        look_if_due(false);
        sleep_and_unpark(dealer_.park());
      }
    }
  }

  [[nodiscard]] bool stuck() const { return stuck_.unseen() != 0; }
  [[nodiscard]] bool keeps_a_haul() const { return stuck() && own_jobs_.empty(); }
  [[nodiscard]] std::size_t queued() const { return dealer_.queued(); }

 private:
  void stick() { stuck_.unseen() = 1; }

  void run_jobs() {
    while (!stuck()) {
      forget_locals();
      job* taken = dealer_.take();
      if (taken == nullptr) return;
      start(taken);
      if (plan_.declares_backlog) dealer_.declare_backlog(dealer_.queued() != 0);
      if (given_->jobs_stick) stick();
    }
  }

  bool spin() {
    for (;;) {
      forget_locals();
      if (!plan_.spins || !maybe("spins")) return false;
      if (io_arrives()) return true;
      look_if_due(false);
      if (dealer_.search(random())) return true;
    }
  }

  void sleep_and_unpark(rest allowed) {
    const bool timed_out = allowed != rest::none && sleep(allowed);
    look_if_due(timed_out);
    dealer_.unpark(random());
  }

  /// Says whether a lookout timed out. Its `allowed` is no local to keep: the dealer has it too.
  bool sleep(rest allowed) {
    forget_locals();
    if (io_arrives()) {
      (void)doorbell_.doze();
    } else if (allowed == rest::one_interval && given_->time != timing::frozen) {
      return !doorbell_.doze();
    } else {
      doorbell_.sleep_until_rung();
    }
    return false;
  }

  bool io_arrives() {
    if (plan_.io == own_io::none || !maybe("has I/O")) return false;
    has_sticky_task_ = std::exchange(plan_.io, own_io::none) == own_io::sticks;
    return true;
  }

  void look_if_due(bool certainly) {
    if (certainly || (given_->time == timing::free && maybe("looks"))) dealer_.look();
  }

  [[nodiscard]] unsigned random() const {
    const auto others = static_cast<unsigned>(given_->shards.size()) - 1;
    return others == 0 ? 0 : choose(others, "first victim");
  }

  doorbell doorbell_;
  job_dealer<two_slots> dealer_;
  const protocol_case* given_;
  std::span<job> own_jobs_;
  shard_plan plan_;
  bool has_sticky_task_ = false;
  cell stuck_;
};

struct outside_thread {
  void run() const {
    for (job& each : jobs) shared->exchange.push_global(each, 0);
  }

  commons* shared;
  std::span<job> jobs;
};

// The counts of the roles are private, so the checks find them out by taking the places left.

/// With fewer than eight shards there is one place for a searcher. If a count is too high, or has
/// gone below zero, then to give up one place does not free one.
void check_bounds(idle_shards<two_slots>& idle) {
  if (!idle.try_add_searcher()) {
    idle.remove_searcher();
    verify(idle.try_add_searcher(), "there are too many searchers");
  }
  verify(!idle.try_add_searcher(), "there is room for too many searchers");
  if (!idle.try_add_lookout()) {
    idle.remove_lookout();
    verify(idle.try_add_lookout(), "there are too many lookouts");
  }
}

void check_roles(idle_shards<two_slots>& idle, std::span<shard_loop* const> shards, timing time) {
  for (unsigned index = 0; index != shards.size(); ++index) {
    verify(idle.remove_sleeper(index) != shards[index]->stuck(), "the list of sleepers is wrong");
  }
  verify(idle.try_add_searcher(), "a searcher is still counted");
  if (time == timing::frozen) return;
  for (unsigned i = 0; i != idle_shards<two_slots>::max_lookouts; ++i) {
    verify(idle.try_add_lookout(), "a lookout is still counted");
  }
}

void check_jobs(const commons& shared, std::span<shard_loop* const> shards, timing time) {
  if (std::ranges::all_of(shards, &shard_loop::stuck)) return;
  std::size_t served = 0;
  for (const job& each : shared.jobs) served += each.starts.unseen();
  for (const shard_loop* each : shards) {
    if (time == timing::frozen && each->keeps_a_haul()) served += each->queued();
  }
  verify(served == shared.jobs.size(), "a job waits while a shard sleeps");
}

word moves_so_far(const commons& shared) {
  word moves = 0;
  for (const auto* post : shared.exchange.posts) moves += post->queue.tail();
  return moves;
}

}  // namespace

report explore(const protocol_case& given) {
  const auto shard_count = static_cast<unsigned>(given.shards.size());
  unsigned job_count = given.outside_pushes;
  for (const shard_plan& each : given.shards) job_count += each.pushes;

  machine subject;
  auto& shared = subject.share<commons>(shard_count, job_count);
  std::span<job> jobs_left(shared.jobs);
  std::vector<shard_loop*> shards;
  for (unsigned index = 0; index != shard_count; ++index) {
    const unsigned pushes = given.shards[index].pushes;
    shards.push_back(&subject.spawn<shard_loop>("shard " + std::to_string(index), given, index,
                                                shared, jobs_left.first(pushes)));
    jobs_left = jobs_left.subspan(pushes);
  }
  for (shard_loop* each : shards) each->prepare();
  subject.spawn<outside_thread>("outsider", outside_thread{&shared, jobs_left});

  const auto at_end = [&] {
    check_jobs(shared, shards, given.time);
    check_roles(shared.exchange.idle, shards, given.time);
  };
  const word max_moves = (2 * job_count) + given.spare_moves;
  return explore(subject, {.always = [&] { check_bounds(shared.exchange.idle); },
                           .at_end = at_end,
                           .in_bounds = [&] { return moves_so_far(shared) <= max_moves; }});
}

}  // namespace model
