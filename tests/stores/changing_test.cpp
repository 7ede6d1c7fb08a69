// Changes of a key that meet each other, or a load and its lease.
#include "store_test.hpp"

namespace pinshard::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

class changing_keys : public store_test {};
FOR_EACH_STORE(changing_keys);

STORE_TEST(changing_keys, changes_that_queue_up_merge_and_leave_store_and_memory_alike) {
  const auto store = watch(place);
  std::atomic<bool> held = true;
  store->after_overwriting = [&] {
    return until([&, first = store->overwrites == 1] { return !first || !held; });
  };
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    co_await with_group([&](task_group& all) -> task<> {
      all.spawn([&] { return pages.put("k", "first"); });
      co_await until([&] { return store->overwrites == 1; }).or_fail();
      all.spawn([&] { return pages.invalidate("k"); });
      for (int put = 1; put <= 20; ++put) {
        all.spawn([&, put] { return pages.put("k", std::to_string(put)); });
      }
      co_await settle().or_fail();
      held = false;
    }).or_fail();
    for (const unsigned shard : {0U, 1U}) EXPECT_GIVES(peek_on(shard, pages, "k"), "20 fresh");
  }).or_fail();
  EXPECT_GIVES(bytes_in(*store, "k"), "20");
  EXPECT_EQ(store->overwrites, 2);
}

STORE_TEST(changing_keys, a_detached_load_takes_no_lease) {
  const origin from = origin_that_holds_after(0);
  const auto store = watch(place);
  const auto other = place.open();
  std::atomic<bool> cleared = false;
  store->before_reading = [&](const std::string&) { return until([&] { return cleared.load(); }); };
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    const auto load = [&]() -> task<> { EXPECT_GIVES(get_on(0, pages, "k", from), "k#1 origin"); };
    const auto clear = [&]() -> task<> {
      co_await until([&] { return store->reads != 0; }).or_fail();
      co_await pages.clear().or_fail();
      cleared = true;
      co_await until_called(from, 1).or_fail();
      EXPECT_GIVES(other->acquire({"k", "next", 1h}), true);
      from->answers_up_to = 1;
    };
    co_await together(load, clear).or_fail();
  }).or_fail();
}

STORE_TEST(changing_keys, a_load_that_is_detached_as_it_acquires_gives_the_lease_back) {
  const origin from = origin_that_holds_after(0);
  const auto store = watch(place);
  const auto other = place.open();
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    store->before_acquiring = [&] { return pages.invalidate("k"); };
    const auto load = [&]() -> task<> { EXPECT_GIVES(get_on(0, pages, "k", from), "k#1 origin"); };
    const auto take_over = [&]() -> task<> {
      co_await until_called(from, 1).or_fail();
      const store_lease next{"k", "next", 1h};
      while (!co_await other->acquire(next).or_fail()) co_await sleep_for(1ms).or_fail();
      from->answers_up_to = 1;
    };
    co_await together(load, take_over).or_fail();
  }).or_fail();
  EXPECT_THAT(store->reports(), IsEmpty());
}

STORE_TEST(changing_keys, lost_leases_are_each_counted_and_reported_once) {
  const origin from = origin_that_holds_after(0);
  const auto store = watch(place);
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    for (int call = 1; call <= 2; ++call) {
      const auto load = [&]() -> task<> { co_await pages.get("k", ask, from).or_fail(); };
      const auto end_lease = [&]() -> task<> {
        co_await until_called(from, call).or_fail();
        co_await store->erase("k").or_fail();
        from->answers_up_to = call;
      };
      co_await together(load, end_lease).or_fail();
    }
    EXPECT_GIVES(stat_of(pages, &cache_stats::lost_leases), 2U);
  }).or_fail();
  EXPECT_THAT(store->reports(), ElementsAre(StartsWith("lost lease")));
}

STORE_TEST(changing_keys, a_lease_that_a_renewal_finds_lost_is_counted_then_and_not_again) {
  const origin from = origin_that_holds_after(0);
  const auto store = watch(place);
  store->alter_lease = [](store_lease& lease) { lease.time = 1h; };  // however slow the machine
  cache_options options = sharing(store);
  options.lease_time = 3ms;
  co_await with_text_cache(options, [&](text_cache pages) -> task<> {
    const auto load = [&]() -> task<> { EXPECT_GIVES(get_on(0, pages, "k", from), "k#1 origin"); };
    const auto end_lease = [&]() -> task<> {
      co_await until_called(from, 1).or_fail();
      co_await store->erase("k").or_fail();
      co_await until_stat(pages, &cache_stats::lost_leases, 1).or_fail();
      from->answers_up_to = 1;
    };
    co_await together(load, end_lease).or_fail();
    EXPECT_GIVES(stat_of(pages, &cache_stats::lost_leases), 1U);
  }).or_fail();
}

STORE_TEST(changing_keys, an_older_value_in_the_store_does_not_replace_the_one_in_memory) {
  const origin from = origin_that_holds_after(0);
  cache_options options = sharing(place.open());
  options.soft_fraction = 0;
  co_await with_text_cache(options, [&](text_cache pages) -> task<> {
    co_await pages.put("k", "newer").or_fail();
    co_await options.store->overwrite("k", lasting("older", 90min)).or_fail();
    EXPECT_GIVES(get_on(0, pages, "k", from), "newer stale");
    co_await until_called(from, 1).or_fail();
    for (const unsigned shard : {0U, 1U}) EXPECT_GIVES(peek_on(shard, pages, "k"), "newer stale");
  }).or_fail();
}

}  // namespace
}  // namespace pinshard::test
