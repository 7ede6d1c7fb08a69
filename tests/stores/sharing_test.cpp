// Caches that share a store, each of which stands for a process.
#include "golden.hpp"
#include "store_test.hpp"

#include <pinshard/net/log.hpp>

#include <map>

namespace pinshard::test {
namespace {

struct point {
  int x = 0;
  bool operator==(const point&) const = default;
};

}  // namespace
}  // namespace pinshard::test

template <>
inline constexpr bool pinshard::enable_sendable<pinshard::test::point> = true;

template <>
struct pinshard::codec<pinshard::test::point> {
  static std::string encode(test::point value) {
    if (value.x == 0) throw std::runtime_error("no zeros");
    return std::to_string(value.x);
  }
  static result<test::point> decode(std::string_view bytes) {
    return test::point{std::stoi(std::string(bytes))};
  }
};

namespace pinshard::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using tally = std::map<std::string, int>;

class sharing_caches : public store_test {};
FOR_EACH_STORE(sharing_caches);

/// A process in which `callers` ask for "k" at once.
task<> run_process(cache_options options, origin from, unsigned callers, tally& answers) {
  co_await with_text_cache(options, [&](text_cache pages) -> task<> {
    const auto call = [&](unsigned shard) -> task<> {
      const std::string answer = co_await get_on(shard, pages, "k", from).or_fail();
      ++answers[answer];
    };
    co_await with_group([&](task_group& all) {
      for (unsigned caller = 0; caller < callers; ++caller) all.spawn(call, caller % 2);
    }).or_fail();
  }).or_fail();
}

task<std::string> one_call(cache_options options, origin from) {
  tally answers;
  co_await run_process(std::move(options), std::move(from), 1, answers).or_fail();
  co_return answers.begin()->first;
}

/// Starts three processes, and calls `meanwhile` once each has been refused the lease.
task<tally> three_that_wait(backend& place, origin from, std::function<task<>()> meanwhile) {
  tally answers;
  co_await with_group([&](task_group& all) -> task<> {
    for (int process = 0; process < 3; ++process) {
      const auto store = watch(place);
      all.spawn(run_process, sharing(store), from, 10U, std::ref(answers));
      co_await until([&] { return store->refusals != 0; }).or_fail();
    }
    co_await settle().or_fail();
    co_await meanwhile().or_fail();
  }).or_fail();
  co_return answers;
}

STORE_TEST(sharing_caches, waiters_in_other_processes_get_the_holders_value) {
  const origin from = origin_that_holds_after(0);
  const auto store = watch(place);
  tally of_holder;
  const auto holder = [&] { return run_process(sharing(store), from, 100, of_holder); };
  const auto others = [&]() -> task<> {
    co_await until_called(from, 1).or_fail();
    const auto answer = [&] { return detail::as_task([&] { from->answers_up_to = 10; }); };
    EXPECT_GIVES(three_that_wait(place, from, answer), (tally{{"k#1 coalesced", 30}}));
  };
  co_await together(holder, others).or_fail();
  EXPECT_EQ(of_holder, (tally{{"k#1 coalesced", 99}, {"k#1 origin", 1}}));
  EXPECT_EQ(store->reads, 2) << "before the lease and with it, for all hundred callers";
}

STORE_TEST(sharing_caches, when_the_holder_dies_exactly_one_waiter_takes_over) {
  const auto dead = place.open();
  EXPECT_GIVES(dead->acquire({"k", "dead", 1h}), true);
  const auto run_out = [&]() -> task<> { co_await dead->renew({"k", "dead", 1ms}).or_fail(); };
  EXPECT_GIVES(three_that_wait(place, prompt_origin(), run_out),
               (tally{{"k#1 coalesced", 29}, {"k#1 origin", 1}}));
}

STORE_TEST(sharing_caches, a_holder_that_hangs_loses_its_lease_at_its_deadline_and_writes_nothing) {
  const origin hung = origin_that_holds_after(0);
  hung->deaf = true;
  cache_options options = sharing(place.open());
  options.load_timeout = 50ms;
  options.lease_time = 30ms;
  const auto holder = [&]() -> task<> { EXPECT_GIVES(one_call(options, hung), "k#1 origin"); };
  const auto successor = [&]() -> task<> {
    co_await until_called(hung, 1).or_fail();
    const origin other = prompt_origin();
    other->calls = 1;
    EXPECT_GIVES(one_call(sharing(place.open()), other), "k#2 origin");
    hung->answers_up_to = 1;
  };
  co_await together(holder, successor).or_fail();
  EXPECT_GIVES(bytes_in(*options.store, "k"), "k#2");
}

STORE_TEST(sharing_caches, a_lease_is_renewed_while_its_load_runs) {
  const origin from = origin_that_holds_after(0);
  const auto store = watch(place);
  store->alter_lease = [](store_lease& lease) { lease.time = 1h; };  // however slow the machine
  cache_options options = sharing(store);
  options.lease_time = 3ms;
  const auto holder = [&]() -> task<> { EXPECT_GIVES(one_call(options, from), "k#1 origin"); };
  const auto answer_late = [&]() -> task<> {
    co_await until([&] { return store->renewals >= 3; }).or_fail();
    from->answers_up_to = 1;
  };
  co_await together(holder, answer_late).or_fail();
}

STORE_TEST(sharing_caches, a_load_that_fails_or_is_abandoned_releases_its_lease) {
  const origin from = origin_that_holds_after(1);
  from->broken = true;
  EXPECT_GIVES(one_call(sharing(place.open()), from), "exception: the origin is down");
  co_await with_group([&](task_group& doomed) -> task<> {
    doomed.spawn([&]() -> task<> { (void)co_await one_call(sharing(place.open()), from); });
    co_await until_called(from, 2).or_fail();
    doomed.cancel();
  }).or_fail();
  EXPECT_GIVES(one_call(sharing(place.open()), prompt_origin()), "k#1 origin");
}

STORE_TEST(sharing_caches, a_value_written_just_before_the_lease_is_found_with_its_true_age) {
  const auto other = place.open();
  const auto store = watch(place);
  store->before_acquiring = [&] { return other->overwrite("k", lasting("theirs", 10min)); };
  co_await with_text_cache(sharing(store), [](text_cache pages) -> task<> {
    EXPECT_GIVES(get_on(0, pages, "k", prompt_origin()), "theirs coalesced");
    const lifespan life = (co_await pages.entries().or_fail()).at(0).life;
    EXPECT_GT(life.age, 9min);
    EXPECT_EQ(life.hard_ttl, 2h);
  }).or_fail();
  EXPECT_GIVES(other->acquire({"k", "next", 1h}), true);
}

STORE_TEST(sharing_caches, a_stale_value_is_served_while_another_process_has_the_lease) {
  const auto other = place.open();
  const store_lease theirs{"k", "theirs", 1h};
  co_await other->overwrite("k", lasting("old", 90min)).or_fail();
  EXPECT_GIVES(other->acquire(theirs), true);
  const origin from = prompt_origin();

  cache_options options = sharing(place.open());
  options.wait_for_refresh = true;
  EXPECT_GIVES(one_call(options, from), "old stale");

  co_await with_text_cache(sharing(place.open()), [&](text_cache pages) -> task<> {
    EXPECT_GIVES(get_on(0, pages, "k", from), "old stale");
    EXPECT_GIVES(other->write_and_release(theirs, lasting("new")), true);
    co_await until_peek_gives(0, pages, "k", "new fresh").or_fail();
  }).or_fail();
  EXPECT_EQ(from->calls, 0);
}

STORE_TEST(sharing_caches, a_load_does_not_undo_another_processs_invalidation) {
  const origin from = origin_that_holds_after(0);
  const auto store = place.open();
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    const auto load = [&]() -> task<> { EXPECT_GIVES(get_on(0, pages, "k", from), "k#1 origin"); };
    const auto invalidate = [&](text_cache elsewhere) -> task<> {
      co_await until_called(from, 1).or_fail();
      co_await elsewhere.invalidate("k").or_fail();
      from->answers_up_to = 1;
    };
    const auto other = [&] { return with_text_cache(sharing(place.open()), invalidate); };
    co_await together(load, other).or_fail();
    EXPECT_GIVES(peek_on(0, pages, "k"), "nothing");
    EXPECT_GIVES(bytes_in(*store, "k"), "nothing");

    co_await pages.put("k", "put").or_fail();
    EXPECT_GIVES(bytes_in(*store, "k"), "put");
    co_await pages.clear().or_fail();
    EXPECT_GIVES(bytes_in(*store, "k"), "nothing");
  }).or_fail();
}

STORE_TEST(sharing_caches, an_outage_is_reported_once_and_the_store_is_used_again_after_it) {
  const auto store = watch(place);
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    EXPECT_GIVES(get_on(0, pages, "before", prompt_origin()), "before#1 origin");
    place.go_down();
    for (const std::string key : {"a", "b", "c"}) {
      EXPECT_GIVES(get_on(0, pages, key, prompt_origin()), key + "#1 origin");
    }
    EXPECT_FALSE(co_await pages.invalidate("a"));
    EXPECT_GIVES(peek_on(0, pages, "a"), "nothing");
    place.come_back();
    EXPECT_GIVES(get_on(0, pages, "after", prompt_origin()), "after#1 origin");
  }).or_fail();
  EXPECT_GIVES(bytes_in(*store, "after"), "after#1");
  EXPECT_THAT(store->reports(), ElementsAre(StartsWith("failing"), "recovered"));
}

STORE_TEST(sharing_caches, a_store_that_has_failed_is_left_alone_for_a_while_and_the_log_says_why) {
  cache_options options = sharing(place.open());
  options.store_back_off = 1h;
  place.go_down();
  testing::internal::CaptureStderr();
  co_await with_text_cache(options, [&](text_cache pages) -> task<> {
    for (const char* key : {"a", "b"}) co_await pages.get(key, ask, prompt_origin()).or_fail();
    EXPECT_GIVES(stat_of(pages, &cache_stats::store_failures), 1U);
  }).or_fail();
  flush_log(patience);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr(place.location()),
                    testing::ContainsRegex("Not a directory|Connection refused")));
}

STORE_TEST(sharing_caches, bad_records_are_reported_once_and_replaced) {
  const auto store = watch(place);
  co_await place.plant("page", std::string(golden_value_v1.substr(0, 60))).or_fail();
  co_await place.plant("other", "foreign").or_fail();
  co_await with_text_cache(sharing(store), [&](text_cache pages) -> task<> {
    for (const std::string key : {"page", "other"}) {
      EXPECT_GIVES(get_on(0, pages, key, prompt_origin()), key + "#1 origin");
      EXPECT_GIVES(bytes_in(*store, key), key + "#1");
    }
  }).or_fail();
  EXPECT_THAT(store->reports(), ElementsAre(AllOf(StartsWith("bad"), HasSubstr("cut short"))));
}

STORE_TEST(sharing_caches, a_value_that_cannot_be_encoded_is_served_and_kept) {
  const auto store = watch(place);
  co_await with_cache<int, point>(sharing(store), [](cache<int, point> points) -> task<> {
    const auto make = [](int) { return point{0}; };
    EXPECT_EQ((co_await points.get(1, make).or_fail()).source, value_source::origin);
    EXPECT_EQ((co_await points.get(1, make).or_fail()).source, value_source::fresh);
  }).or_fail();
  EXPECT_THAT(store->reports(), ElementsAre(AllOf(StartsWith("bad value"), HasSubstr("no zeros"))));
  EXPECT_GIVES(store->acquire({"1", "next", 1h}), true);
}

STORE_TEST(sharing_caches, users_types_go_through_their_codec) {
  const auto store = watch(place);
  co_await store->overwrite("1", lasting("11")).or_fail();
  co_await store->overwrite("2", lasting("makes the codec throw")).or_fail();
  co_await with_cache<int, point>(sharing(store), [](cache<int, point> points) -> task<> {
    const auto make = [](int key) { return point{-key}; };
    EXPECT_EQ((co_await points.get(1, make).or_fail()).value->x, 11);
    EXPECT_EQ((co_await points.get(2, make).or_fail()).value->x, -2);
  }).or_fail();
  EXPECT_GIVES(bytes_in(*store, "2"), "-2");
  EXPECT_THAT(store->reports(), ElementsAre(HasSubstr("decoding a value")));

  const auto without =
      co_await with_cache<int, std::vector<int>>(sharing(store), [](const auto&) {});
  EXPECT_THAT(without.error().message(), HasSubstr("codec"));
}

}  // namespace
}  // namespace pinshard::test
