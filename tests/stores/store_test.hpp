// Tests that run once for each kind of store.
#pragma once

#include "../support/cache_test.hpp"
#include "backends.hpp"
#include "watched_store.hpp"

namespace pinshard::test {

class store_test : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "file") {
      place = std::make_unique<folder_backend>();
    } else if (built_with_redis()) {
      place = std::make_unique<redis_backend>();
    } else {
      GTEST_SKIP() << "this build has no hiredis";
    }
  }

  std::unique_ptr<backend> place;
};

inline stored_value lasting(std::string bytes, duration age = 0s) {
  return {std::move(bytes), {.age = age, .soft_ttl = 1h, .hard_ttl = 2h, .jitter = -1s}};
}

inline task<std::string> bytes_in(cache_store& store, std::string key) {
  const std::optional<stored_value> found = co_await store.read(std::move(key)).or_fail();
  co_return found ? found->bytes : "nothing";
}

inline std::shared_ptr<watched_store> watch(const backend& place) {
  return std::make_shared<watched_store>(place.open());
}

/// With limits that only a hang would reach.
inline cache_options sharing(std::shared_ptr<cache_store> store) {
  return {.ttl = 1h,
          .load_timeout = 1h,
          .store = std::move(store),
          .lease_time = 1h,
          .store_timeout = patience,
          .store_back_off = 0s};
}

}  // namespace pinshard::test

/// As TASK_TEST, for a suite that is a store_test. The body has a `backend& place`.
#define STORE_TEST(suite, name)                                          \
  pinshard::task<> suite##_##name(pinshard::test::backend& place);       \
  TEST_P(suite, name) {                                                  \
    pinshard::test::run_task([this] { return suite##_##name(*place); }); \
  }                                                                      \
  pinshard::task<> suite##_##name(pinshard::test::backend& place)

#define FOR_EACH_STORE(suite)                                             \
  INSTANTIATE_TEST_SUITE_P(each, suite, testing::Values("file", "redis"), \
                           [](const auto& kind) { return kind.param; })
