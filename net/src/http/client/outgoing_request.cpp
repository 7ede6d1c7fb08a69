// The request line, the fields that the client adds, and the two ways to delimit a body.
#include "outgoing_request.hpp"

#include "../../tcp/stream.hpp"
#include "../../text.hpp"
#include "../head.hpp"
#include "../syntax.hpp"
#include "stage.hpp"
#include "stall_watch.hpp"

#include <pinshard/sched/scope.hpp>

#include <fmt/format.h>

#include <initializer_list>
#include <iterator>

namespace pinshard::detail::http1 {
namespace {

// A body that is in memory is copied out in slices, so that it can be sent again.
constexpr std::size_t slice_size = std::size_t{60} * 1024;

bool is_among(std::string_view word, std::initializer_list<std::string_view> all) noexcept {
  return std::ranges::find(all, word) != all.end();
}

/// What is wrong with the field, or null.
const char* complaint_about(std::string_view name, std::string_view value, bool& has_host) {
  if (!is_token(name)) return "its name is not a token";
  if (!consists_of<chars::value>(value)) return "its value has a control character";
  if (is_named(name, "content-length") || is_named(name, "transfer-encoding")) {
    return "the client writes that one itself";
  }
  if (is_named(name, "upgrade")) return "the client speaks only HTTP/1.1";
  if (!is_named(name, "host")) return nullptr;
  if (std::exchange(has_host, true)) return "it is there twice";
  const bool sound = skip_host(value.begin(), value.end()) == value.end();
  return sound ? nullptr : "its value is not a host";
}

}  // namespace

error flaw_in(const http::client_request& asked, const url& place) {
  const auto wrong = [](const std::string& rule) {
    return error(errc::invalid_argument, "a request " + rule);
  };
  if (place.websocket) return wrong("needs a URL that begins with http:// or https://");
  if (!is_token(asked.method) || asked.method == "CONNECT") {
    return wrong("cannot have the method " + in_quotes(asked.method));
  }
  if (asked.read_body && !asked.body.empty()) return wrong("cannot have both body and read_body");
  if (asked.content_length && !asked.read_body) return wrong("with content_length needs read_body");
  bool has_host = false;
  for (const auto& [name, value] : asked.headers) {
    // The value is left out of the message, since it may be a secret.
    if (const char* complaint = complaint_about(name, value, has_host)) {
      return wrong(fmt::format("cannot have the field {}: {}", in_quotes(name), complaint));
    }
  }
  return {};
}

bool outgoing_request::repeatable() const noexcept {
  return !asked_.read_body &&
         is_among(method(), {"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"});
}

void outgoing_request::begin(tcp::connection& peer) {
  fmt::memory_buffer head;
  const auto put = [&](const auto&... parts) { (head.append(std::string_view(parts)), ...); };
  put(method(), " ", place_.target, " HTTP/1.1\r\n");
  const auto is_host = [](const auto& field) { return is_named(field.first, "host"); };
  if (std::ranges::none_of(asked_.headers, is_host)) put("Host: ", place_.authority(), crlf);
  for (const auto& [name, value] : asked_.headers) {
    put(name, ": ", value, crlf);
    if (is_named(name, "connection") && list_has(value, "close")) asks_to_close_ = true;
  }
  // Only a method that expects a body says that it has none: RFC 9110 section 8.6.
  if (const auto size = length(); !size) {
    put("Transfer-Encoding: chunked\r\n");
  } else if (*size != 0 || is_among(method(), {"POST", "PUT", "PATCH"})) {
    put("Content-Length: ", std::to_string(*size), crlf);
  }
  put(crlf);
  stream_of(peer).write_at_once(buffer(std::string_view(head.data(), head.size())));

  queued_ = 0;
  state_ = state::sending;
  if (!asked_.read_body) queue_slice(stream_of(peer));
}

task<> outgoing_request::send_rest(tcp::connection& peer, duration patience) {
  stream& output = stream_of(peer);
  while (sending()) {
    // Room comes first, so that a cancellation never finds a piece in hand.
    if (output.output_full() && queued_ != length()) {
      stall_watch watch(patience);
      result<> room;
      do {
        room = co_await within(watch.next_look(), peer.write(buffer()));
      } while (expired(room.error()) && watch.look_at(output));
      if (!room && !output.failure()) {
        co_await fail(at_stage(room.error(), "sending the request's body", patience));
      }
    }
    co_await check_cancelled().or_fail();
    if (output.failure()) {
      give_up();
    } else if (!asked_.read_body) {
      queue_slice(output);
    } else {
      result<buffer> piece = co_await asked_.read_body();
      if (!piece) co_await fail(at_stage(piece.error(), "getting the request's body"));
      co_await queue_piece(output, *std::move(piece)).or_fail();
    }
  }
}

void outgoing_request::queue_slice(stream& output) {
  const std::string_view slice = asked_.body.text().substr(queued_, slice_size);
  if (!slice.empty()) output.write_at_once(buffer(slice));
  queued_ += slice.size();
  if (queued_ == asked_.body.size()) state_ = state::all_queued;
}

result<> outgoing_request::queue_piece(stream& output, buffer piece) {
  const std::size_t size = piece.size();
  if (const auto stated = asked_.content_length) {
    const std::uint64_t left = *stated - queued_;
    if (size > left || (size == 0 && left != 0)) {
      return error(errc::invalid_argument,
                   fmt::format("the request's body is {} than its content_length of {}",
                               size == 0 ? "shorter" : "longer", *stated));
    }
    if (size != 0) output.write_at_once(std::move(piece));
  } else {
    // An empty piece makes just the last chunk.
    output.write_at_once(buffer(fmt::format("{:x}\r\n", size)));
    if (size != 0) output.write_at_once(std::move(piece));
    output.write_at_once(buffer(crlf));
  }
  queued_ += size;
  if (size == 0) state_ = state::all_queued;
  return {};
}

}  // namespace pinshard::detail::http1
