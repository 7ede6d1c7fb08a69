// The callers of a burst.
#include "burst.hpp"

#include <pinshard/sched/shared_channel.hpp>
#include <pinshard/sched/time.hpp>

#include <variant>

namespace lab {
namespace {

/// What the callers share. Each writes only its own story.
struct crowd {
  variant kind;
  digest_cache values;
  std::shared_ptr<origin> source;
  std::vector<caller_story> stories;
  std::atomic<unsigned> yet_to_look;
  shared_channel<std::monostate> all_have_looked{0};  // is closed when they have
  shared_channel<std::monostate> lock{1};             // is held by whoever has filled it
};

}  // namespace
}  // namespace lab

template <>
inline constexpr bool pinshard::enable_sendable<lab::crowd*> = true;

namespace lab {
namespace {

using first_look = std::optional<fetched<digest>>;

job<fetched<digest>> compute_and_store(digest_cache values, std::shared_ptr<origin> source,
                                       unsigned caller) {
  const digest value = co_await compute(source->wanted.key, source, caller).or_fail();
  // If the store is down, the cache has said so in the log, and the caller is served all the same.
  (void)co_await values.put(source->wanted.key, value);
  co_return fetched{std::make_shared<const digest>(value), value_source::origin};
}

/// The mistake is that it does not look again once it has the lock.
job<fetched<digest>> take_turns(crowd* all, unsigned caller) {
  co_await all->lock.send({}).or_fail();
  auto made = co_await compute_and_store(all->values, all->source, caller);
  (void)all->lock.try_receive();
  co_return made;
}

job<fetched<digest>> share_one_flight(crowd* all, unsigned caller, first_look seen) {
  fetched<digest> got =
      co_await all->values.get(all->source->wanted.key, compute, all->source, caller).or_fail();
  if (got.source != value_source::fresh) co_return got;
  // Another caller's flight has landed since the first look.
  co_return seen.value_or(fetched{got.value, value_source::coalesced});
}

job<fetched<digest>> serve(crowd* all, unsigned caller) {
  const first_look seen = co_await all->values.peek(all->source->wanted.key).or_fail();
  if (--all->yet_to_look == 0) all->all_have_looked.close();
  if (seen && seen->source == value_source::fresh) co_return *seen;
  if (const auto woken = co_await all->all_have_looked.receive(); woken.error() != errc::closed) {
    co_return woken.error();
  }
  if (all->kind == variant::singleflight) co_return co_await share_one_flight(all, caller, seen);
  if (all->kind == variant::lock_only) co_return co_await take_turns(all, caller);
  co_return co_await compute_and_store(all->values, all->source, caller);
}

job<> call(crowd* all, unsigned caller, unsigned home) {
  caller_story& story = all->stories[caller];
  story.first_shard = this_shard();
  const fetched<digest> got = co_await serve(all, caller).or_fail();
  story.served = now();
  story.source = got.source;
  story.value = *got.value;
  if (got.source == value_source::origin) story.stays = std::move(all->source->stays[caller]);

  auto pass_through = [&, at = home](unsigned shard) mutable {
    if (std::exchange(at, shard) != shard) ++story.moves;
  };
  pass_through(story.first_shard);
  // In a flight it is the cache that starts the computation, on a shard of its own choosing.
  if (all->kind != variant::singleflight) {
    for (const stay& each : story.stays) pass_through(each.shard);
  }
  pass_through(this_shard());
}

}  // namespace

task<burst_story> run_burst(variant kind, order wanted, digest_cache values,
                            sharded<ledger> ledgers) {
  const unsigned callers = wanted.concurrency;
  crowd all{.kind = kind,
            .values = std::move(values),
            .source = std::make_shared<origin>(std::move(wanted), ledgers),
            .stories = std::vector<caller_story>(callers),
            .yet_to_look = callers};
  const time_point began = now();
  co_await with_group([&](task_group& jobs) {
    for (unsigned caller = 0; caller != callers; ++caller) {
      jobs.spawn(call, &all, caller, this_shard());
    }
  }).or_fail();

  burst_counts counts{.runs = 1, .depth = all.source->most_inside, .wall_time = now() - began};
  counts.wall_times.push_back(counts.wall_time);
  for (const caller_story& each : all.stories) {
    ++counts.callers[static_cast<std::size_t>(each.source)];
  }
  ledgers.local().note_burst(kind, counts);
  co_return burst_story{.began = began, .counts = counts, .callers = std::move(all.stories)};
}

task<fetched<digest>> fetch_item(bool coalesce, order wanted, digest_cache values,
                                 sharded<ledger> ledgers) {
  wanted.concurrency = 1;
  const auto source = std::make_shared<origin>(std::move(wanted), std::move(ledgers));
  if (coalesce) co_return co_await values.get(source->wanted.key, compute, source, 0U);
  const first_look seen = co_await values.peek(source->wanted.key).or_fail();
  if (seen && seen->source == value_source::fresh) co_return *seen;
  co_return co_await offload(compute_and_store, values, source, 0U);
}

}  // namespace lab
