// A cache whose store is busy, or fails on and off.
#include "store_test.hpp"

namespace pinshard::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

constexpr int turns = 64;
constexpr int burst = 200;

class strained_store : public store_test {};
FOR_EACH_STORE(strained_store);

/// Asks for many cold keys at once, and calls `meanwhile` when the store has all that it will get.
task<> during_a_burst(text_cache pages, watched_store& store, std::function<task<>()> meanwhile) {
  const int reads_before = store.reads;
  const auto get = [&](int key) -> task<> {
    co_await pages.get(std::to_string(key), ask, prompt_origin()).or_fail();
  };
  co_await with_group([&](task_group& all) -> task<> {
    for (int key = 0; key < burst; ++key) all.spawn(get, key);
    co_await until_stat(pages, &cache_stats::misses, burst).or_fail();
    co_await until([&] { return store.reads >= reads_before + turns; }).or_fail();
    co_await settle().or_fail();
    EXPECT_EQ(store.reads, reads_before + turns);
    co_await meanwhile().or_fail();
  }).or_fail();
}

STORE_TEST(strained_store, a_burst_waits_outside_the_store_and_holds_up_no_holder_or_change) {
  const origin from = origin_that_holds_after(0);
  const auto store = watch(place);
  std::atomic<bool> held = true;
  store->before_reading = [&](const std::string& key) {
    return until([&, spared = key == "k"] { return spared || !held; });
  };
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    const auto holder = [&]() -> task<> {
      EXPECT_GIVES(get_on(0, pages, "k", from), "k#1 origin");
      co_await pages.put("other", "put").or_fail();
      held = false;
    };
    const auto crowd = [&]() -> task<> {
      co_await until_called(from, 1).or_fail();
      const auto answer = [&] { return detail::as_task([&] { from->answers_up_to = 1; }); };
      co_await during_a_burst(pages, *store, answer).or_fail();
    };
    co_await together(holder, crowd).or_fail();
  }).or_fail();
  EXPECT_GIVES(bytes_in(*store, "k"), "k#1");
  EXPECT_GIVES(bytes_in(*store, "199"), "199#1");
  EXPECT_THAT(store->reports(), IsEmpty());
}

STORE_TEST(strained_store, calls_that_wait_for_a_turn_give_up_when_the_store_fails) {
  const auto store = watch(place);
  std::atomic<bool> held = true;
  store->before_reading = [&](std::string) -> task<> {
    co_await until([&] { return !held; }).or_fail();
    co_await fail(errc::timed_out);
  };
  cache_options options = sharing(store);
  options.store_back_off = 1h;
  co_await with_text_cache(options, [&](const text_cache& pages) {
    return during_a_burst(pages, *store, [&] { return detail::as_task([&] { held = false; }); });
  }).or_fail();
  EXPECT_EQ(store->reads, turns);
}

STORE_TEST(strained_store, a_call_that_began_before_a_failure_does_not_end_the_outage) {
  const auto store = watch(place);
  store->before_reading = [](std::string) -> task<> { co_await fail(errc::timed_out); };
  store->after_overwriting = [&] { return until([&] { return !store->reports().empty(); }); };
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    const auto failing = [&]() -> task<> {
      co_await until([&] { return store->overwrites == 1; }).or_fail();
      EXPECT_GIVES(get_on(0, pages, "k", prompt_origin()), "k#1 origin");
    };
    co_await together([&] { return pages.put("early", "v"); }, failing).or_fail();
    EXPECT_THAT(store->reports(), ElementsAre(StartsWith("failing")));
    co_await pages.put("late", "v").or_fail();
  }).or_fail();
  EXPECT_THAT(store->reports(), ElementsAre(StartsWith("failing"), "recovered"));
}

STORE_TEST(strained_store, a_store_that_fails_on_and_off_does_not_flood_the_log) {
  const auto store = watch(place);
  store->before_reading = [](std::string) -> task<> { co_await fail(errc::timed_out); };
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    for (const char* key : {"a", "b", "c"}) {
      co_await pages.get(key, ask, prompt_origin()).or_fail();
      co_await pages.put(key, "v").or_fail();
    }
    EXPECT_GIVES(stat_of(pages, &cache_stats::store_failures), 3U);
  }).or_fail();
  EXPECT_THAT(store->reports(), ElementsAre(StartsWith("failing"), "recovered"));
}

STORE_TEST(strained_store, a_change_during_a_back_off_is_made_in_memory_alone_and_fails) {
  const auto store = watch(place);
  store->before_reading = [](std::string) -> task<> { co_await fail(errc::timed_out); };
  cache_options options = sharing(store);
  options.store_back_off = 1h;
  co_await with_text_cache(options, [&](text_cache pages) -> task<> {
    EXPECT_GIVES(get_on(0, pages, "k", prompt_origin()), "k#1 origin");
    EXPECT_FALSE(co_await pages.put("k", "put"));
    EXPECT_GIVES(peek_on(0, pages, "k"), "put fresh");
  }).or_fail();
  EXPECT_EQ(store->overwrites, 0);
}

}  // namespace
}  // namespace pinshard::test
