// How long a connection lasts, what shares a send, and what cancels a handler.
#include "http_test.hpp"

namespace pinshard::test {
namespace {

const std::string next = request_for("GET /next");

TEST(a_connection, stays_open_unless_either_side_says_otherwise) {
  EXPECT_EQ(answer_to(name_the_path, request_for("GET /") + next), ok("/") + ok("/next"));
  EXPECT_EQ(answer_to(name_the_path, request_for("GET /", "Connection: TE, Close\r\n") + next),
            ok("/", closing));
  EXPECT_EQ(answer_to(name_the_path, "GET / HTTP/1.0\r\n\r\n" + next), ok("/", closing));
  EXPECT_EQ(answer_to(name_the_path, "GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n" + next),
            ok("/", "Connection: keep-alive\r\n") + ok("/next"));

  const auto hang_up = [](http::request& /*asked*/) {
    http::response last(204);
    last.set_header("Connection", "close");
    return last;
  };
  EXPECT_EQ(answer_to(hang_up, next + next), "HTTP/1.1 204 No Content\r\n" + closing + "\r\n");
}

TEST(pipelined_requests, have_their_replies_in_one_send) {
  with_server(name_the_path, [](tcp::connection& client) -> task<> {
    std::string batch;
    std::string replies;
    for (int i = 0; i < 32; ++i) {
      batch += request_for("GET /" + std::to_string(i));
      replies += ok("/" + std::to_string(i));
    }
    co_await client.write(batch).or_fail();
    EXPECT_EQ(co_await read_through(client, "/31").or_fail(), replies);
    EXPECT_EQ(count_of(shard_counter::sends), 2U);  // the client's and the server's
  });
}

http::response name_the_path_slowly(http::request& asked) {
  for (const time_point end = now() + 2ms; now() < end;) continue;
  return name_the_path(asked);
}

/// The replies to twenty requests that are sent at once, and the number of sends that they took.
std::pair<std::string, std::uint64_t> slow_batch(const http::server_options& settings,
                                                 const load_limits& limits) {
  std::pair<std::string, std::uint64_t> seen;
  const auto visit = [&](tcp::connection& client) -> task<> {
    co_await client.write(next).or_fail();
    co_await client.read().or_fail();  // by now the shard has seen a slow turn
    std::string batch;
    for (int i = 0; i < 19; ++i) batch += next;
    co_await client.write(batch + request_for("GET /", closing)).or_fail();
    seen.first = co_await read_text(client).or_fail();
    seen.second = count_of(shard_counter::sends) - 3;
  };
  with_server(name_the_path_slowly, visit, settings, limits);
  return seen;
}

TEST(pipelined_requests, that_are_slow_do_not_hold_back_each_other_s_replies) {
  EXPECT_EQ(slow_batch({}, untimed).second, 1);
  EXPECT_GE(slow_batch({}, {.shed_delay = forever}).second, 10);
}

TEST(pipelined_requests, that_are_late_are_refused_unless_the_server_is_exempt) {
  const load_limits strict{.shed_delay = 10ms, .shed_after = 0s};
  EXPECT_THAT(slow_batch({}, strict).first, HasSubstr(" 503 "));
  EXPECT_THAT(slow_batch({.shed = false}, strict).first, Not(HasSubstr(" 503 ")));
}

TEST(pipelined_requests, keep_their_order_and_a_slow_one_holds_back_no_earlier_reply) {
  event first_reply_came;
  const auto answer = [&](http::request& asked) -> task<http::response> {
    if (asked.path() == "/slow") co_await first_reply_came.wait().or_fail();
    co_return name_the_path(asked);
  };
  with_server(answer, [&](tcp::connection& client) -> task<> {
    co_await client.write(request_for("GET /first") + request_for("GET /slow") + next).or_fail();
    EXPECT_EQ(co_await read_through(client, "/first").or_fail(), ok("/first"));
    first_reply_came.set();
    EXPECT_EQ(co_await read_through(client, "/next").or_fail(), ok("/slow") + ok("/next"));
  });
}

TEST(pipelined_requests, wait_while_their_replies_are_not_read) {
  int served = 0;
  const auto large = [&](http::request& /*asked*/) {
    return ++served, plain(std::string(100'000, 'x'));
  };
  const auto never_read = [&](tcp::connection& client) -> task<> {
    for (int i = 0; i < 200; ++i) co_await client.write(next).or_fail();
    co_await until([] { return count_of(shard_counter::write_waits) != 0; }).or_fail();
    co_await sleep_for(20ms).or_fail();
    EXPECT_LT(served, 30);
    EXPECT_GE((co_await read_text(client, 20'000'000).or_fail()).size(), 20'000'000U);
  };
  with_server(large, never_read, {.connection = narrow});
}

/// A handler that waits until it is released or cancelled.
struct waiting_handler {
  task<http::response> operator()(http::request& /*asked*/) {
    begun.set();
    outcome = co_await release.wait();
    ended.set();
    co_return plain("released");
  }

  event begun;
  event release;
  event ended;
  result<> outcome;
};

TEST(a_reset, cancels_the_handler) {
  waiting_handler waiting;
  with_server(std::ref(waiting), [&](tcp::connection& client) -> task<> {
    co_await client.write(next).or_fail();
    co_await waiting.begun.wait().or_fail();
    client.abort();
    co_await waiting.ended.wait().or_fail();
    EXPECT_EQ(waiting.outcome.error(), errc::cancelled);
  });
}

TEST(a_reset, cancels_the_handler_even_when_the_server_has_stopped_receiving) {
  for (const bool by_half_close : {true, false}) {
    waiting_handler waiting;
    const auto reset_unheard = [&](tcp::connection& client) -> task<> {
      co_await client.write(next).or_fail();
      co_await waiting.begun.wait().or_fail();
      if (by_half_close) {
        co_await client.close_write().or_fail();
        co_await sleep_for(5ms).or_fail();
      } else {
        (void)co_await write_until_stuck(client).or_fail();
      }
      client.abort();
      co_await waiting.ended.wait().or_fail();
    };
    with_server(std::ref(waiting), reset_unheard, {.connection = narrow});
  }
}

TEST(the_end_of_the_input, does_not_cancel_the_handler) {
  waiting_handler waiting;
  with_server(std::ref(waiting), [&](tcp::connection& client) -> task<> {
    co_await client.write(next).or_fail();
    co_await client.close_write().or_fail();
    co_await waiting.begun.wait().or_fail();
    co_await sleep_for(20ms).or_fail();
    waiting.release.set();
    EXPECT_EQ(without_dates(co_await read_text(client).or_fail()), ok("released"));
    EXPECT_TRUE(waiting.outcome);
  });
}

TEST(a_write_that_fails, cancels_whatever_the_stream_waits_for) {
  event client_gone;
  event cancelled;
  const auto beat = [&](http::body_writer& out) -> task<> {
    co_await out.flush().or_fail();
    co_await client_gone.wait().or_fail();
    while (co_await sleep_for(1ms)) (void)co_await out.write("ignores the outcome");
    cancelled.set();
  };
  const auto answer = [&](http::request& /*asked*/) { return http::response(200, "", beat); };
  with_server(answer, [&](tcp::connection& client) -> task<> {
    co_await client.write(next).or_fail();
    co_await client.close_write().or_fail();  // so that the server has stopped receiving
    (void)co_await read_through(client, "\r\n\r\n").or_fail();
    co_await sleep_for(5ms).or_fail();
    client.abort();
    client_gone.set();
    co_await cancelled.wait().or_fail();
  });
}

}  // namespace
}  // namespace pinshard::test
