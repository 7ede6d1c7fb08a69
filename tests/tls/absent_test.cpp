// Stands in for this suite in a build without OpenSSL, where asking for TLS says how to get it.
#include "../support/certificates.hpp"
#include "../support/task_test.hpp"

#include <pinshard/net/http/client.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/net/websocket.hpp>

namespace pinshard::test {
namespace {

void expect_advice(const error& failure) {
  EXPECT_EQ(failure, errc::unsupported);
  EXPECT_TRUE(failure.message().contains("install libssl-dev, and build with -Dopenssl=enabled"))
      << failure.message();
}

TEST(without_openssl, no_context_can_be_loaded) {
  const certificate_authority authority;
  expect_advice(tls::server_context::load({.identities = {authority.issue("server")}}).error());
  expect_advice(tls::client_context::load({.authorities_file = authority.file()}).error());
}

TASK_TEST(without_openssl, clients_refuse_https_and_wss) {
  const tcp::listener listener = co_await tcp::listen(address::loopback(0)).or_fail();
  const std::string server = listener.local_address().to_string();
  http::client client;
  expect_advice((co_await client.get("https://" + server)).error());
  expect_advice((co_await websocket::connect("wss://" + server)).error());
}

TEST(without_openssl, the_rest_of_the_suite) {
  GTEST_SKIP() << "it needs a build with -Dopenssl=enabled";
}

}  // namespace
}  // namespace pinshard::test
