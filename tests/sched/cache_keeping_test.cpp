// What a cache keeps, for how long, and how it is changed.
#include "../support/cache_test.hpp"

#include <algorithm>
#include <limits>

namespace pinshard::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::array both_shards{0U, 1U};

/// Its values are stale from the start, so that no test has to race a clock.
cache_options always_stale(bool wait_for_refresh = false) {
  return {.ttl = 1h, .soft_fraction = 0, .wait_for_refresh = wait_for_refresh};
}

TASK_TEST(cache_keeping, a_value_is_fresh_on_every_shard_once_it_is_loaded) {
  co_await with_text_cache({.ttl = forever}, [](text_cache pages) -> task<> {
    for (const unsigned first : both_shards) {
      const origin from = prompt_origin();
      EXPECT_GIVES(peek_on(first, pages, "k"), "nothing");
      EXPECT_GIVES(get_on(first, pages, "k", from), "k#1 origin");
      EXPECT_GIVES(get_on(1 - first, pages, "k", from), "k#1 fresh");
      EXPECT_GIVES(peek_on(first, pages, "k"), "k#1 fresh");
      co_await pages.clear().or_fail();
    }
  }).or_fail();
}

TASK_TEST(cache_keeping, a_value_is_gone_after_its_hard_ttl_and_nothing_wakes_for_it) {
  co_await with_text_cache({.ttl = 1ms, .jitter = 0}, [](text_cache pages) -> task<> {
    const origin from = prompt_origin();
    EXPECT_GIVES(get_on(0, pages, "k", from), "k#1 origin");
    const std::uint64_t timers = total_of(shard_counter::timers_fired);
    co_await sleep_for(20ms).or_fail();
    EXPECT_EQ(total_of(shard_counter::timers_fired), timers + 1);
    EXPECT_GIVES(peek_on(1, pages, "k"), "nothing");
    EXPECT_GIVES(get_on(0, pages, "k", from), "k#2 origin");
  }).or_fail();
}

TASK_TEST(cache_keeping, ttls_are_spread_evenly_and_the_soft_one_follows_the_hard_one) {
  const cache_options options{.ttl = 4000s, .jitter = 0.25, .soft_fraction = 0.6};
  co_await with_text_cache(options, [](text_cache pages) -> task<> {
    for (int key = 0; key < 400; ++key) co_await pages.put(std::to_string(key), "v").or_fail();
    std::array<int, 4> quarters{};
    for (const auto& [key, value, life] : co_await pages.entries().or_fail()) {
      EXPECT_EQ(life.hard_ttl, 4000s + life.jitter);
      EXPECT_LT(std::chrono::abs(life.soft_ttl - (life.hard_ttl * 6 / 10)), 1us);
      EXPECT_LE(std::chrono::abs(life.jitter), 1000s);
      ++quarters.at(static_cast<std::size_t>((life.jitter + 1000s) / 500s));
    }
    EXPECT_GT(std::ranges::min(quarters), 40);  // seven standard deviations below 100
  }).or_fail();
}

TASK_TEST(cache_keeping, a_stale_value_is_served_during_one_refresh_that_nobody_waits_for) {
  co_await with_text_cache(always_stale(), [](text_cache pages) -> task<> {
    const origin from = origin_that_holds_after(0);
    co_await pages.put("k", "old").or_fail();
    for (const unsigned shard : {0U, 1U, 0U, 1U}) {
      EXPECT_GIVES(get_on(shard, pages, "k", from), "old stale");
    }
    co_await until_called(from, 1).or_fail();
    co_await settle().or_fail();
    from->answers_up_to = 1;
    for (const unsigned shard : both_shards) {
      co_await until_peek_gives(shard, pages, "k", "k#1 stale").or_fail();
    }
    EXPECT_EQ(from->calls, 1);
  }).or_fail();
}

TASK_TEST(cache_keeping, only_the_caller_that_refreshes_waits_if_that_is_chosen) {
  co_await with_text_cache(always_stale(true), [](text_cache pages) -> task<> {
    for (const unsigned first : both_shards) {
      const origin from = origin_that_holds_after(0);
      co_await pages.put("k", "old").or_fail();
      const auto refresh = [&]() -> task<> {
        EXPECT_GIVES(get_on(first, pages, "k", from), "k#1 origin");
      };
      const auto others = [&]() -> task<> {
        co_await until_called(from, 1).or_fail();
        for (const unsigned shard : {0U, 1U, 0U, 1U}) {
          EXPECT_GIVES(get_on(shard, pages, "k", from), "old stale");
        }
        from->answers_up_to = 1;
      };
      co_await together(refresh, others).or_fail();
    }
  }).or_fail();
}

TASK_TEST(cache_keeping, a_failed_refresh_keeps_the_stale_value) {
  co_await with_text_cache(always_stale(true), [](text_cache pages) -> task<> {
    const origin from = prompt_origin();
    co_await pages.put("k", "old").or_fail();
    from->broken = true;
    for (const unsigned shard : both_shards) {
      EXPECT_GIVES(get_on(shard, pages, "k", from), "old stale");
    }
    from->broken = false;
    EXPECT_GIVES(get_on(0, pages, "k", from), "k#3 origin");
  }).or_fail();
}

enum class change : std::uint8_t { invalidate, clear, put };
constexpr std::array every_change{change::invalidate, change::clear, change::put};

/// Changes "k", and gives what a peek should then find.
task<std::string> make(change kind, const text_cache& pages) {
  if (kind == change::put) {
    co_await pages.put("k", "new").or_fail();
    co_return "new fresh";
  }
  co_await (kind == change::clear ? pages.clear() : pages.invalidate("k")).or_fail();
  co_return "nothing";
}

TASK_TEST(cache_keeping, a_change_has_reached_every_shard_when_it_returns) {
  co_await with_text_cache({}, [](text_cache pages) -> task<> {
    for (const change kind : every_change) {
      co_await pages.put("k", "old").or_fail();
      for (const unsigned shard : both_shards) {
        EXPECT_GIVES(get_on(shard, pages, "k", prompt_origin()), "old fresh");
      }
      const std::string expected = co_await make(kind, pages).or_fail();
      for (const unsigned shard : both_shards) EXPECT_GIVES(peek_on(shard, pages, "k"), expected);
    }
  }).or_fail();
}

task<> change_during_a_load(text_cache pages, change kind, unsigned caller) {
  const origin from = origin_that_holds_after(0);
  std::string expected;
  const auto load = [&]() -> task<> {
    EXPECT_GIVES(get_on(caller, pages, "k", from), "k#1 origin");
  };
  const auto overtake = [&]() -> task<> {
    co_await until_called(from, 1).or_fail();
    expected = co_await make(kind, pages).or_fail();
    from->answers_up_to = 1;
  };
  co_await together(load, overtake).or_fail();
  for (const unsigned shard : both_shards) EXPECT_GIVES(peek_on(shard, pages, "k"), expected);
}

TASK_TEST(cache_keeping, a_load_in_flight_does_not_undo_a_change) {
  for (const change kind : every_change) {
    for (const unsigned caller : both_shards) {
      co_await with_text_cache({}, [=](text_cache pages) {
        return change_during_a_load(std::move(pages), kind, caller);
      }).or_fail();
    }
  }
}

TASK_TEST(cache_keeping, a_call_after_an_invalidation_does_not_join_the_load_before_it) {
  co_await with_text_cache({}, [](text_cache pages) -> task<> {
    const origin slow = origin_that_holds_after(0);
    const auto early = [&]() -> task<> { co_await pages.get("k", ask, slow).or_fail(); };
    const auto late = [&]() -> task<> {
      co_await until_called(slow, 1).or_fail();
      co_await pages.invalidate("k").or_fail();
      EXPECT_GIVES(get_on(0, pages, "k", prompt_origin()), "k#1 origin");
      slow->answers_up_to = 1;
    };
    co_await together(early, late).or_fail();
  }).or_fail();
}

TASK_TEST(cache_keeping, a_scan_of_cold_keys_spares_a_hot_one) {
  co_await with_text_cache({.max_entries = 8}, [](text_cache pages) -> task<> {
    const origin hot = prompt_origin();
    const origin cold = prompt_origin();
    for (int key = 0; key < 200; ++key) {
      if (key % 4 == 0) co_await pages.get("hot", ask, hot).or_fail();
      co_await pages.get(std::to_string(key), ask, cold).or_fail();
    }
    const cache_stats stats = co_await pages.stats().or_fail();
    EXPECT_EQ(stats.hits, 49U);
    EXPECT_EQ(hot->calls, 1);
    EXPECT_EQ(stats.entries, 16U);
    EXPECT_GT(stats.evictions, 184U);
  }).or_fail();
}

TASK_TEST(cache_keeping, weight_is_bounded_and_a_value_over_the_limit_is_served_but_not_kept) {
  const auto by_size = [](const int&, const std::string& value) { return value.size(); };
  const auto text_of = [](int size) { return std::string(static_cast<std::size_t>(size), 'x'); };
  const auto body = [&](cache<int, std::string> texts) -> task<> {
    for (int size = 1; size <= 101; ++size) {
      EXPECT_TRUE(co_await texts.get(size, text_of));
      EXPECT_LE(co_await stat_of(texts, &cache_stats::weight).or_fail(), 200U);
    }
    EXPECT_TRUE(co_await texts.peek(100).or_fail());
    EXPECT_FALSE(co_await texts.peek(101).or_fail());
  };
  co_await with_cache<int, std::string>({.max_weight = 100}, by_size, body).or_fail();
}

TASK_TEST(cache_keeping, a_key_is_listed_once_however_many_shards_have_it) {
  co_await with_text_cache({}, [](text_cache pages) -> task<> {
    EXPECT_THAT(co_await pages.entries().or_fail(), IsEmpty());
    for (const unsigned shard : both_shards) {
      co_await get_on(shard, pages, "k", prompt_origin()).or_fail();
    }
    co_await sleep_for(1ms).or_fail();
    const auto listed = co_await pages.entries().or_fail();
    EXPECT_EQ(listed.size(), 1U);
    EXPECT_EQ(listed.at(0).key, "k");
    EXPECT_EQ(*listed.at(0).value, "k#1");
    EXPECT_GE(listed.at(0).life.age, 1ms);
  }).or_fail();
}

TASK_TEST(cache_keeping, an_option_out_of_range_is_named) {
  const auto complaint = [](cache_options options) -> task<std::string> {
    co_return (co_await with_text_cache(options, [](const text_cache&) {})).error().message();
  };
  EXPECT_THAT(co_await complaint({.ttl = 0s}).or_fail(), HasSubstr("ttl"));
  EXPECT_THAT(co_await complaint({.jitter = 25}).or_fail(), HasSubstr("jitter"));
  EXPECT_THAT(co_await complaint({.max_weight = 5}).or_fail(), HasSubstr("weigh with"));
  EXPECT_THAT(co_await complaint({.lease_time = 0s}).or_fail(), HasSubstr("lease_time"));
}

template <class Number>
void expect_to_survive(Number value) {
  EXPECT_EQ(codec<Number>::decode(codec<Number>::encode(value)).value(), value);
}

TEST(codec, numbers_are_decimal_and_come_back_exactly) {
  EXPECT_EQ(codec<int>::encode(-12), "-12");
  expect_to_survive(true);
  expect_to_survive(U'x');
  expect_to_survive(0.1);
  expect_to_survive(std::numeric_limits<std::int64_t>::min());
  expect_to_survive(std::numeric_limits<std::uint64_t>::max());
  for (const char* bad : {"", "256", "-1", "1x"}) EXPECT_FALSE(codec<std::uint8_t>::decode(bad));
}

}  // namespace
}  // namespace pinshard::test
