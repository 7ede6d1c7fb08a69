// What tests of caches share: an origin that answers when it is told to, and ways to call it.
#pragma once

#include "job_test.hpp"

#include <pinshard/sched/cache.hpp>

#include <gmock/gmock.h>

#include <atomic>
#include <memory>
#include <ostream>
#include <stdexcept>
#include <string>

namespace pinshard::test {

struct origin_state {
  std::atomic<int> calls = 0;
  std::atomic<int> cancellations = 0;
  std::atomic<int> answers_up_to = 1'000'000;  ///< Later calls wait for this to reach them.
  std::atomic<bool> broken = false;
  std::atomic<bool> deaf = false;  ///< To cancellation.
};
using origin = std::shared_ptr<origin_state>;

}  // namespace pinshard::test

template <>
inline constexpr bool pinshard::enable_sendable<pinshard::test::origin> = true;

namespace pinshard {
inline void PrintTo(value_source source, std::ostream* out) {
  *out << name_of(source);
}
}  // namespace pinshard

namespace pinshard::test {

using text_cache = cache<std::string, std::string>;

inline origin prompt_origin() {
  return std::make_shared<origin_state>();
}

/// It answers the first `calls` at once, and holds the rest.
inline origin origin_that_holds_after(int calls) {
  origin made = prompt_origin();
  made->answers_up_to = calls;
  return made;
}

/// A loader that gives "KEY#N" for the origin's Nth call.
inline task<std::string> ask(std::string key, origin from) {
  const int call = ++from->calls;
  const auto turn = [&] { return until([&] { return from->answers_up_to >= call; }); };
  if (from->deaf) co_await shielded(turn).or_fail();
  if (const result<> waited = co_await turn(); !waited) {
    ++from->cancellations;
    co_return waited.error();
  }
  if (from->broken) throw std::runtime_error("the origin is down");
  co_return key + "#" + std::to_string(call);
}

/// Such as "page#1 origin", or the error's message.
inline std::string told(const result<fetched<std::string>>& answer) {
  if (!answer) return answer.error().message();
  return *answer->value + " " + std::string(name_of(answer->source));
}

template <class Cache>
task<std::string> get_on(unsigned shard, const Cache& pages, std::string key, origin from) {
  co_return told(co_await call_on(shard, [&] { return pages.get(key, ask, from); }));
}

inline task<std::string> peek_on(unsigned shard, const text_cache& pages, std::string key) {
  const auto found = co_await call_on(shard, [&] { return pages.peek(key); }).or_fail();
  co_return found ? told(*found) : "nothing";
}

template <class Cache>
task<std::uint64_t> stat_of(const Cache& pages, std::uint64_t cache_stats::* which) {
  co_return (co_await pages.stats().or_fail()).*which;
}

template <class Cache>
task<> until_stat(const Cache& pages, std::uint64_t cache_stats::* which, std::uint64_t least) {
  while (co_await stat_of(pages, which).or_fail() < least) co_await sleep_for(200us).or_fail();
}

inline task<> until_peek_gives(unsigned shard, const text_cache& pages, std::string key,
                               std::string wanted) {
  while (co_await peek_on(shard, pages, key).or_fail() != wanted)
    co_await sleep_for(200us).or_fail();
}

/// Makes enough round trips for the messages that are on their way to have had their effect.
inline task<> settle() {
  for (int trip = 0; trip < 4; ++trip) co_await on_every_shard([] {}).or_fail();
}

inline task<> until_called(const origin& from, int calls) {
  return until([=] { return from->calls >= calls; });
}

template <class Body>
task<> with_text_cache(cache_options options, Body body) {
  return with_cache<std::string, std::string>(std::move(options), std::move(body));
}

}  // namespace pinshard::test

/// Awaits a task that must not fail, and compares its value.
#define EXPECT_GIVES(work, expected)                \
  do {                                              \
    const auto given = co_await (work).or_fail();   \
    EXPECT_EQ(given, expected) << "from " << #work; \
  } while (false)
