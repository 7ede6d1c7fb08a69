// A reverse proxy: passes each request to one upstream server, and streams both bodies.
//
//   example-proxy --upstream http://127.0.0.1:8000 --tls-cert site.crt --tls-key site.key
//
// A piece of a body is read only when the last has been queued, so the slower side sets the pace.
#include <pinshard/net/app.hpp>
#include <pinshard/net/http.hpp>
#include <pinshard/net/log.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

namespace {

using namespace pinshard;

/// Those that are about one connection (RFC 9110 section 7.6.1), and those that frame a body.
constexpr auto hop_by_hop = std::to_array<std::string_view>(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection",
     "te", "trailer", "upgrade", "content-length", "transfer-encoding"});

/// The upstream believes what these say, so a client must not set them. Expect is answered here.
constexpr auto set_by_the_proxy = std::to_array<std::string_view>(
    {"host", "forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "expect"});

bool same_name(std::string_view one, std::string_view other) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(one, other, {}, lower, lower);
}

/// Without the hop-by-hop fields, those that Connection names, and `others`.
std::vector<http::field> end_to_end(std::vector<http::field> fields,
                                    std::span<const std::string_view> others = {}) {
  std::vector<std::string_view> dropped(hop_by_hop.begin(), hop_by_hop.end());
  dropped.insert(dropped.end(), others.begin(), others.end());
  // Each name is compared with each field, so a sender must not be able to list thousands.
  constexpr std::size_t max_dropped = 64;
  for (auto [name, list] : fields) {
    while (same_name(name, "connection") && !list.empty() && dropped.size() < max_dropped) {
      const std::string_view word = list.substr(0, list.find_first_of(", \t"));
      if (!word.empty()) dropped.push_back(word);
      list.remove_prefix(std::min(word.size() + 1, list.size()));
    }
  }
  std::erase_if(fields, [&](const http::field& one) {
    return std::ranges::any_of(dropped, [&](auto name) { return same_name(name, one.name); });
  });
  return fields;
}

std::string host_of(const address& peer) {
  return peer.family() == address_family::unix_socket ? "unknown" : peer.host();
}

struct bad_body {};

/// Too large, too slow or malformed. The mark tells the client's fault from the upstream's.
task<buffer> read_or_mark(http::request& asked) {
  result<buffer> piece = co_await asked.read();
  if (!piece && piece.error() != errc::cancelled) asked.attach(bad_body());
  co_return piece;
}

task<> copy_body(http::client_response from, http::body_writer& to) {
  co_await to.write(buffer()).or_fail();  // sends the header, even if the body is slow to begin
  for (;;) {
    // A failure here cuts the client's response short, so that it cannot pass for a whole one.
    buffer piece = co_await from.read().or_fail();
    if (piece.empty()) co_return;
    co_await to.write(std::move(piece)).or_fail();
  }
}

http::response relay(http::client_response got) {
  const std::vector<http::field> fields = end_to_end(got.headers());
  const int status = got.status();
  const std::optional<std::uint64_t> length = got.content_length();  // which HEAD reports too
  http::response answer(
      status, "",
      [got = std::move(got)](http::body_writer& to) mutable {
        return copy_body(std::move(got), to);
      },
      length);
  for (const auto& [name, value] : fields) answer.add_header(name, value);
  return answer;
}

/// How many more proxies an OPTIONS or a TRACE may pass: RFC 9110 section 7.6.2.
std::optional<std::int64_t> forwards_left(const http::request& asked) {
  if (asked.method() != "OPTIONS" && asked.method() != "TRACE") return std::nullopt;
  const auto count = parse_integer(asked.header("Max-Forwards").value_or(""), 0, INT64_MAX);
  return count ? std::optional(*count) : std::nullopt;
}

/// Without the cause, which names what is behind the proxy.
http::response apologise(const error& failure) {
  if (failure == errc::limit_exceeded) return http::text("503 The upstream is busy\n", 503);
  if (failure == std::errc::timed_out) return http::text("504 The upstream is too slow\n", 504);
  return http::text("502 The upstream failed\n", 502);
}

/// Each shard gets a copy, and so a pool of its own.
struct proxy {
  http::client pool;
  std::string upstream;
  bool tls_in_front;
  time_point next_warning{};  // a dead upstream must not flood the log

  task<http::response> operator()(http::request& asked) {
    if (asked.path() == "*") co_return http::response(204);  // OPTIONS, about this server itself
    const std::optional<std::int64_t> forwards = forwards_left(asked);
    if (forwards == 0) co_return http::response(asked.method() == "OPTIONS" ? 204 : 501);
    http::client_request onward{.method{asked.method()}, .url = upstream};
    // Not the whole target, which may name a host.
    onward.url += asked.path();
    onward.url += asked.target().substr(std::min(asked.target().find('?'), asked.target().size()));

    for (const auto& [name, value] : end_to_end(asked.headers(), set_by_the_proxy)) {
      const bool counts_down = forwards && same_name(name, "max-forwards");
      onward.headers.emplace_back(name, counts_down ? std::to_string(*forwards - 1) : value);
    }
    const address peer = co_await asked.peer_address().or_fail();
    onward.headers.emplace_back("X-Forwarded-For", host_of(peer));
    onward.headers.emplace_back("X-Forwarded-Host", asked.host());
    onward.headers.emplace_back("X-Forwarded-Proto", tls_in_front ? "https" : "http");
    onward.headers.emplace_back("Via", "1.1 pinshard");
    if (asked.content_length() != 0U) {
      onward.read_body = [&asked] { return read_or_mark(asked); };
      onward.content_length = asked.content_length();
    }

    result<http::client_response> got = co_await pool.send(std::move(onward));
    if (got) co_return relay(*std::move(got));
    // The server has its own answers for these.
    if (asked.attached<bad_body>() != nullptr || got.error() == errc::cancelled)
      co_return got.error();
    if (now() >= next_warning) {
      next_warning = now() + 1s;
      log_warning("{}", got.error());
    }
    co_return apologise(got.error());
  }
};

bool is_host_and_port(std::string_view text) {
  const std::size_t colon = text.ends_with(']') ? text.size() : text.rfind(':');
  const std::string host(text.substr(0, colon));
  const std::string port(colon < text.size() ? text.substr(colon) : ":80");
  const auto in_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_';
  };
  // A name is not looked up yet, so any address can stand in for it.
  const bool named = !host.empty() && std::ranges::all_of(host, in_name);
  const result<address> parsed = address::parse((named ? "0.0.0.0" : host) + port);
  return (named || host.starts_with('[')) && parsed && parsed->port() != 0;
}

result<std::string> parse_origin(std::string_view text) {
  if (text.ends_with('/')) text.remove_suffix(1);
  const bool http = text.starts_with("http://") || text.starts_with("https://");
  if (!http || !is_host_and_port(text.substr(text.find("//") + 2))) {
    return error(errc::invalid_argument,
                 "write http://HOST:PORT or https://HOST:PORT, with a port from 1 to 65535");
  }
  return std::string(text);
}

}  // namespace

int main(int argc, char** argv) {
  app_options options{.name = "example-proxy",
                      .description =
                          "Passes HTTP requests on to an upstream server. Uploads may "
                          "be as large as --http-body-limit.",
                      .port = 8080};
  std::string upstream;
  http::client_options limits;
  duration timeout = limits.response_timeout;
  options.flags.add("--upstream", "URL", upstream, "the server behind this one", parse_origin);
  options.flags.require("--upstream");
  options.flags.add("--upstream-connections", limits.max_connections_per_origin,
                    "how many connections each shard may have to it", 1, 65'535);
  options.flags.add("--upstream-queue", limits.max_waiters,
                    "how many requests of a shard may wait for one; the rest get 503");
  options.flags.add("--upstream-timeout", "TIME", timeout,
                    "the longest wait for a connection, a response or more of a body",
                    time_between(1ms, 24h), format_duration);

  return run_app(argc, argv, options, [&](app& running) -> task<> {
    limits.max_connections = limits.max_connections_per_origin;
    limits.wait_timeout = limits.connect_timeout = timeout;
    limits.response_timeout = limits.body_timeout = timeout;
    const proxy forward{
        .pool = http::client(limits), .upstream = upstream, .tls_in_front = running.serves_tls()};
    co_await http::serve(running.listen_address(), forward).or_fail();
  });
}
