// Who loads, who waits, and what becomes of a load when callers come and go.
#include "../support/cache_test.hpp"

#include <pinshard/sched/single_flight.hpp>

#include <map>

namespace pinshard::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// How often each answer was given.
using tally = std::map<std::string, int>;

/// Has callers on both shards ask for "k", and lets the origin answer once all have missed.
template <class Cache>
task<tally> stampede(const Cache& pages, origin from, unsigned callers) {
  tally answers;
  const std::uint64_t before = co_await stat_of(pages, &cache_stats::misses).or_fail();
  const auto call = [&](unsigned shard) -> task<> {
    const std::string answer = co_await get_on(shard, pages, "k", from).or_fail();
    ++answers[answer];
  };
  co_await with_group([&](task_group& all) -> task<> {
    for (unsigned caller = 0; caller < callers; ++caller) all.spawn(call, caller % 2);
    co_await until_stat(pages, &cache_stats::misses, before + callers).or_fail();
    co_await settle().or_fail();
    ++from->answers_up_to;
  }).or_fail();
  co_return answers;
}

TASK_TEST(single_flight, callers_on_all_shards_share_one_load_and_nothing_is_kept) {
  using flights = single_flight<std::string, std::string>;
  co_await with_single_flight<std::string, std::string>({}, [](flights pages) -> task<> {
    const origin from = origin_that_holds_after(0);
    EXPECT_GIVES(stampede(pages, from, 20), (tally{{"k#1 coalesced", 19}, {"k#1 origin", 1}}));
    EXPECT_GIVES(stampede(pages, from, 20), (tally{{"k#2 coalesced", 19}, {"k#2 origin", 1}}));
    EXPECT_GIVES(stat_of(pages, &cache_stats::entries), 0U);
  }).or_fail();
}

TASK_TEST(cache_flight, a_loader_that_throws_fails_every_waiter_and_the_next_call_loads_again) {
  co_await with_text_cache({}, [](text_cache pages) -> task<> {
    const origin from = origin_that_holds_after(0);
    from->broken = true;
    EXPECT_GIVES(stampede(pages, from, 10), (tally{{"exception: the origin is down", 10}}));
    from->broken = false;
    EXPECT_GIVES(stampede(pages, from, 10), (tally{{"k#2 coalesced", 9}, {"k#2 origin", 1}}));
    EXPECT_GIVES(stat_of(pages, &cache_stats::failed_loads), 1U);
  }).or_fail();
}

task<> cancel_the_starter(text_cache pages, unsigned starter, unsigned waiter) {
  const origin from = origin_that_holds_after(0);
  co_await pages.clear().or_fail();
  const std::uint64_t before = co_await stat_of(pages, &cache_stats::misses).or_fail();
  co_await with_group([&](task_group& outer) -> task<> {
    co_await with_group([&](task_group& doomed) -> task<> {
      doomed.spawn(
          [&]() -> task<> { EXPECT_GIVES(get_on(starter, pages, "k", from), "cancelled"); });
      co_await until_called(from, 1).or_fail();
      outer.spawn(
          [&]() -> task<> { EXPECT_GIVES(get_on(waiter, pages, "k", from), "k#1 coalesced"); });
      co_await until_stat(pages, &cache_stats::misses, before + 2).or_fail();
      co_await settle().or_fail();
      doomed.cancel();
    }).or_fail();
    co_await settle().or_fail();
    from->answers_up_to = 2;
  }).or_fail();
  EXPECT_EQ(from->calls, 1);
}

TASK_TEST(cache_flight, a_load_outlives_the_caller_that_started_it) {
  co_await with_text_cache({}, [](text_cache pages) -> task<> {
    for (const unsigned starter : {0U, 1U}) {
      for (const unsigned waiter : {0U, 1U}) {
        co_await cancel_the_starter(pages, starter, waiter).or_fail();
      }
    }
  }).or_fail();
}

TASK_TEST(cache_flight, a_load_that_nobody_waits_for_is_cancelled) {
  co_await with_text_cache({}, [](text_cache pages) -> task<> {
    const origin from = origin_that_holds_after(0);
    co_await with_group([&](task_group& callers) -> task<> {
      callers.spawn([&]() -> task<> { (void)co_await get_on(0, pages, "k", from); });
      callers.spawn([&]() -> task<> { (void)co_await get_on(1, pages, "k", from); });
      co_await until_called(from, 1).or_fail();
      EXPECT_THAT(co_await pages.loading().or_fail(), ElementsAre("k"));
      callers.cancel();
    }).or_fail();
    co_await until([&] { return from->cancellations == from->calls; }).or_fail();
    EXPECT_GIVES(get_on(0, pages, "k", prompt_origin()), "k#1 origin");
    EXPECT_THAT(co_await pages.loading().or_fail(), IsEmpty());
  }).or_fail();
}

/// A key that shard 1 loads.
task<int> key_of_shard_one(const cache<int, unsigned>& numbers) {
  for (int key = 0;; ++key) {
    const auto home = co_await numbers.get(key, [](int) { return this_shard(); }).or_fail();
    if (*home.value != 1) continue;
    co_await numbers.invalidate(key).or_fail();
    co_return key;
  }
}

/// Holds its shard from stage 1 until stage 2, so that whatever is sent there arrives too late.
unsigned load_while_holding_the_shard(int /*key*/, const shared_count& stage) {
  *stage = 1;
  EXPECT_TRUE(block_until([&] { return *stage == 2; }));
  return 7;
}

TASK_TEST(cache_flight, a_load_that_ends_between_a_miss_and_its_joining_is_not_repeated) {
  co_await with_cache<int, unsigned>({}, [](cache<int, unsigned> numbers) -> task<> {
    const int key = co_await key_of_shard_one(numbers).or_fail();
    const shared_count stage = make_count();
    co_await with_group([&](task_group& both) -> task<> {
      both.spawn([&]() -> task<> {
        const auto load = [&] { return numbers.get(key, load_while_holding_the_shard, stage); };
        co_await call_on(1, load).or_fail();
      });
      co_await until([&] { return *stage == 1; }).or_fail();
      both.spawn([&] { *stage = 2; });
      const auto late = co_await numbers.get(key, [](int) { return 8U; }).or_fail();
      EXPECT_EQ(*late.value, 7U);
      EXPECT_EQ(late.source, value_source::coalesced);
    }).or_fail();
  }).or_fail();
}

TASK_TEST(cache_flight, callers_that_miss_together_send_one_message) {
  co_await with_cache<int, unsigned>({}, [](cache<int, unsigned> numbers) -> task<> {
    const int key = co_await key_of_shard_one(numbers).or_fail();
    const std::uint64_t before = counters_of(1)[shard_counter::messages_received];
    co_await with_group([&](task_group& all) {
      for (int caller = 0; caller < 10'000; ++caller) {
        all.spawn([&]() -> task<> { co_await numbers.get(key, [](int) { return 7U; }).or_fail(); });
      }
    }).or_fail();
    EXPECT_EQ(counters_of(1)[shard_counter::messages_received] - before, 1U);
  }).or_fail();
}

TASK_TEST(cache_flight, a_hit_touches_no_other_shard) {
  co_await with_cache<int, unsigned>({}, [](cache<int, unsigned> numbers) -> task<> {
    const int key = co_await key_of_shard_one(numbers).or_fail();
    const auto get = [&] { return numbers.get(key, [](int) { return 7U; }); };
    co_await get().or_fail();
    const fetched<unsigned> at_home = co_await call_on(1, get).or_fail();
    const auto references = at_home.value.use_count();
    const std::uint64_t messages = total_of(shard_counter::messages_received);

    std::vector<fetched<unsigned>> hits(1000);
    for (fetched<unsigned>& hit : hits) hit = co_await get().or_fail();
    EXPECT_EQ(total_of(shard_counter::messages_received), messages);
    EXPECT_EQ(at_home.value.use_count(), references);
    EXPECT_EQ(hits[0].value.use_count(), 1001) << "these hits and this shard's entry, and no more";
    EXPECT_EQ(hits[0].value.get(), at_home.value.get()) << "the value itself is not copied";
    EXPECT_EQ(hits[0].source, value_source::fresh);
  }).or_fail();
}

job<unsigned> add_up_to(int last) {
  unsigned sum = 0;
  for (int number = 1; number <= last; ++number) {
    sum += static_cast<unsigned>(number);
    co_await checkpoint();
  }
  co_return sum;
}

job<> check_sum(cache<int, unsigned> sums) {
  const fetched<unsigned> sum = co_await sums.get(1000, add_up_to).or_fail();
  EXPECT_EQ(*sum.value, 500'500U);
  EXPECT_TRUE(co_await sums.peek(1000).or_fail());
}

TASK_TEST(cache_flight, callers_and_loaders_may_be_jobs) {
  co_await with_cache<int, unsigned>({}, [](cache<int, unsigned> sums) -> task<> {
    co_await with_group([&](task_group& all) {
      for (int caller = 0; caller < 200; ++caller) all.spawn(check_sum, sums);
    }).or_fail();
    EXPECT_GIVES(stat_of(sums, &cache_stats::loads), 1U);
    EXPECT_EQ(total_of(shard_counter::jobs_started), 201U);
  }).or_fail();
}

TASK_TEST(cache_flight, a_load_has_a_deadline) {
  co_await with_text_cache({.load_timeout = 1ms}, [](text_cache pages) -> task<> {
    EXPECT_GIVES(get_on(0, pages, "k", origin_that_holds_after(0)), "timed out");
  }).or_fail();
}

TASK_TEST(cache_flight, loads_over_the_limit_are_refused) {
  co_await with_text_cache({.max_loads = 1}, [](text_cache pages) -> task<> {
    const origin from = origin_that_holds_after(0);
    const auto call = [&](std::string key) -> task<> {
      const auto answer = co_await pages.get(std::move(key), ask, from);
      if (answer) co_return;
      EXPECT_EQ(answer.error(), errc::limit_exceeded);
      from->answers_up_to = 3;
    };
    co_await with_group([&](task_group& all) {
      for (const char* key : {"a", "b", "c"}) all.spawn(call, key);
    }).or_fail();
    EXPECT_GE(co_await stat_of(pages, &cache_stats::refused_loads).or_fail(), 1U);
  }).or_fail();
}

TASK_TEST(cache_flight, its_end_cancels_the_loads_and_fails_later_calls) {
  const origin from = origin_that_holds_after(0);
  std::optional<text_cache> escaped;
  const auto wait_outside = [&](text_cache pages) -> task<> {
    EXPECT_EQ((co_await pages.get("k", ask, from)).error(), errc::closed);
  };
  co_await with_group([&](task_group& outside) {
    return with_text_cache({}, [&](text_cache pages) -> task<> {
      escaped = pages;
      outside.spawn(wait_outside, pages);
      co_await pages.put("kept", "value").or_fail();
      co_await until_called(from, 1).or_fail();
    });
  }).or_fail();
  EXPECT_EQ(from->cancellations, 1);
  if (!escaped) co_return;
  EXPECT_EQ((co_await escaped->get("kept", ask, from)).error(), errc::closed);
  EXPECT_EQ((co_await escaped->put("kept", "again")).error(), errc::closed);
}

}  // namespace
}  // namespace pinshard::test
