// Running a loader, and taking turns at that with other processes.
#include "load.hpp"

#include <pinshard/sched/race.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace pinshard::detail {
namespace {

constexpr duration first_pause = 2ms;
constexpr duration longest_pause = 50ms;
/// So that one renewal may fail and the lease still hold.
constexpr int renewals_per_lease_time = 3;

task<cache_entry> call_loader(load_context& context) {
  const cache_core& core = context.core;
  co_await check_cancelled().or_fail();
  ++context.stats.loads;
  result<erased_value> value = co_await within(core.options.load_timeout, std::ref(context.loader));
  if (!value) {
    ++context.stats.failed_loads;
    co_return std::move(value).error();
  }
  cache_entry entry = core.make_entry(context.own.key(), *std::move(value), core.draw_lifespan());
  entry.loaded_for = context.caller;
  co_return entry;
}

/// A load by a cache that has a store. It reads, and if there is no fresh value it tries for the
/// lease, until it has one or the other.
class shared_load {
  using access = store_access;

 public:
  explicit shared_load(load_context& context)
      : context_(context),
        core_(context.core),
        guard_(*core_.guard),
        lease_{.key = core_.types.encode_key(context.own.key().object.get()),
               .token = guard_.new_token(),
               .time = core_.options.lease_time} {}

  task<cache_entry> run() {
    const time_point give_up = after_two_holders();
    for (duration pause = first_pause; now() < give_up;
         pause = std::min(2 * pause, longest_pause)) {
      const result<std::optional<cache_entry>> found =
          co_await fresh_from(guard_.ask(access::reading, store().read(lease_.key)));
      if (!found) break;
      if (const std::optional<cache_entry>& fresh = *found) co_return *fresh;

      co_await check_cancelled().or_fail();
      // Its value will not be kept, so nobody must wait for it.
      if (!context_.own.current()) break;
      const result<bool> acquired = co_await guard_.ask(access::leasing, store().acquire(lease_));
      if (!acquired) break;
      if (*acquired) co_return co_await as_holder();

      // A caller waits for its own refresh, but never for another process's.
      const cache_entry* stale = context_.own.stale();
      if (stale != nullptr && core_.options.wait_for_refresh) co_return *stale;
      co_await sleep_for(pause).or_fail();
    }
    co_return co_await call_loader(context_);
  }

 private:
  [[nodiscard]] cache_store& store() const noexcept { return guard_.store(); }

  /// Time enough for a holder to hang and for its successor to load.
  [[nodiscard]] time_point after_two_holders() const {
    const auto after_one = [this](time_point start) {
      return later_by(later_by(start, core_.options.load_timeout), lease_.time);
    };
    return after_one(after_one(now()));
  }

  /// Gives a fresh value or nothing, and offers a stale one to the passengers.
  task<std::optional<cache_entry>> fresh_from(task<std::optional<stored_value>> reading) {
    auto read = co_await std::move(reading);
    if (read.error() == std::errc::bad_message) co_return std::nullopt;
    const std::optional<stored_value> stored = co_await std::move(read).or_fail();
    if (!stored || stored->life.hard_expired()) co_return std::nullopt;
    flight& own = context_.own;
    // What this process loaded or was given during an outage is newer than what the store has.
    const cache_entry* ours = own.stale();
    if (ours != nullptr && ours->life_at(now()).age < stored->life.age) co_return std::nullopt;

    // As a task, so that an exception from the codec is a failure like any other.
    auto value = co_await as_task([&] { return core_.types.decode_value(stored->bytes); });
    if (!value) {
      guard_.health().note_mishap(store_news::bad_record, value.error().during("decoding a value"));
      co_return std::nullopt;
    }
    cache_entry entry = core_.make_entry(own.key(), *std::move(value), stored->life);
    if (!stored->life.soft_expired()) {
      ++context_.stats.store_hits;
      co_return entry;
    }
    if (own.current()) context_.entries.keep(own.key(), entry);
    own.offer(std::move(entry));
    co_return std::nullopt;
  }

  task<cache_entry> as_holder() {
    result<cache_entry> outcome = co_await look_again_or_load();
    (void)co_await release();
    co_return outcome;
  }

  task<cache_entry> look_again_or_load() {
    // The last holder may have written between our reading and our acquiring.
    auto reading = guard_.call(access::reading, store().read(lease_.key));
    const auto fresh = (co_await fresh_from(std::move(reading))).value_or(std::nullopt);
    if (fresh) co_return *fresh;

    auto [loaded, renewing] = co_await race(call_loader(context_), hold_lease()).or_fail();
    cache_entry entry = co_await std::move(loaded).or_fail();
    if (context_.own.current()) co_await share(entry).or_fail();
    co_return entry;
  }

  task<> share(cache_entry& entry) {
    auto bytes = co_await as_task([&] { return core_.types.encode_value(entry.value.get()); });
    if (!bytes) {
      guard_.health().note_mishap(store_news::bad_value, bytes.error().during("encoding a value"));
      co_return;
    }
    stored_value value{*std::move(bytes), entry.life_at(now())};
    const result<bool> accepted =
        co_await guard_.call(access::writing, store().write_and_release(lease_, std::move(value)));
    if (accepted && !*accepted) note_lost_lease();
    // A store that is too slow to write would only keep the callers waiting once more.
    needs_release_ = !accepted && accepted.error() != errc::timed_out;
    // Another process has invalidated the key or taken over, so this value may be out of date.
    if (lost_) entry.may_be_kept = false;
  }

  /// It never ends by itself, since that would cancel the loader.
  task<> hold_lease() {
    co_await keep_renewing().or_fail();
    if (!context_.own.current()) (void)co_await release();
    co_await sleep_for(forever).or_fail();
  }

  /// Until the load is detached or the lease is lost. It also stops at the load's deadline, so that
  /// a loader which ignores that loses the lease.
  task<> keep_renewing() {
    const time_point deadline = later_by(now(), core_.options.load_timeout);
    const duration pause = lease_.time / renewals_per_lease_time;
    while (!lost_) {
      const result<> woken = co_await within(pause, context_.own.detachment_or_end());
      if (woken.error() != errc::timed_out || now() >= deadline) break;
      const result<bool> held = co_await guard_.call(access::leasing, store().renew(lease_));
      if (held && !*held) note_lost_lease();
    }
  }

  task<> release() {
    if (!std::exchange(needs_release_, false)) co_return;
    co_await guard_.call(access::leasing, store().release(lease_)).or_fail();
  }

  void note_lost_lease() {
    // A load that this process has detached was meant to lose it.
    if (std::exchange(lost_, true) || !context_.own.current()) return;
    guard_.health().note_mishap(
        store_news::lost_lease,
        {errc::failed, "the key was changed, the store restarted, or lease_time is too short"});
  }

  load_context& context_;
  const cache_core& core_;
  store_guard& guard_;
  store_lease lease_;
  bool needs_release_ = true;
  bool lost_ = false;
};

task<cache_entry> load_through_store(load_context& context) {
  shared_load load(context);
  co_return co_await load.run();
}

}  // namespace

task<cache_entry> run_load(load_context context) {
  const bool shares = context.core.guard && context.core.guard->health().worth_trying();
  cache_entry entry =
      co_await (shares ? load_through_store(context) : call_loader(context)).or_fail();
  // The calls that came while the store was being written waited for this load too.
  if (entry.loaded_for == context.caller) {
    const time_point ended = now();
    entry.on_arrival = entry.life_at(ended);
    entry.arrived = ended;
  }
  if (context.own.current()) context.entries.keep(context.own.key(), entry);
  co_return entry;
}

}  // namespace pinshard::detail
