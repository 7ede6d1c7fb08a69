// The commands and scripts that keep values and leases in Redis.
#include "redis_store.hpp"

#include "../text.hpp"
#include "logging_store.hpp"
#include "record.hpp"
#include "redis_client.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace pinshard::detail {
namespace {

// Redis runs a script with nothing in between. In each, KEYS[1] is the value and KEYS[2] the lease.
// For a key of another type, pcall gives a table where call would fail.

constexpr const char* read_script = R"(
  local record = redis.pcall('GET', KEYS[1])
  if not record then return false end
  if type(record) == 'table' then record = 'not a string' end
  return {record, redis.call('PTTL', KEYS[1])})";

/// A lease that never expires is not one of ours.
constexpr const char* acquire_script = R"(
  if redis.call('PTTL', KEYS[2]) == -1 then redis.call('DEL', KEYS[2]) end
  return redis.call('SET', KEYS[2], ARGV[1], 'NX', 'PX', ARGV[2]) and 1 or 0)";

constexpr const char* renew_script = R"(
  if redis.pcall('GET', KEYS[2]) ~= ARGV[1] then return 0 end
  return redis.call('PEXPIRE', KEYS[2], ARGV[2]))";

constexpr const char* release_script = R"(
  if redis.pcall('GET', KEYS[2]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[2]))";

constexpr const char* write_and_release_script = R"(
  if redis.pcall('GET', KEYS[2]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
  return redis.call('DEL', KEYS[2]))";

constexpr const char* overwrite_script = R"(
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
  return redis.call('DEL', KEYS[2]))";

/// Redis refuses an expiry of 0.
std::string in_milliseconds(duration span) {
  return std::to_string(std::max(std::chrono::ceil<std::chrono::milliseconds>(span), 1ms).count());
}

std::string time_left_of(const stored_value& value) {
  return in_milliseconds(value.life.hard_ttl - value.life.age);
}

/// The age comes from the time that Redis says is left, so the machines' clocks need not agree.
result<stored_value> value_in(std::string_view bytes, std::chrono::milliseconds left,
                              std::string_view key) {
  result<record> found = decode_record(bytes, wall_now());
  if (!found) return std::move(found).error();
  if (found->key != key) return bad_record("it is another key's");
  if (left < 0ms) return bad_record("it has no expiry");
  lifespan& life = found->value.life;
  const bool has_aged = left < std::chrono::ceil<std::chrono::milliseconds>(life.hard_ttl);
  life.age = has_aged ? life.hard_ttl - left : 0s;
  return std::move(found->value);
}

class redis_store final : public logging_store {
 public:
  redis_store(redis_location server, std::string_view name)
      : logging_store(fmt::format("{} ({})", server.to_string(), name)),
        values_(fmt::format("pinshard:{}:value:", name)),
        leases_(fmt::format("pinshard:{}:lease:", name)),
        client_(std::move(server)) {}

  task<std::optional<stored_value>> read(std::string key) override {
    const redis_reply reply = co_await run(read_script, key).or_fail();
    if (reply.elements.size() != 2) co_return std::nullopt;
    const std::chrono::milliseconds left(reply.elements[1].number);
    result<stored_value> value = value_in(reply.elements[0].text, left, key);
    if (!value) co_return value.error().during(in_quotes(values_ + key));
    if (value->life.hard_expired()) co_return std::nullopt;
    co_return *std::move(value);
  }

  task<bool> acquire(store_lease lease) override {
    return says_yes(run(acquire_script, lease.key, lease.token, in_milliseconds(lease.time)));
  }

  task<bool> renew(store_lease lease) override {
    return says_yes(run(renew_script, lease.key, lease.token, in_milliseconds(lease.time)));
  }

  task<> release(store_lease lease) override {
    co_await run(release_script, lease.key, lease.token).or_fail();
  }

  task<bool> write_and_release(store_lease lease, stored_value value) override {
    return says_yes(run(write_and_release_script, lease.key, lease.token,
                        encode_record(lease.key, value, wall_now()), time_left_of(value)));
  }

  task<> overwrite(std::string key, stored_value value) override {
    co_await run(overwrite_script, key, encode_record(key, value, wall_now()), time_left_of(value))
        .or_fail();
  }

  task<> erase(std::string key) override {
    co_await call("DEL", values_ + key, leases_ + key).or_fail();
  }

  task<> clear() override {
    // Leases first, or a holder could write a value behind the scan's back.
    co_await remove_all(leases_).or_fail();
    co_await remove_all(values_).or_fail();
  }

 private:
  template <class... Words>
  task<redis_reply> call(Words... words) {
    redis_command command;
    (command.emplace_back(std::move(words)), ...);
    return client_.call(std::move(command));
  }

  template <class... Args>
  task<redis_reply> run(const char* script, const std::string& key, Args... args) {
    return call("EVAL", script, "2", values_ + key, leases_ + key, std::move(args)...);
  }

  static task<bool> says_yes(task<redis_reply> asking) {
    co_return (co_await std::move(asking).or_fail()).number == 1;
  }

  /// A scan finds every key that is there from its start to its end, and never holds Redis up.
  task<> remove_all(std::string prefix) {
    std::string cursor = "0";
    do {
      redis_reply page =
          co_await call("SCAN", cursor, "MATCH", prefix + "*", "COUNT", "1000").or_fail();
      if (page.elements.size() != 2) {
        co_await fail({errc::failed, "the reply to SCAN is malformed"});
      }
      cursor = page.elements[0].text;
      redis_command removal{"UNLINK"};
      for (redis_reply& key : page.elements[1].elements) removal.push_back(std::move(key.text));
      if (removal.size() > 1) co_await client_.call(std::move(removal)).or_fail();
    } while (cursor != "0");
  }

  std::string values_;  // the prefix of their keys
  std::string leases_;
  redis_client client_;
};

}  // namespace

std::shared_ptr<cache_store> make_redis_store(redis_location server, std::string_view name) {
  return std::make_shared<redis_store>(std::move(server), name);
}

}  // namespace pinshard::detail
