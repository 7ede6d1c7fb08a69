// The text that opens a store, the bytes of a record, and what only one kind of store can meet.
#include "../../net/src/cache_stores/record.hpp"
#include "golden.hpp"
#include "store_test.hpp"

#include <pinshard/net/cache_stores.hpp>

#include <fcntl.h>
#include <sys/file.h>

#include <set>

namespace pinshard::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(opening, bad_text_is_explained_and_no_password_is_shown) {
  const std::map<std::string, std::string> complaints{
      {"memcached://host", "write file:DIR or redis://HOST:PORT"},
      {"rediss://:secret@host", "is not a cache store"},
      {"file:", "needs a folder"},
      {"redis://", "host must be"},
      {"redis://::1", "host must be"},
      {"redis://:secret@host:0", "port must be"},
      {"redis://:secret@host/first", "database must be"},
      {"redis://secret@host", "a colon goes before"},
      {"redis://:secret%2@host", "%25"},
  };
  for (const auto& [text, complaint] : complaints) {
    const error failure = open_cache_store(text, "pages").error();
    EXPECT_EQ(failure, errc::invalid_argument) << text;
    EXPECT_THAT(failure.message(), HasSubstr(complaint));
    EXPECT_THAT(failure.message(), Not(HasSubstr("secret")));
  }
  for (const char* name : {"", "..", "a/b", "a*", "a:b"}) {
    EXPECT_THAT(open_cache_store("file:store", name).error().message(), HasSubstr("cannot name"));
  }
}

TEST(opening, redis_urls_are_taken_or_the_error_says_how_to_get_redis) {
  for (const char* text : {"redis://host", "redis://[::1]", "redis://me:p%40@[::1]:7000/3"}) {
    const auto store = open_cache_store(text, "pages");
    EXPECT_EQ(static_cast<bool>(store), built_with_redis()) << text;
    if (!store) {
      EXPECT_THAT(store.error().message(), HasSubstr("libhiredis-dev"));
    }
  }
}

TEST(record, is_written_as_the_sample_is) {
  const detail::wall_time birth(golden_birth);
  EXPECT_EQ(detail::encode_record("page", {"hello", golden_life}, birth), golden_value_v1);
  const lifespan life = detail::decode_record(golden_value_v1, birth + 7s).value().value.life;
  EXPECT_EQ(life.age, 7s);
  EXPECT_EQ(life.soft_ttl, golden_life.soft_ttl);
  EXPECT_EQ(life.hard_ttl, golden_life.hard_ttl);
  EXPECT_EQ(life.jitter, golden_life.jitter);
}

TEST(record, is_refused_if_it_is_cut_or_changed_anywhere) {
  for (std::size_t at = 0; at < golden_value_v1.size(); ++at) {
    std::string changed(golden_value_v1);
    changed[at] = static_cast<char>(~changed[at]);
    for (const std::string_view bad : {golden_value_v1.substr(0, at), std::string_view(changed)}) {
      EXPECT_EQ(detail::decode_record(bad, detail::wall_now()).error(), std::errc::bad_message);
    }
  }
}

TEST(record, from_far_in_the_future_has_expired) {
  const detail::wall_time birth(golden_birth);
  const std::string bytes = detail::encode_record("k", lasting("v"), birth);
  EXPECT_EQ(detail::decode_lifespan(bytes, birth - 1s).value().age, 0s);
  EXPECT_TRUE(detail::decode_lifespan(bytes, birth - 3h).value().hard_expired());
}

std::set<std::string> files_under(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& each : fs::recursive_directory_iterator(folder)) {
    if (!each.is_directory()) names.insert(each.path().lexically_relative(folder));
  }
  return names;
}

TASK_TEST(file_store, a_key_names_one_file_inside_the_folder) {
  const folder_backend place;
  const auto store = place.open();
  co_await store->overwrite("../Up", lasting("v")).or_fail();
  EXPECT_THAT(files_under(place.scratch()), ElementsAre("store/pages/k%2e%2e%2f%55p.value"));
}

TASK_TEST(file_store, a_lease_in_the_first_format_is_honoured_and_one_cut_short_is_not) {
  const folder_backend place;
  const auto store = place.open();
  place.write_file("kpage.lease", std::string(golden_lease_file_v1));
  EXPECT_GIVES(store->acquire({"page", "other", 1h}), false);
  EXPECT_GIVES(store->renew({"page", "token-1", 1h}), true);
  place.write_file("kpage.lease", std::string(golden_lease_file_v1.substr(0, 60)));
  EXPECT_GIVES(store->acquire({"page", "other", 1h}), true);
}

TASK_TEST(file_store, writes_sweep_away_what_has_expired_and_nothing_else) {
  const folder_backend place;
  const auto store = place.open();
  place.write_file("notes.txt", "not ours");
  place.write_file("kdied.draft", "half");
  co_await store->overwrite("old", lasting("v", 2h - 1ms)).or_fail();
  EXPECT_GIVES(store->acquire({"dead", "token", 1ms}), true);
  EXPECT_GIVES(store->acquire({"held", "token", 1h}), true);
  co_await store->overwrite("kept", lasting("v")).or_fail();
  co_await sleep_for(10ms).or_fail();
  for (int write = 0; write < 8; ++write) co_await store->overwrite("new", lasting("v")).or_fail();
  EXPECT_THAT(files_under(place.folder()),
              ElementsAre("kheld.lease", "kkept.value", "knew.value", "notes.txt"));
}

TASK_TEST(file_store, a_process_that_hangs_with_locks_holds_neither_callers_nor_threads) {
  const folder_backend place;
  const auto store = std::make_shared<watched_store>(place.open());
  std::vector<std::string> keys;
  std::vector<detail::descriptor> locks;
  for (int key = 0; key < 20; ++key) {  // more than the lane has threads
    const std::string name = "k" + keys.emplace_back(std::to_string(key)) + ".lease";
    place.write_file(name, "");
    locks.emplace_back(open((place.folder() / name).c_str(), O_RDWR | O_CLOEXEC));
    EXPECT_EQ(flock(locks.back().number(), LOCK_EX), 0);
  }

  co_await with_group([&](task_group& stuck) -> task<> {
    for (const std::string& key : keys) {
      stuck.spawn([&]() -> task<> { EXPECT_FALSE(co_await store->erase(key)); });
    }
    co_await until([] { return count_of(shard_counter::blocking_calls) > 60; }).or_fail();
    co_await store->overwrite("free", lasting("v")).or_fail();
    stuck.cancel();
  }).or_fail();

  cache_options options = sharing(store);
  options.store_timeout = 20ms;
  co_await with_text_cache(options, [](text_cache pages) -> task<> {
    EXPECT_GIVES(get_on(0, pages, "0", prompt_origin()), "0#1 origin");
  }).or_fail();
  EXPECT_THAT(store->reports(), ElementsAre(HasSubstr("failing")));
}

TASK_TEST(file_store, a_link_in_the_place_of_a_lease_is_removed) {
  const folder_backend place;
  const auto store = place.open();
  co_await store->overwrite("x", lasting("v")).or_fail();
  for (const char* name : {"kx.lease", "ky.lease"})
    fs::create_symlink("nowhere", place.folder() / name);
  EXPECT_GIVES(store->acquire({"y", "token", 1h}), true);
  co_await store->clear().or_fail();
  EXPECT_THAT(files_under(place.folder()), ElementsAre());
}

TASK_TEST(file_store, what_cannot_be_removed_stops_no_clearing_and_starts_no_back_off) {
  const folder_backend place;
  cache_options options = sharing(place.open());
  options.store_back_off = 1h;
  co_await with_text_cache(options, [&](text_cache pages) -> task<> {
    for (const char* key : {"a", "z"}) co_await pages.put(key, "v").or_fail();
    fs::create_directories(place.folder() / "kx.lease" / "full");
    EXPECT_THAT((co_await pages.clear()).error().message(), HasSubstr("kx.lease"));
    EXPECT_GIVES(get_on(0, pages, "x", prompt_origin()), "x#1 origin");
    co_await pages.put("after", "v").or_fail();
  }).or_fail();
  EXPECT_THAT(files_under(place.folder()), ElementsAre("kafter.value"));
}

#define REDIS_TEST(name)                                                  \
  task<> name();                                                          \
  TEST(redis_store, name) {                                               \
    if (!built_with_redis()) GTEST_SKIP() << "this build has no hiredis"; \
    run_task(name);                                                       \
  }                                                                       \
  task<> name()

REDIS_TEST(logs_in_and_keeps_to_its_database) {
  const redis_backend place("p@ss");
  const auto open_as = [&](const std::string& login, const std::string& database) {
    return open_cache_store("redis://" + login + "@" + place.host_and_port() + database, "pages")
        .value();
  };
  const auto third = open_as(":p%40ss", "/3");
  const auto first = open_as("default:p@ss", "");
  const auto stranger = open_as(":wrong", "");
  co_await third->overwrite("k", lasting("v")).or_fail();
  EXPECT_GIVES(bytes_in(*third, "k"), "v");
  EXPECT_GIVES(bytes_in(*first, "k"), "nothing");
  EXPECT_THAT((co_await stranger->read("k")).error().message(), HasSubstr("WRONGPASS"));
}

REDIS_TEST(a_restart_between_two_calls_fails_neither) {
  redis_backend place;
  const auto store = place.open();
  for (int call = 0; call < 20; ++call) co_await store->overwrite("k", lasting("v")).or_fail();
  place.go_down();
  place.come_back();
  for (int call = 0; call < 20; ++call) EXPECT_GIVES(bytes_in(*store, "k"), "nothing");
}

REDIS_TEST(a_frozen_server_times_out_and_its_late_replies_reach_nobody) {
  const redis_backend place;
  const auto store = std::make_shared<watched_store>(place.open());
  for (int call = 0; call < 20; ++call) co_await store->overwrite("k", lasting("v")).or_fail();
  place.freeze();
  cache_options options = sharing(store);
  options.store_timeout = 20ms;
  co_await with_text_cache(options, [](text_cache pages) -> task<> {
    EXPECT_GIVES(get_on(0, pages, "k", prompt_origin()), "k#1 origin");
  }).or_fail();
  EXPECT_THAT(store->reports(), ElementsAre("failing: timed out"));
  place.thaw();
  for (int call = 0; call < 20; ++call) EXPECT_GIVES(bytes_in(*store, "other"), "nothing");
}

REDIS_TEST(commands_that_wait_travel_together_and_each_gets_its_own_reply) {
  const redis_backend place;
  const auto store = place.open();
  const auto write_and_read = [&](std::string key) -> task<> {
    co_await store->overwrite(key, lasting(key)).or_fail();
    EXPECT_GIVES(bytes_in(*store, key), key);
  };
  co_await with_group([&](task_group& all) {
    for (int key = 0; key < 300; ++key) all.spawn(write_and_read, std::to_string(key));
  }).or_fail();

  const std::vector<std::string> ask_for_counts{"INFO", "stats"};
  const std::string counts = co_await place.command(ask_for_counts).or_fail();
  constexpr std::string_view label = "total_reads_processed:";
  EXPECT_LT(std::stoi(counts.substr(counts.find(label) + label.size())), 600);
}

REDIS_TEST(keys_of_another_type_are_replaced) {
  const redis_backend place;
  const auto store = place.open();
  for (const char* key : {"pinshard:pages:value:k", "pinshard:pages:lease:k"}) {
    const std::vector<std::string> make_list{"LPUSH", key, "x"};
    EXPECT_GIVES(place.command(make_list), ":1\r\n");
  }
  EXPECT_EQ((co_await store->read("k")).error(), std::errc::bad_message);
  EXPECT_GIVES(store->acquire({"k", "token", 1h}), true);
  EXPECT_GIVES(store->write_and_release({"k", "token", 1h}, lasting("v")), true);
  EXPECT_GIVES(bytes_in(*store, "k"), "v");
}

REDIS_TEST(a_full_server_is_reported_once_although_it_still_reads) {
  const redis_backend place;
  const auto store = std::make_shared<watched_store>(place.open());
  const std::vector<std::string> leave_no_room{"CONFIG", "SET", "maxmemory", "1"};
  EXPECT_GIVES(place.command(leave_no_room), "+OK\r\n");
  co_await with_text_cache(sharing(store), [](text_cache pages) -> task<> {
    for (const char* key : {"a", "b"}) co_await pages.get(key, ask, prompt_origin()).or_fail();
  }).or_fail();
  EXPECT_THAT(store->reports(), ElementsAre(HasSubstr("OOM")));
}

}  // namespace
}  // namespace pinshard::test
