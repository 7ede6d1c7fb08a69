// What the client's tests share: a server whose every byte the test writes itself.
#pragma once

#include "../http/http_test.hpp"

namespace pinshard::test {

/// So that a slow machine changes nothing. A test shortens the one time that it is about.
inline http::client_options patient(const std::function<void(http::client_options&)>& change = {}) {
  http::client_options settings{.wait_timeout = forever,
                                .idle_timeout = forever,
                                .connect_timeout = forever,
                                .response_timeout = forever,
                                .body_timeout = forever,
                                .connection = narrow};
  if (change) change(settings);
  return settings;
}

inline std::string url_of(const tcp::listener& server, const std::string& target = "/") {
  return "http://" + server.local_address().to_string() + target;
}

inline task<std::string> read_head(tcp::connection& peer) {
  return read_through(peer, "\r\n\r\n");
}

/// Reads a request without a body, and writes `reply`.
inline task<> answer(tcp::connection& peer, std::string reply) {
  co_await read_head(peer).or_fail();
  co_await peer.write(reply).or_fail();
}

inline task<tcp::connection> accept_and_answer(tcp::listener& server, std::string reply) {
  tcp::connection peer = co_await server.accept().or_fail();
  co_await answer(peer, std::move(reply)).or_fail();
  co_return peer;
}

inline task<std::string> body_of(task<http::client_response> sending) {
  http::client_response got = co_await std::move(sending).or_fail();
  co_return std::string((co_await got.read_all().or_fail()).text());
}

/// Gives what `work` gives, with `script` running beside it to its own end.
template <class T>
task<T> beside(task<T> work, std::function<task<>()> script) {
  result<T> outcome = errc::failed;
  const result<> both = co_await together([&]() -> task<> { outcome = co_await std::move(work); },
                                          [&] { return script(); });
  EXPECT_TRUE(both) << "the script failed: " << both.error().message();
  co_return std::move(outcome);
}

/// A listener and a client, and the server's end of the last connection.
struct stage {
  explicit stage(const http::client_options& settings = patient()) : client(settings) {}

  [[nodiscard]] std::string url(const std::string& target = "/") const {
    return url_of(server, target);
  }
  tcp::connection& peer() { return peers.back(); }
  task<> accept() { peers.push_back(co_await server.accept().or_fail()); }

  /// Runs `work` while a new connection gets `reply`.
  template <class T>
  task<T> on_new_connection(task<T> work, const std::string& reply, bool then_close = false) {
    return beside(std::move(work), [=, this]() -> task<> {
      peers.push_back(co_await accept_and_answer(server, reply).or_fail());
      if (then_close) co_await peer().close().or_fail();
    });
  }
  template <class T>
  task<T> on_same_connection(task<T> work, const std::string& reply) {
    return beside(std::move(work), [=, this] { return answer(peer(), reply); });
  }
  task<std::string> fetch() { return body_of(client.get(url())); }
  /// Leaves an idle connection in the pool.
  task<> warm_up() { EXPECT_EQ(co_await on_new_connection(fetch(), ok("new")).or_fail(), "new"); }

  tcp::listener server = tcp::listen(any_port, narrow).value();
  std::vector<tcp::connection> peers;
  http::client client;
};

/// Ends once the other side has closed or reset it.
inline task<> until_ended(tcp::connection& peer) {
  (void)co_await read_text(peer);
  co_await check_cancelled().or_fail();
}

/// Gives the pieces in turn.
inline auto pieces_of(std::vector<std::string> pieces) {
  return [pieces = std::move(pieces), next = std::size_t{0}]() mutable -> task<buffer> {
    co_return next == pieces.size() ? buffer() : buffer(pieces[next++]);
  };
}

/// Never ends, and counts what it has given.
inline auto endless_body(std::size_t& given) {
  return [&given]() -> task<buffer> {
    given += 10'000;
    co_return buffer(std::string(10'000, 'x'));
  };
}

MATCHER_P2(fails_with, code, words, "") {
  *result_listener << "whose error is: " << arg.error().message();
  return arg.error() == code && arg.error().message().contains(words);
}

}  // namespace pinshard::test
