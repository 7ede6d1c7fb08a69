// Serves HTTP/1.1 on every shard.
#pragma once

#include <pinshard/net/http/handler.hpp>
#include <pinshard/net/tcp/listener.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace pinshard::http {

/// A request that breaks one of these is answered with the status named, and its connection closed.
/// One that is left unset comes from its flag, such as --http-line-limit.
struct server_options {
  /// The request line, in bytes: 414. This and the next are from 64 bytes to 16 MiB.
  std::optional<std::size_t> line_limit{};
  /// All the header fields together, and again all the trailer fields: 431.
  std::optional<std::size_t> header_limit{};
  /// The body: 413.
  std::optional<std::uint64_t> body_limit{};

  /// From a request's first byte to the end of its header: 408.
  std::optional<duration> header_timeout{};
  /// How far a body may fall behind `min_body_rate`, in bytes a second: 408. Only the time for
  /// which the handler waits for it counts. With a rate of 0, this is the longest silence.
  std::optional<duration> body_timeout{};
  std::optional<std::uint64_t> min_body_rate{};

  /// Whether a request for which connection::should_shed() holds gets 503 and no handler.
  bool shed = true;

  /// Its idle_timeout also ends a connection between requests, and one that takes no output.
  tcp::options connection{};
};

/// Serves until it is cancelled, and then drains as tcp::serve() does.
///
/// A connection's requests are handled one at a time, in order. A handler that fails is answered
/// for with request::status_for(), and logged if that is a 5xx. One whose connection is reset or
/// cannot be written to is cancelled; the end of the client's input cancels nothing.
task<> serve(address local, handler answer, server_options settings = {});
/// The same, with the listener's own options in place of server_options::connection.
task<> serve(tcp::listener source, handler answer, server_options settings = {});

}  // namespace pinshard::http
