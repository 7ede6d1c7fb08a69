// Handshakes that succeed and that fail, and streams that are cut or tampered with.
#include "../net/server_test.hpp"

#include <gmock/gmock.h>

#include <fstream>

namespace pinshard::test {
namespace {

using testing::HasSubstr;

struct pki {
  [[nodiscard]] tls::server_context server(tls::server_options settings = {}) const {
    if (settings.identities.empty()) settings.identities = {authority.issue("server")};
    return *tls::server_context::load(settings);
  }
  [[nodiscard]] tls::client_context client(tls::client_options settings = {}) const {
    settings.authorities_file = authority.file();
    return *tls::client_context::load(settings);
  }

  certificate_authority authority;
};

struct views {
  result<tls::session> client = errc::failed;
  result<tls::session> server = errc::failed;
};

/// In TLS 1.3 a client hears only afterwards that it was refused, so each side also reads a byte.
task<views> meet(tls::server_context server, tls::client_context client,
                 std::string host = "localhost") {
  connected_pair pair = co_await connect_pair().or_fail();
  const auto view_of = [](tcp::connection& own, task<> start) -> task<tls::session> {
    co_await std::move(start).or_fail();
    co_await own.write("x").or_fail();
    EXPECT_EQ(co_await read_text(own, 1).or_fail(), "x");
    co_return co_await tls::session_of(own);
  };
  views seen;
  co_await together(
      [&]() -> task<> {
        seen.client =
            co_await view_of(pair.client, tls::start_as_client(pair.client, host, client));
      },
      [&]() -> task<> {
        seen.server = co_await view_of(pair.server, tls::start_as_server(pair.server, server));
      })
      .or_fail();
  co_return seen;
}

void expect_failure(const error& failure, errc code, const std::string& words) {
  EXPECT_EQ(failure, code);
  EXPECT_THAT(failure.message(), HasSubstr(words));
}

TASK_TEST(a_handshake, settles_on_the_servers_favourite_protocol) {
  const pki keys;
  const auto server = keys.server({.protocols = {"new", "old"}});
  const views seen = co_await meet(server, keys.client({.protocols = {"old", "new"}})).or_fail();
  EXPECT_EQ(seen.client->protocol, "new");
  EXPECT_EQ(seen.server->protocol, "new");
  EXPECT_EQ(seen.client->version, tls::version::tls_1_3);
  EXPECT_EQ(seen.client->peer_subject, "CN=server");
  EXPECT_THAT(seen.client->peer_certificate, HasSubstr("BEGIN CERTIFICATE"));
  EXPECT_EQ(seen.server->peer_subject, "");

  EXPECT_EQ((co_await meet(server, keys.client()))->server->protocol, "");
  const views apart = co_await meet(server, keys.client({.protocols = {"other"}})).or_fail();
  expect_failure(apart.client.error(), errc::protocol_error, "no application protocol");
}

TASK_TEST(a_server, shows_the_certificate_for_the_name_that_is_asked_for) {
  const pki keys;
  const auto server = keys.server(
      {.identities = {keys.authority.issue("first"), keys.authority.issue("wild", "DNS:*.a.test"),
                      keys.authority.issue("last", "DNS:b.test")}});
  const auto client = keys.client();
  EXPECT_EQ((co_await meet(server, client, "www.a.test"))->client->peer_subject, "CN=wild");
  EXPECT_EQ((co_await meet(server, client, "b.test."))->server->server_name, "b.test");
  const views by_address = co_await meet(server, client, "127.0.0.1").or_fail();
  EXPECT_EQ(by_address.client->peer_subject, "CN=first");
  EXPECT_EQ(by_address.server->server_name, "");
}

TASK_TEST(a_client, says_what_is_wrong_with_a_certificate) {
  const pki keys;
  const auto server = keys.server();
  const views misnamed = co_await meet(server, keys.client(), "other.test").or_fail();
  expect_failure(misnamed.client.error(), errc::bad_certificate, "is not for 'other.test'");
  expect_failure(misnamed.server.error(), errc::bad_certificate, "refused our certificate");
  expect_failure((co_await meet(server, keys.client(), "127.0.0.2"))->client.error(),
                 errc::bad_certificate, "is not for '127.0.0.2'");
  expect_failure((co_await meet(server, {}))->client.error(), errc::bad_certificate,
                 "is not signed by a trusted authority");
  const auto stale =
      keys.server({.identities = {keys.authority.issue("old", "DNS:localhost", -1)}});
  expect_failure((co_await meet(stale, keys.client()))->client.error(), errc::bad_certificate,
                 "has expired");
  EXPECT_EQ(count_of(shard_counter::tls_handshakes), 0U);
  EXPECT_EQ(count_of(shard_counter::tls_failures), 8U);

  EXPECT_TRUE((co_await meet(stale, keys.client({.verify = false}), "other.test"))->client);
}

TASK_TEST(a_client, refuses_a_name_that_would_match_any_host) {
  const pki keys;
  for (const std::string& host : {std::string(), std::string(".test"), std::string("a\0b", 3)}) {
    connected_pair pair = co_await connect_pair().or_fail();
    expect_failure((co_await tls::start_as_client(pair.client, host, keys.client())).error(),
                   errc::invalid_argument, "is not the name of a host");
  }
}

TASK_TEST(a_server, lets_in_only_clients_that_its_authority_has_signed) {
  const pki keys;
  const certificate_authority stranger;
  const auto alice = keys.client({.identity = keys.authority.issue("alice")});
  const auto mallory = keys.client({.identity = stranger.issue("mallory")});
  const auto strict = keys.server({.client_authorities_file = keys.authority.file()});
  EXPECT_EQ((co_await meet(strict, alice))->server->peer_subject, "CN=alice");
  EXPECT_EQ((co_await meet(strict, mallory))->server.error().code(), errc::bad_certificate);
  const views bare = co_await meet(strict, keys.client()).or_fail();
  expect_failure(bare.server.error(), errc::bad_certificate, "showed no certificate");
  expect_failure(bare.client.error(), errc::bad_certificate, "requires a certificate");

  const auto lenient = keys.server(
      {.client_authorities_file = keys.authority.file(), .client_certificate_optional = true});
  EXPECT_EQ((co_await meet(lenient, keys.client()))->server->peer_subject, "");
  EXPECT_FALSE((co_await meet(lenient, mallory))->server);
}

task<> name_the_peer(tcp::connection& peer) {
  const tls::session settled = co_await tls::session_of(peer).or_fail();
  co_await peer.write(fmt::format("{} {}", this_shard(), settled.peer_subject)).or_fail();
  co_await echo(peer).or_fail();
}

TASK_TEST(a_session, is_resumed_on_another_shard_with_its_clients_name) {
  const pki keys;
  const auto client = keys.client({.identity = keys.authority.issue("alice")});
  const tcp::options settings{.tls =
                                  keys.server({.client_authorities_file = keys.authority.file()})};
  co_await with_server(name_the_peer, settings, [&](running_server& server) -> task<> {
    tcp::connection first = co_await tls::connect(server.local.to_string(), client).or_fail();
    EXPECT_EQ(*co_await read_text(first, 10), "0 CN=alice");
    EXPECT_FALSE((co_await tls::session_of(first))->resumed);
    tcp::connection second = co_await tls::connect(server.local.to_string(), client).or_fail();
    EXPECT_EQ(*co_await read_text(second, 10), "1 CN=alice");
    EXPECT_TRUE((co_await tls::session_of(second))->resumed);
    EXPECT_EQ(counters_of(1)[shard_counter::tls_resumptions], 1U);
  }).or_fail();
}

// It is ThreadSanitizer that would object, and only in the few rounds whose timing is right.
TASK_TEST(a_new_context, is_first_used_by_all_shards_at_once) {
  const pki keys;
  const tls::server_options serving{.identities = {keys.authority.issue("server")},
                                    .client_authorities_file = keys.authority.file()};
  const tls::client_options calling{.identity = keys.authority.issue("alice")};
  for (int round = 0; round != 300; ++round) {
    co_await on_every_shard([server = keys.server(serving),
                             client = keys.client(calling)]() -> task<> {
      const views seen = co_await meet(server, client).or_fail();
      EXPECT_EQ(seen.client->peer_subject, "CN=server");
      EXPECT_EQ(seen.server->peer_subject, "CN=alice");
    }).or_fail();
  }
}

TASK_TEST(a_handler, never_starts_for_a_client_that_fails_its_handshake) {
  const pki keys;
  std::atomic<int> started = 0;
  const auto count = [&](tcp::connection& peer) {
    ++started;
    return echo(peer);
  };
  const tcp::options settings{.tls =
                                  keys.server({.client_authorities_file = keys.authority.file()})};
  co_await with_server(count, settings, [&](running_server& server) -> task<> {
    tcp::connection bare = co_await tls::connect(server.local.to_string(), keys.client()).or_fail();
    EXPECT_EQ((co_await bare.read()).error(), errc::bad_certificate);
    tcp::connection plain = co_await tcp::connect(server.local).or_fail();
    co_await plain.write("GET / HTTP/1.1\r\n\r\n").or_fail();
    EXPECT_EQ(*co_await read_text(plain), "");
  }).or_fail();
  EXPECT_EQ(started, 0);
}

TASK_TEST(a_handshake_that_never_ends, times_out_on_either_side) {
  const pki keys;
  connected_pair one = co_await connect_pair().or_fail();
  co_await one.client.write("\x16\x03").or_fail();
  const auto server = keys.server({.handshake_timeout = 20ms});
  expect_failure((co_await tls::start_as_server(one.server, server)).error(), errc::timed_out,
                 "in the TLS handshake: the peer had not finished it after 20ms");
  EXPECT_EQ(*co_await read_text(one.client), "");

  const tcp::listener silent = co_await tcp::listen(any_port).or_fail();
  const auto client = keys.client({.handshake_timeout = 20ms});
  const std::string where = silent.local_address().to_string();
  expect_failure((co_await tls::connect(where, client)).error(), errc::timed_out,
                 "connecting to " + where + ": in the TLS handshake");
}

TASK_TEST(a_handshake, says_so_if_the_peer_leaves_or_does_not_speak_tls) {
  const pki keys;
  connected_pair one = co_await connect_pair().or_fail();
  co_await one.server.write("HTTP/1.1 400 Bad Request\r\n\r\n").or_fail();
  expect_failure((co_await tls::start_as_client(one.client, "localhost", keys.client())).error(),
                 errc::protocol_error, "does not speak TLS");
  connected_pair other = co_await connect_pair().or_fail();
  co_await other.server.close_write().or_fail();
  expect_failure((co_await tls::start_as_client(other.client, "localhost", keys.client())).error(),
                 errc::unexpected_end, "in the TLS handshake: the peer closed");
}

TASK_TEST(a_handshake, can_be_cancelled_or_abandoned_at_any_moment) {
  const pki keys;
  const auto client = keys.client();
  tcp::listener listener = co_await tcp::listen(any_port, {.tls = keys.server()}).or_fail();
  for (int turns = 0; turns < 40; ++turns) {
    tcp::connection made = co_await tcp::connect(listener.local_address()).or_fail();
    const tcp::connection taken = co_await listener.accept().or_fail();
    co_await with_group([&](task_group& scope) -> task<> {
      scope.spawn(
          [&]() -> task<> { (void)co_await tls::start_as_client(made, "localhost", client); });
      for (int i = 0; i < turns; ++i) co_await yield().or_fail();
      scope.cancel();
    }).or_fail();
  }
  co_await until_open_here(0).or_fail();
  EXPECT_EQ(count_of(shard_counter::tls_handshakes) + count_of(shard_counter::tls_failures), 80U);
}

TASK_TEST(a_connection_that_is_closed_before_its_handshake, still_delivers_what_was_written) {
  const pki keys;
  tcp::listener listener = co_await tcp::listen(any_port, {.tls = keys.server()}).or_fail();
  tcp::connection made = co_await tcp::connect(listener.local_address()).or_fail();
  co_await (co_await listener.accept())->write("go away").or_fail();
  co_await tls::start_as_client(made, "localhost", keys.client()).or_fail();
  EXPECT_EQ(*co_await read_text(made), "go away");
}

TASK_TEST(starting_tls, is_refused_while_a_reader_holds_bytes_that_came_in_the_clear) {
  const pki keys;
  connected_pair pair = co_await connect_pair().or_fail();
  co_await pair.client.write("STARTTLS\ninjected\n").or_fail();
  tcp::reader in(pair.server);
  (void)co_await in.read_until("\n").or_fail();
  expect_failure((co_await tls::start_as_server(pair.server, keys.server())).error(),
                 errc::protocol_error, "came early");
  EXPECT_FALSE(tls::in_use(pair.server));
}

/// Gives the record for "message" as it is on the wire, and a way to pass anything on to the
/// client.
task<> in_the_middle(
    std::function<task<>(std::string record, tcp::connection& to_client, tcp::connection& client)>
        meddle) {
  const pki keys;
  connected_pair front = co_await connect_pair().or_fail();
  connected_pair back = co_await connect_pair().or_fail();
  const auto pass_on = [](tcp::connection& from, tcp::connection& to) -> task<> {
    for (;;) co_await to.write(co_await from.read().or_fail()).or_fail();
  };
  co_await with_group([&](task_group& relays) -> task<> {
    relays.spawn([&] { return pass_on(front.server, back.client); });
    relays.spawn([&] { return pass_on(back.client, front.server); });
    co_await together(
        [&] { return tls::start_as_client(front.client, "localhost", keys.client()); },
        [&] { return tls::start_as_server(back.server, keys.server()); })
        .or_fail();
    co_await back.server.write("!").or_fail();
    (void)co_await front.client.read().or_fail();
    relays.cancel();
  }).or_fail();
  co_await back.server.write("message").or_fail();
  co_await meddle(co_await read_text(back.client, 1).or_fail(), front.server, front.client)
      .or_fail();
}

TASK_TEST(a_stream_that_is_cut_short, gives_its_whole_records_and_then_an_error) {
  for (const std::size_t cut : {0U, 3U, 10U}) {
    co_await in_the_middle([cut](auto record, auto& to_client, auto& client) -> task<> {
      co_await to_client.write(record + record.substr(0, cut)).or_fail();
      co_await to_client.close().or_fail();
      EXPECT_EQ(*co_await read_text(client, 7), "message");
      expect_failure((co_await client.read()).error(), errc::unexpected_end, "cut short");
      EXPECT_TRUE(co_await client.write("goodbye"));
    }).or_fail();
  }
}

TASK_TEST(a_record, is_read_whole_though_it_comes_byte_by_byte_and_never_twice) {
  return in_the_middle([](auto record, auto& to_client, auto& client) -> task<> {
    for (const char each : record) co_await write_and_see_arrive(to_client, {each}).or_fail();
    EXPECT_EQ(*co_await read_text(client, 7), "message");
    co_await to_client.write(record).or_fail();
    expect_failure((co_await client.read()).error(), errc::protocol_error, "bad record mac");
    EXPECT_EQ((co_await client.write("x")).error(), errc::protocol_error);
  });
}

TASK_TEST(a_record_that_comes_slowly, is_traffic_to_the_idle_timeout) {
  return in_the_middle([](auto record, auto& to_client, auto& client) -> task<> {
    client.set_idle_timeout(100ms);
    co_await sleep_for(60ms).or_fail();
    const time_point last_traffic = now();
    co_await write_and_see_arrive(to_client, record.substr(0, 10)).or_fail();
    EXPECT_EQ((co_await client.read()).error(), errc::timed_out);
    EXPECT_GE(now() - last_traffic, 100ms);
  });
}

TASK_TEST(a_reload, changes_the_certificate_unless_it_fails) {
  const pki keys;
  const auto server = keys.server({.identities = {keys.authority.issue("own", "DNS:old.test")}});
  const tls::identity renewed = keys.authority.issue("own", "DNS:new.test");
  EXPECT_FALSE((co_await meet(server, keys.client(), "new.test"))->client);
  EXPECT_TRUE(server.reload());
  EXPECT_TRUE((co_await meet(server, keys.client(), "new.test"))->client);
  std::ofstream(renewed.key_file) << "rubbish";
  EXPECT_THAT(server.reload().error().message(), HasSubstr("holds no private key"));
  EXPECT_TRUE((co_await meet(server, keys.client(), "new.test"))->client);
}

TASK_TEST(a_draining_server, does_not_wait_for_a_handshake_that_never_ends) {
  const pki keys;
  const tcp::options settings{.tls = keys.server({.handshake_timeout = forever}),
                              .drain_timeout = forever};
  co_await with_server(echo, settings, [](running_server& server) -> task<> {
    tcp::connection silent = co_await tcp::connect(server.local).or_fail();
    co_await until([] { return count_of(shard_counter::accepts) == 1; }).or_fail();
    server.stop();
    EXPECT_EQ(*co_await read_text(silent), "");
    co_await server.stopped.wait().or_fail();
  }).or_fail();
}

}  // namespace
}  // namespace pinshard::test
