// Files, the cache, its stores and single-flight.
#include "check.hpp"

#include <pinshard/net/cache_stores.hpp>
#include <pinshard/sched/cache.hpp>
#include <pinshard/sched/cache_options.hpp>
#include <pinshard/sched/cache_store.hpp>
#include <pinshard/sched/codec.hpp>
#include <pinshard/sched/fetched.hpp>
#include <pinshard/sched/file.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/single_flight.hpp>
#include <pinshard/sched/time.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>

namespace program {
struct page {
  std::string text;
};
}  // namespace program

template <>
inline constexpr bool pinshard::enable_sendable<program::page> = true;

template <>
struct pinshard::codec<program::page> {
  static std::string encode(const program::page& value) { return value.text; }
  static result<program::page> decode(std::string_view bytes) {
    return program::page{std::string(bytes)};
  }
};

namespace program {

using namespace pinshard;

static_assert(sendable<std::tuple<cache<int, page>, single_flight<int, page>, fetched<page>>>);
static_assert(sendable<cache_listing<int, page>> && sendable<cache_stats>);

task<> files() {
  const file_options fresh{.mode = file_mode::create, .permissions = 0600, .beneath = "."};
  file notes;
  notes = co_await file::open("notes", fresh).or_fail();
  EXPECT(notes.status_when_opened().size == 0);
  co_await notes.write(0, "hello").or_fail();
  co_await notes.write(5, buffer(", world")).or_fail();
  co_await notes.sync().or_fail();
  EXPECT((co_await notes.read(7, 100).or_fail()).text() == "world");
  const file_status status = co_await notes.status().or_fail();
  EXPECT(status.size == 12 && status.modified.time_since_epoch() > 0s);
  co_await notes.close().or_fail();
  EXPECT((co_await notes.read(0, 1)).error() == errc::closed);
  using std::filesystem::perms;
  EXPECT(std::filesystem::status("notes").permissions() ==
         (perms::owner_read | perms::owner_write));

  EXPECT((co_await file::open("notes", fresh)).error() == std::errc::file_exists);
  for (const file_mode mode : {file_mode::read, file_mode::update, file_mode::update_or_create}) {
    EXPECT((co_await file::open("notes", {.mode = mode}).or_fail()).status_when_opened() == status);
  }
  EXPECT((co_await read_file("notes").or_fail()).text() == "hello, world");
  EXPECT((co_await read_file("notes", {.limit = 5})).error() == errc::limit_exceeded);
  const read_file_options confined{.beneath = "."};
  EXPECT((co_await read_file("../notes", confined)).error() == std::errc::cross_device_link);
  co_await file::open("notes", {.mode = file_mode::overwrite}).or_fail();
  EXPECT((co_await read_file("notes").or_fail()).empty());
}

void codecs() {
  EXPECT(codec<int>::encode(-12) == "-12" && codec<int>::decode("-12").value() == -12);
  EXPECT(!codec<int>::decode("twelve"));
  EXPECT(codec<std::string>::decode(codec<std::string>::encode("a b")).value() == "a b");
}

page render(int number, const std::string& title) {
  return {title + std::to_string(number)};
}

task<fetched<page>> get(const cache<int, page>& pages, int number) {
  return pages.get(number, render, std::string("page "));
}

task<> use_pages(cache<int, page> pages) {
  const fetched<page> first = co_await get(pages, 1).or_fail();
  EXPECT(first.value->text == "page 1" && first.source == value_source::origin);
  EXPECT((co_await get(pages, 1).or_fail()).source == value_source::fresh);
  EXPECT((co_await pages.loading().or_fail()).empty());

  const cache_stats stats = co_await pages.stats().or_fail();
  EXPECT(stats.hits == 1 && stats.misses == 1 && stats.loads == 1);
  EXPECT(stats.entries > 0 && stats.weight == 6 * stats.entries);
  for (const std::uint64_t count :
       {stats.stale_hits, stats.coalesced, stats.failed_loads, stats.refused_loads, stats.evictions,
        stats.expirations, stats.store_hits, stats.store_failures, stats.lost_leases}) {
    EXPECT(count == 0);
  }

  const cache_listing<int, page> listed = (co_await pages.entries().or_fail()).at(0);
  EXPECT(listed.key == 1 && listed.value->text == "page 1");
  const lifespan life = listed.life;
  EXPECT(life.hard_ttl == 2h && life.soft_ttl == 1h && life.jitter == 0s && life.age < 1h);
  EXPECT(!life.soft_expired() && !life.hard_expired());

  co_await pages.put(1, {"edited"}).or_fail();
  EXPECT((co_await get(pages, 1).or_fail()).value->text == "edited");
  co_await pages.invalidate(1).or_fail();
  EXPECT(!co_await pages.peek(1).or_fail());
  co_await pages.put(2, {"another"}).or_fail();
  co_await pages.clear().or_fail();
  EXPECT((co_await pages.entries().or_fail()).empty());
}

task<> caches() {
  const cache_options options{.ttl = 2h,
                              .jitter = 0,
                              .soft_fraction = 0.5,
                              .wait_for_refresh = true,
                              .max_entries = 10,
                              .max_weight = 1000,
                              .max_loads = 10,
                              .load_timeout = 1h};
  const auto weigh = [](const int&, const page& value) { return value.text.size(); };
  co_await with_cache<int, page>(options, weigh, use_pages).or_fail();

  co_await with_cache<int,
                      page>({.ttl = 1h, .soft_fraction = 0}, [](cache<int, page> pages) -> task<> {
    co_await pages.put(1, {"old"}).or_fail();
    const fetched<page> old = co_await get(pages, 1).or_fail();
    EXPECT(old.source == value_source::stale && old.value->text == "old");
  }).or_fail();
  EXPECT(name_of(value_source::stale) == "stale");
}

task<> single_flights() {
  const single_flight_options options{.max_loads = 10, .load_timeout = 1h};
  co_await with_single_flight<int, int>(options, [](single_flight<int, int> squares) -> task<> {
    for (int round = 0; round < 2; ++round) {
      const auto square = co_await squares.get(7, [](int side) { return side * side; }).or_fail();
      EXPECT(*square.value == 49 && square.source == value_source::origin);
    }
    const auto broken = [](int) -> result<int> { return errc::failed; };
    EXPECT((co_await squares.get(8, broken)).error() == errc::failed);
    EXPECT((co_await squares.stats().or_fail()).loads == 3);
    EXPECT(name_of(value_source::coalesced) == "coalesced");
  }).or_fail();
}

task<> the_librarys_stores() {
  EXPECT(open_cache_store("nowhere", "pages").error() == errc::invalid_argument);
  const std::shared_ptr<cache_store> store = open_cache_store("file:store", "pages").value();
  const store_lease mine{.key = "1", .token = "mine", .time = 1h};
  const store_lease theirs{.key = "1", .token = "theirs", .time = 1h};
  const stored_value value{.bytes = "stored", .life = {.soft_ttl = 1h, .hard_ttl = 2h}};

  EXPECT(co_await store->acquire(mine).or_fail());
  EXPECT(!co_await store->acquire(theirs).or_fail());
  EXPECT(co_await store->renew(mine).or_fail());
  co_await store->release(mine).or_fail();
  EXPECT(co_await store->acquire(theirs).or_fail());
  EXPECT(co_await store->write_and_release(theirs, value).or_fail());

  const cache_options shared{
      .store = store, .lease_time = 1h, .store_timeout = 1h, .store_back_off = 1s};
  co_await with_cache<int, page>(shared, [](cache<int, page> pages) -> task<> {
    EXPECT((co_await get(pages, 1).or_fail()).value->text == "stored");
  }).or_fail();

  co_await store->erase("1").or_fail();
  EXPECT(!co_await store->read("1").or_fail());
  co_await store->overwrite("2", value).or_fail();
  EXPECT(co_await store->read("2").or_fail());
  co_await store->clear().or_fail();
  EXPECT(!co_await store->read("2").or_fail());
  for (const store_news news : {store_news::failing, store_news::recovered, store_news::bad_record,
                                store_news::bad_value, store_news::lost_lease}) {
    store->report(news, news == store_news::recovered ? error() : error(errc::failed));
  }
}

task<> what_this_release_stored() {
  using namespace std::string_view_literals;
  constexpr std::string_view record =
      "PSCR\x01\x00\x00\x00\x00\x00\x2a\x36\xfe\x9c\x97\x17\x00\x00\x7a\x22\xc1\xc8\xb1\x22"
      "\x00\x00\x2c\xf6\x1a\x24\xa2\x29\x00\x0e\xfa\xd5\xfe\xff\xff\xff"
      "\x04\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00\x00\x00\x00\x00"
      "pagehello\x59\xc3\xe0\xeb\x6d\x0a\x1e\x30"sv;
  std::filesystem::create_directories("old/pages");
  std::ofstream("old/pages/kpage.value", std::ios::binary) << record;
  const auto found = co_await open_cache_store("file:old", "pages").value()->read("page").or_fail();
  EXPECT(found && found->bytes == "hello" && found->life.hard_ttl == 3'000'000'000s);
}

/// A user's own, for which these members are enough.
class broken_store final : public cache_store {
 public:
  task<std::optional<stored_value>> read(std::string /*key*/) override { co_return errc::failed; }
  task<bool> acquire(store_lease /*lease*/) override { co_return errc::failed; }
  task<bool> renew(store_lease /*lease*/) override { co_return errc::failed; }
  task<> release(store_lease /*lease*/) override { return clear(); }
  task<bool> write_and_release(store_lease /*lease*/, stored_value /*value*/) override {
    co_return errc::failed;
  }
  task<> overwrite(std::string /*key*/, stored_value /*value*/) override { return clear(); }
  task<> erase(std::string /*key*/) override { return clear(); }
  task<> clear() override { co_await fail(errc::failed); }
  void report(store_news news, const error& cause) override {
    if (news == store_news::failing && cause == errc::failed) reported = true;
  }

  std::atomic<bool> reported = false;
};

task<> a_cache_outlives_its_store() {
  const auto store = std::make_shared<broken_store>();
  const cache_options shared{.store = store, .store_timeout = 1h};
  co_await with_cache<int, page>(shared, [](cache<int, page> pages) -> task<> {
    EXPECT((co_await get(pages, 1).or_fail()).value->text == "page 1");
  }).or_fail();
  EXPECT(store->reported);
}

void main() {
  RUN(files);
  codecs();
  RUN(caches);
  RUN(single_flights);
  RUN(the_librarys_stores);
  RUN(what_this_release_stored);
  RUN(a_cache_outlives_its_store);
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
