// What the HTTP tests share: a real server, and a client that shows exactly what was sent.
#pragma once

#include "../net/tcp_test.hpp"

#include <pinshard/net/http.hpp>

#include <gmock/gmock.h>

#include <string>

namespace pinshard::test {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

using visitor = std::function<task<>(tcp::connection& client)>;

/// So that a slow machine changes nothing.
inline constexpr load_limits untimed{.shed_delay = forever, .max_turn = forever};

/// Serves `answer` on the only shard, for as long as `visit` runs with a connection to it.
inline void with_server(const http::handler& answer, const visitor& visit,
                        const http::server_options& settings = {},
                        const load_limits& limits = untimed) {
  set_log_level(log_level::off);
  const auto serve_and_visit = [&](task_group& both) -> task<> {
    tcp::options limited = settings.connection;
    limited.drain_timeout = 0s;
    tcp::listener source = co_await tcp::listen(any_port, limited).or_fail();
    tcp::connection client = co_await tcp::connect(source.local_address(), narrow).or_fail();
    both.spawn([&](tcp::listener from) { return http::serve(std::move(from), answer, settings); },
               std::move(source));
    co_await visit(client).or_fail();
    both.cancel();
  };
  run_task([&] { return with_group(serve_and_visit); }, {.shards = 1, .limits = limits});
}

inline std::string without_dates(std::string text) {
  for (std::size_t at = 0; (at = text.find("\r\nDate: ", at)) != std::string::npos;) {
    text.erase(at, text.find("\r\n", at + 2) - at);
  }
  return text;
}

/// Reads until what has come ends with `ending`.
inline task<std::string> read_through(tcp::connection& client, std::string ending) {
  std::string text;
  while (!text.ends_with(ending)) {
    const buffer data = co_await client.read().or_fail();
    if (data.empty()) co_return error(errc::unexpected_end, "the server sent only: " + text);
    text += data.text();
  }
  co_return without_dates(text);
}

/// All that the server says to a client that sends `sent` and then ends its stream.
inline std::string answer_to(const http::handler& answer, const std::string& sent,
                             const http::server_options& settings = {}) {
  std::string received;
  const auto talk = [&](tcp::connection& client) -> task<> {
    co_await client.write(sent).or_fail();
    co_await together([&] { return client.close_write(); },
                      [&]() -> task<> { received = co_await read_text(client).or_fail(); })
        .or_fail();
  };
  with_server(answer, talk, settings);
  return without_dates(received);
}

inline std::string request_for(const std::string& method_and_target,
                               const std::string& fields = "") {
  return method_and_target + " HTTP/1.1\r\nHost: here\r\n" + fields + "\r\n";
}

inline const std::string chunked = "Transfer-Encoding: chunked\r\n";

/// What the server sends for `plain(body)`.
inline std::string ok(const std::string& body, const std::string& last_fields = "") {
  return "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n" +
         last_fields + "\r\n" + body;
}

inline const std::string closing = "Connection: close\r\n";

inline http::response plain(std::string_view body) {
  return {200, "", body};
}

inline http::response name_the_path(http::request& asked) {
  return plain(asked.path());
}

inline task<http::response> echo_body(http::request& asked) {
  co_return http::response(200, "", co_await asked.read_all().or_fail());
}

}  // namespace pinshard::test
