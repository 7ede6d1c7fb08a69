// Stands in for this suite in a build without c-ares, where a lookup says how to get it.
#include "../support/task_test.hpp"

#include <pinshard/net/dns.hpp>
#include <pinshard/net/tcp.hpp>

#include <algorithm>

namespace pinshard::test {
namespace {

void expect_advice(const error& failure) {
  EXPECT_EQ(failure, errc::unsupported);
  EXPECT_TRUE(failure.message().contains("libc-ares-dev and configure with -Dc-ares=enabled"))
      << failure.message();
}

TASK_TEST(without_cares, a_name_is_refused) {
  expect_advice((co_await dns::lookup("site.test")).error());
  expect_advice((co_await tcp::connect("site.test:80")).error());
}

TASK_TEST(without_cares, addresses_and_localhost_are_still_found) {
  for (const char* host : {"127.0.0.1", "localhost"}) {
    const std::vector<address> found = co_await dns::lookup(host, 80).or_fail();
    EXPECT_EQ(std::ranges::count(found, address::loopback(80)), 1) << host;
  }
}

TEST(without_cares, the_rest_of_the_suite) {
  GTEST_SKIP() << "it needs a build with -Dc-ares=enabled";
}

}  // namespace
}  // namespace pinshard::test
