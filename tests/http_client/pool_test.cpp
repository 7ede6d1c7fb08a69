// Which connections are used again, the pool's limits, and when a request is sent twice.
#include "scripted_server.hpp"

namespace pinshard::test {
namespace {

const std::string unfinished = "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf ";

void just_one(http::client_options& own) {
  own.max_connections_per_origin = 1;
}

/// A response that holds on to its connection.
task<http::client_response> hold(stage& play) {
  return play.on_new_connection(play.client.get(play.url()), unfinished);
}

TASK_TEST(reuse, needs_the_body_to_have_come_but_not_to_have_been_read) {
  stage play(patient(just_one));
  auto first = co_await play.on_new_connection(play.client.get(play.url()), ok("one")).or_fail();
  EXPECT_EQ(co_await play.on_same_connection(play.fetch(), ok("two")).or_fail(), "two");
  EXPECT_EQ((co_await first.read_all().or_fail()).text(), "one");
  EXPECT_EQ(count_of(shard_counter::client_requests), 2U);
}

TASK_TEST(reuse, is_ruled_out_by_a_close_and_by_bytes_after_the_body) {
  stage play;
  for (const std::string& reply :
       {ok("a", closing), std::string("HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\na"),
        ok("a") + ok("forged")}) {
    EXPECT_EQ(co_await play.on_new_connection(play.fetch(), reply).or_fail(), "a");
    co_await until_ended(play.peer()).or_fail();
  }
  auto last = play.client.send({.url = play.url(), .headers = {{"Connection", "close"}}});
  co_await play.on_new_connection(std::move(last), ok("")).or_fail();
  co_await until_ended(play.peer()).or_fail();
}

TASK_TEST(reuse, is_ruled_out_by_a_response_that_is_dropped_unfinished) {
  stage play(patient(just_one));
  co_await hold(play).or_fail();
  EXPECT_EQ((co_await play.peer().read()).error(), std::errc::connection_reset);
  co_await play.warm_up().or_fail();
}

/// Loopback delivers in order, so what was sent before this round trip has been received after it.
task<> settle() {
  connected_pair pair = co_await connect_pair().or_fail();
  co_await pair.client.write("x").or_fail();
  co_await pair.server.read().or_fail();
}

TASK_TEST(idle_connections, that_the_server_closed_reset_or_spoke_on_are_not_used) {
  stage play;
  const auto post_anew = [&]() -> task<> {
    co_await settle().or_fail();
    auto post = body_of(play.client.send({.method = "POST", .url = play.url()}));
    EXPECT_EQ(co_await play.on_new_connection(std::move(post), ok("new")).or_fail(), "new");
  };
  co_await play.warm_up().or_fail();
  co_await play.peer().close().or_fail();
  co_await post_anew().or_fail();
  play.peer().abort();
  co_await post_anew().or_fail();
  co_await play.peer().write(ok("forged")).or_fail();
  co_await post_anew().or_fail();
}

TASK_TEST(idle_connections, are_closed_in_time_one_after_another) {
  stage play(patient([](auto& own) { own.idle_timeout = 30ms; }));
  auto held = co_await hold(play).or_fail();
  co_await play.warm_up().or_fail();
  co_await sleep_for(10ms).or_fail();
  co_await play.peers.front().write("done!").or_fail();
  co_await held.read_all().or_fail();
  for (tcp::connection& peer : play.peers) co_await until_ended(peer).or_fail();
}

TASK_TEST(idle_connections, make_room_for_another_origin_oldest_first) {
  stage play(patient([](auto& own) { own.max_connections = 2; }));
  std::vector<tcp::listener> servers;
  for (int count = 0; count < 3; ++count) {
    play.server = co_await tcp::listen(any_port).or_fail();
    co_await play.warm_up().or_fail();
    servers.push_back(std::move(play.server));  // so that the next has another port
  }
  co_await until_ended(play.peers[0]).or_fail();
  co_await beside(play.client.get(url_of(servers[1])), [&] {
    return answer(play.peers[1], ok(""));
  }).or_fail();
}

TASK_TEST(a_full_pool, serves_its_queue_in_order_and_refuses_the_rest) {
  stage play(patient([](auto& own) {
    just_one(own);
    own.max_waiters = 2;
  }));
  auto held = co_await hold(play).or_fail();
  const auto wait_for = [&](const char* expected) {
    return [&, expected]() -> task<> { EXPECT_EQ(co_await play.fetch().or_fail(), expected); };
  };
  co_await together(wait_for("first"), wait_for("second"), [&]() -> task<> {
    co_await until([] { return count_of(shard_counter::client_waits) == 2; }).or_fail();
    EXPECT_THAT(co_await play.fetch(),
                fails_with(errc::limit_exceeded, "1 in use for this origin and its queue of 2"));
    co_await play.peer().write("done!").or_fail();
    co_await held.read_all().or_fail();
    co_await answer(play.peer(), ok("first")).or_fail();
    co_await answer(play.peer(), ok("second")).or_fail();
  }).or_fail();
}

TASK_TEST(a_full_pool, counts_every_origin_and_forgets_those_who_gave_up) {
  stage play(patient([](auto& own) {
    own.max_connections = own.max_waiters = 1;
    own.wait_timeout = 10ms;
  }));
  const stage other;
  {
    const auto held = co_await hold(play).or_fail();
    for (int count = 0; count < 2; ++count) {
      EXPECT_EQ((co_await cancel_once_waiting(play.client.get(other.url()))).error(),
                errc::cancelled);
      EXPECT_THAT(co_await play.client.get(other.url()),
                  fails_with(errc::timed_out, "waiting for a connection: timed out after 10ms"));
    }
  }
  co_await play.warm_up().or_fail();
}

TASK_TEST(a_full_origin, holds_up_no_other) {
  stage play(patient([](auto& own) {
    just_one(own);
    own.max_connections = 2;
  }));
  const auto held = co_await hold(play).or_fail();
  stage other;
  co_await with_group([&](task_group& all) -> task<> {
    all.spawn([&]() -> task<> { EXPECT_EQ((co_await play.fetch()).error(), errc::cancelled); });
    co_await until([] { return count_of(shard_counter::client_waits) == 1; }).or_fail();
    co_await other.on_new_connection(play.client.get(other.url()), ok("")).or_fail();
    all.cancel();
  }).or_fail();
}

TASK_TEST(a_client, may_go_before_its_response_and_takes_its_idle_connections_along) {
  stage play;
  auto held = co_await hold(play).or_fail();
  co_await play.warm_up().or_fail();
  play.client = {};
  co_await until_ended(play.peers[1]).or_fail();
  co_await play.peers[0].write("done!").or_fail();
  EXPECT_EQ((co_await held.read_all().or_fail()).text(), "half done!");
  co_await until_ended(play.peers[0]).or_fail();
}

TASK_TEST(a_client, that_is_copied_has_a_pool_of_its_own_for_any_shard) {
  stage play;
  co_await play.warm_up().or_fail();
  const std::string url = play.url();
  const auto on_each = [&]() -> task<> {
    if (this_shard() == 0) co_return;
    http::client copy = play.client;
    EXPECT_EQ(co_await body_of(copy.get(url)).or_fail(), "copy");
  };
  co_await together(
      [&] { return on_every_shard(on_each); },
      [&]() -> task<> { co_await accept_and_answer(play.server, ok("copy")).or_fail(); })
      .or_fail();
}

/// The server takes the request on a used connection, says `last_words` and closes it.
task<> hang_up(stage& play, std::string last_words = "") {
  co_await play.peer().read().or_fail();
  co_await play.peer().write(last_words).or_fail();
  co_await play.peer().close().or_fail();
}

TASK_TEST(a_retry, sends_all_of_an_idempotent_request_on_a_new_connection) {
  stage play(patient(just_one));
  co_await play.warm_up().or_fail();
  const std::string text = random_text(1'000'000) + "the end";
  for (const bool resets : {false, true}) {
    const auto script = [&]() -> task<> {
      co_await play.peer().read().or_fail();
      if (resets) play.peer().abort();
      if (!resets) co_await play.peer().close().or_fail();
      co_await play.accept().or_fail();
      const std::string wire = co_await read_through(play.peer(), "the end").or_fail();
      EXPECT_TRUE(wire.starts_with("PUT / ") && wire.ends_with("\r\n\r\n" + text));
      co_await play.peer().write(ok("again")).or_fail();
    };
    auto put = play.client.send({.method = "PUT", .url = play.url(), .body = buffer(text)});
    EXPECT_EQ(co_await beside(body_of(std::move(put)), script).or_fail(), "again");
  }
  EXPECT_EQ(count_of(shard_counter::client_retries), 2U);
}

TASK_TEST(a_retry, happens_only_once_even_if_more_connections_are_idle) {
  stage play;
  auto held = co_await hold(play).or_fail();
  co_await play.peer().write("done!").or_fail();
  co_await play.warm_up().or_fail();
  co_await held.read_all().or_fail();
  std::swap(play.peers.front(), play.peers.back());  // the last to become idle is used first
  const auto script = [&]() -> task<> {
    co_await hang_up(play).or_fail();
    co_await play.accept().or_fail();
    co_await hang_up(play).or_fail();
  };
  EXPECT_THAT(co_await beside(play.fetch(), script),
              fails_with(errc::unexpected_end, "without a response"));
  EXPECT_EQ(count_of(shard_counter::client_retries), 1U);
}

TASK_TEST(a_retry, is_not_for_what_may_have_had_an_effect_or_cannot_be_sent_again) {
  stage play;
  const auto not_retried = [&](http::client_request asked, std::string last_words) -> task<> {
    co_await play.warm_up().or_fail();
    asked.url = play.url();
    const auto got = co_await beside(play.client.send(std::move(asked)),
                                     [&] { return hang_up(play, last_words); });
    EXPECT_EQ(got.error(), errc::unexpected_end);
  };
  co_await not_retried({.method = "POST"}, "").or_fail();
  co_await not_retried({.method = "PATCH"}, "").or_fail();
  co_await not_retried({.method = "PUT", .read_body = pieces_of({"a"})}, "").or_fail();
  co_await not_retried({}, "H").or_fail();
  co_await not_retried({}, "HTTP/1.1 100 Continue\r\n\r\n").or_fail();
  EXPECT_EQ(count_of(shard_counter::client_retries), 0U);
}

TASK_TEST(a_retry, is_not_for_a_timeout) {
  stage play(patient([](auto& own) { own.body_timeout = 50ms; }));
  co_await play.warm_up().or_fail();
  buffer large(std::string(4'000'000, 'x'));
  const auto got =
      co_await play.client.send({.method = "PUT", .url = play.url(), .body = std::move(large)});
  EXPECT_EQ(got.error(), errc::timed_out);
  EXPECT_EQ(count_of(shard_counter::client_retries), 0U);
}

}  // namespace
}  // namespace pinshard::test
