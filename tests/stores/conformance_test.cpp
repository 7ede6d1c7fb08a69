// What every store must do.
#include "golden.hpp"
#include "store_test.hpp"

namespace pinshard::test {
namespace {

using namespace std::string_literals;

class conformance : public store_test {};
FOR_EACH_STORE(conformance);

STORE_TEST(conformance, a_value_comes_back_with_its_age_and_its_ttls) {
  const auto store = place.open();
  EXPECT_GIVES(bytes_in(*store, "k"), "nothing");
  const std::string large = "\0\r\n\xff"s + std::string(3'000'000, 'x');
  co_await store->overwrite("k", lasting(large, 10min)).or_fail();
  co_await sleep_for(20ms).or_fail();

  const auto other = place.open();
  const stored_value found = (co_await other->read("k").or_fail()).value_or(stored_value());
  EXPECT_TRUE(found.bytes == large);
  EXPECT_GT(found.life.age, 10min + 10ms);
  EXPECT_LT(found.life.age, 10min + patience);
  EXPECT_EQ(found.life.soft_ttl, 1h);
  EXPECT_EQ(found.life.hard_ttl, 2h);
  EXPECT_EQ(found.life.jitter, -1s);
}

STORE_TEST(conformance, a_value_is_gone_at_its_hard_ttl) {
  const auto store = place.open();
  co_await store->overwrite("k", lasting("v", 2h - 1ms)).or_fail();
  co_await sleep_for(10ms).or_fail();
  EXPECT_GIVES(bytes_in(*store, "k"), "nothing");
}

STORE_TEST(conformance, any_bytes_are_a_key_of_their_own) {
  const std::string lengthy(5000, 'x');
  const std::vector<std::string> keys{"",        ".",    "..",          "../up",      "a/b",
                                      "a%2fb",   "A",    "a",           "a\0"s,       "*",
                                      "a.lease", "\r\n", lengthy + "1", lengthy + "2"};
  const auto store = place.open();
  for (const std::string& key : keys)
    co_await store->overwrite(key, lasting("of " + key)).or_fail();
  for (const std::string& key : keys) EXPECT_GIVES(bytes_in(*store, key), "of " + key);
  co_await store->clear().or_fail();
  for (const std::string& key : keys) EXPECT_GIVES(bytes_in(*store, key), "nothing");
}

STORE_TEST(conformance, of_many_that_want_a_lease_one_at_a_time_has_it) {
  const auto store = place.open();
  std::atomic<int> holders = 0;
  const auto take_turns = [&](unsigned rival) -> task<> {
    const store_lease mine{"k", std::to_string(rival), 1h};
    for (int turns = 0; turns < 10;) {
      if (!co_await store->acquire(mine).or_fail()) continue;
      EXPECT_EQ(++holders, 1);
      EXPECT_GIVES(store->renew(mine), true);
      --holders;
      co_await store->release(mine).or_fail();
      ++turns;
    }
  };
  co_await with_group([&](task_group& all) {
    for (unsigned rival = 0; rival < 12; ++rival) {
      all.spawn([&, rival] { return call_on(rival % 2, take_turns, rival); });
    }
  }).or_fail();
}

STORE_TEST(conformance, a_late_holder_neither_releases_the_new_lease_nor_overwrites_its_value) {
  const auto store = place.open();
  const store_lease late{"k", "late", 1ms};
  const store_lease next{"k", "next", 1h};
  EXPECT_GIVES(store->acquire(late), true);
  co_await sleep_for(10ms).or_fail();
  EXPECT_GIVES(store->acquire(next), true);

  EXPECT_GIVES(store->renew(late), false);
  co_await store->release(late).or_fail();
  EXPECT_GIVES(store->write_and_release(late, lasting("old")), false);
  EXPECT_GIVES(store->acquire(late), false);

  EXPECT_GIVES(store->write_and_release(next, lasting("new")), true);
  EXPECT_GIVES(store->write_and_release(late, lasting("old")), false);
  EXPECT_GIVES(bytes_in(*store, "k"), "new");
  EXPECT_GIVES(store->acquire(late), true);
}

STORE_TEST(conformance, a_renewal_sets_the_expiry) {
  const auto store = place.open();
  store_lease lease{"k", "first", 1h};
  EXPECT_GIVES(store->acquire(lease), true);
  lease.time = 1ms;
  EXPECT_GIVES(store->renew(lease), true);
  co_await sleep_for(10ms).or_fail();
  EXPECT_GIVES(store->renew(lease), false);
}

STORE_TEST(conformance, a_change_ends_the_lease) {
  const auto store = place.open();
  const store_lease lease{"k", "token", 1h};
  const std::array<std::function<task<>()>, 3> changes{
      [&] { return store->overwrite("k", lasting("new")); }, [&] { return store->erase("k"); },
      [&] { return store->clear(); }};
  for (const auto& change : changes) {
    EXPECT_GIVES(store->acquire(lease), true);
    co_await change().or_fail();
    EXPECT_GIVES(store->write_and_release(lease, lasting("old")), false);
  }
  EXPECT_GIVES(bytes_in(*store, "k"), "nothing");
}

STORE_TEST(conformance, clearing_leaves_other_caches_alone) {
  const auto mine = place.open("pages");
  const auto theirs = place.open("pages-2");
  co_await mine->clear().or_fail();
  for (int key = 0; key < 700; ++key) {
    co_await mine->overwrite(std::to_string(key), lasting("mine")).or_fail();
    co_await theirs->overwrite(std::to_string(key), lasting("theirs")).or_fail();
  }
  co_await mine->clear().or_fail();
  for (int key = 0; key < 700; key += 7) {
    EXPECT_GIVES(bytes_in(*mine, std::to_string(key)), "nothing");
    EXPECT_GIVES(bytes_in(*theirs, std::to_string(key)), "theirs");
  }
}

STORE_TEST(conformance, the_first_format_is_read_and_what_is_not_a_record_is_refused) {
  const auto store = place.open();
  const std::string whole(golden_value_v1);
  co_await place.plant("page", whole).or_fail();
  EXPECT_GIVES(bytes_in(*store, "page"), "hello");
  for (const std::string& bad : {""s, "<html>"s, whole.substr(0, whole.size() - 1)}) {
    co_await place.plant("page", bad).or_fail();
    EXPECT_EQ((co_await store->read("page")).error(), std::errc::bad_message);
  }
}

}  // namespace
}  // namespace pinshard::test
