// One load for each key, across shards and across hosts, and no old value after a change.
#include "choices.hpp"
#include "memory_store.hpp"
#include "scenarios.hpp"

#include <pinshard/sched/cache.hpp>
#include <pinshard/sched/shards.hpp>

#include <map>

namespace pinshard::scenarios {
namespace {

using versions = cache<std::string, std::string>;

struct origin_record {
  unsigned version = 1;
  /// A get() that begins now may give nothing older.
  unsigned oldest_allowed = 1;
  unsigned loads = 0;
  /// Each change, failure and cancellation may cost one more load.
  unsigned loads_allowed = 1;
};

struct origin {
  std::map<std::string, origin_record> keys{};
  unsigned key_count = up_to(4);
  double changes = 0;
  double failures = 0;
  double cancellations = 0;
};

/// Not thread-safe, and in a simulation it need not be.
struct origin_handle {
  origin* at;
};

}  // namespace
}  // namespace pinshard::scenarios

template <>
inline constexpr bool pinshard::enable_sendable<pinshard::scenarios::origin_handle> = true;

namespace pinshard::scenarios {
namespace {

task<std::string> load(std::string key, origin_handle source) {
  origin_record& record = source.at->keys[key];
  ++record.loads;
  const unsigned version = record.version;
  if (sim::chance(0.8)) co_await sleep(any_time(5ms)).or_fail();
  if (sim::chance(source.at->failures)) {
    ++record.loads_allowed;
    co_return errc::failed;
  }
  co_return fmt::format("{} {}", key, version);
}

task<> change(versions values, origin& source, std::string key) {
  origin_record& record = source.keys[key];
  const unsigned version = ++record.version;
  ++record.loads_allowed;
  if (sim::chance(0.2)) {
    for (unsigned each = 1; each <= source.key_count; ++each) {
      ++source.keys[fmt::format("key{}", each)].loads_allowed;
    }
    co_await values.clear().or_fail();
  } else {
    co_await values.invalidate(key).or_fail();
  }
  record.oldest_allowed = std::max(record.oldest_allowed, version);
}

task<> look_up(versions values, origin& source, std::string key) {
  origin_record& record = source.keys[key];
  const unsigned oldest_allowed = record.oldest_allowed;
  const duration patience = sim::chance(source.cancellations) ? any_time(3ms) : forever;
  const auto got = co_await within(patience, values.get(key, load, origin_handle{&source}));
  if (patience != forever && got.error() == errc::timed_out) {
    ++record.loads_allowed;
  } else if (got) {
    const std::string& value = *got->value;
    expect(value.starts_with(key) && std::stoul(value.substr(key.size())) >= oldest_allowed,
           "{} gave '{}' after version {} had replaced it", key, value, oldest_allowed);
  } else {
    expect(got.error() == errc::failed && source.failures != 0, "{} failed: {}", key, got.error());
  }
}

task<> use(versions values, origin& source) {
  for (unsigned left = up_to(4); left != 0; --left) {
    co_await sleep(any_time(5ms)).or_fail();
    const auto step = sim::chance(source.changes) ? change : look_up;
    co_await step(values, source, fmt::format("key{}", up_to(source.key_count))).or_fail();
  }
}

task<> run_cache(origin& source, std::shared_ptr<cache_store> store) {
  return with_cache<std::string, std::string>(
      {.ttl = 1h, .store = std::move(store)}, [&source](versions values) {
        return with_group([&source, values](group& users) {
          for (unsigned left = up_to(24); left != 0; --left) {
            users.spawn(
                [&] { return call_on(up_to(shard_count()) - 1, use, values, std::ref(source)); });
          }
        });
      });
}

void check_loads(const origin& source) {
  for (const auto& [key, record] : source.keys) {
    expect(record.loads <= record.loads_allowed, "{} was loaded {} times, where {} would do", key,
           record.loads, record.loads_allowed);
  }
}

}  // namespace

task<> caching() {
  const auto share = [] { return one_of({0.0, 0.0, 0.2}); };
  origin source{.changes = share(), .failures = share(), .cancellations = share()};
  co_await sim::run_host(2, any_host(), [&] { return run_cache(source, nullptr); }).or_fail();
  check_loads(source);
}

task<> shared_caching() {
  origin source{.failures = one_of({0.0, 0.0, 0.2})};
  const auto store = std::make_shared<memory_store>();
  co_await with_group([&](group& hosts) {
    for (unsigned host = 2, last = 2 + up_to(3); host <= last; ++host) {
      hosts.spawn(sim::run_host, host, any_host(16), [&] { return run_cache(source, store); });
    }
  }).or_fail();
  check_loads(source);
}

}  // namespace pinshard::scenarios
