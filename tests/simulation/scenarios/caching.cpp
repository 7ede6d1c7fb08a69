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
  /// When each version stopped being the newest.
  std::map<unsigned, time_point> replaced{};
  /// Each change, failure and cancellation may cost one more load.
  unsigned loads_allowed = 1;
};

struct origin {
  std::map<std::string, origin_record> keys{};
  unsigned key_count = up_to(4);
  double changes = 0;
  double failures = 0;
  double cancellations = 0;
  cache_options settings{.ttl = 1h};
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
  if (sim::chance(0.8)) co_await sleep_for(any_time(5ms)).or_fail();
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
  record.replaced[version - 1] = now();
  // The origin changes, and the cache is not told.
  if (source.settings.ttl < 1h && sim::chance(0.5)) co_return;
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
  const time_point asked = now();
  const duration patience = sim::chance(source.cancellations) ? any_time(3ms) : forever;
  const auto got = co_await within(patience, values.get(key, load, origin_handle{&source}));
  if (patience != forever && got.error() == errc::timed_out) {
    ++record.loads_allowed;
  } else if (got) {
    const std::string& value = *got->value;
    expect(value.starts_with(key) && std::stoul(value.substr(key.size())) >= oldest_allowed,
           "{} gave '{}' after version {} had replaced it", key, value, oldest_allowed);
    // Stalls and the load itself come between its reading of the origin and its being kept.
    const auto replaced =
        record.replaced.find(static_cast<unsigned>(std::stoul(value.substr(key.size()))));
    expect(replaced == record.replaced.end() ||
               asked - replaced->second < (source.settings.ttl * 11 / 10) + 20ms,
           "{} gave '{}' long after its TTL", key, value);
  } else if (got.error() != errc::limit_exceeded || source.settings.max_loads != 1) {
    expect(got.error() == errc::failed && source.failures != 0, "{} failed: {}", key, got.error());
  }
}

task<> use(versions values, origin& source) {
  for (unsigned left = up_to(4); left != 0; --left) {
    co_await sleep_for(any_time(source.settings.ttl < 1h && sim::chance(0.2) ? 500ms : 5ms))
        .or_fail();
    const auto step = sim::chance(source.changes) ? change : look_up;
    co_await step(values, source, fmt::format("key{}", up_to(source.key_count))).or_fail();
  }
}

task<> run_cache(origin& source) {
  return with_cache<std::string, std::string>(source.settings, [&source](versions values) {
    return with_group([&source, values](task_group& users) {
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
  co_await sim::run_host(2, any_host(), [&] { return run_cache(source); }).or_fail();
  check_loads(source);
}

task<> ageing_cache() {
  sim::set_faults({.max_stall = 300us});
  origin source{.changes = 0.2,
                .failures = one_of({0.0, 0.2}),
                .cancellations = one_of({0.0, 0.2}),
                .settings = {.ttl = one_of<duration>({1ms, 20ms, 100ms}),
                             .soft_fraction = one_of({0.0, 0.3, 1.0}),
                             .wait_for_refresh = sim::chance(0.5),
                             .max_entries = one_of({0U, 1U, 100U}),
                             .max_loads = one_of({1U, 100U})}};
  co_await sim::run_host(2, any_host(), [&] { return run_cache(source); }).or_fail();
}

task<> shared_caching() {
  origin source{.failures = one_of({0.0, 0.0, 0.2})};
  source.settings.store = std::make_shared<memory_store>();
  co_await with_group([&](task_group& hosts) {
    for (unsigned host = 2, last = 2 + up_to(3); host <= last; ++host) {
      hosts.spawn(sim::run_host, host, any_host(16), [&] { return run_cache(source); });
    }
  }).or_fail();
  check_loads(source);
}

}  // namespace pinshard::scenarios
