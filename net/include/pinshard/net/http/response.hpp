// What a handler answers.
#pragma once

#include <pinshard/net/tcp/connection.hpp>
#include <pinshard/reactor/buffer.hpp>
#include <pinshard/sched/task.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

namespace pinshard::detail::http1 {
class reply;
/// Takes a connection over after a 101, with the bytes that came behind the request.
using successor = std::move_only_function<task<>(tcp::connection&, buffer)>;
}  // namespace pinshard::detail::http1

namespace pinshard::http {

/// Sends a streamed body, for any tasks of the connection's shard. The status and the header leave
/// with the first write or flush, so until then a failure can still be answered with 500.
class body_writer : detail::shard_local {
 public:
  /// For the library.
  explicit body_writer(detail::http1::reply& owner) noexcept : reply_(&owner) {}
  body_writer(body_writer&&) = delete;
  body_writer& operator=(body_writer&&) = delete;
  ~body_writer() = default;

  /// Succeeds once the data is queued, and waits while the client is slow. A cancelled write has
  /// queued none of it.
  task<> write(buffer data);
  task<> write(std::string_view text) { return write(buffer(text)); }
  /// Waits until the kernel has taken all that was written. Nothing needs it in order to leave.
  task<> flush();

 private:
  detail::http1::reply* reply_;
};

using body_source = std::move_only_function<task<>(body_writer&)>;

/// The server adds Date and the fields that frame the body, and leaves the body out where HTTP has
/// none: for HEAD, 204, 205 and 304.
///
/// A response that could not be sent as it is counts as its handler's failure. That is one with a
/// status outside 200 to 599, a content type without a '/', Content-Length or Transfer-Encoding, or
/// a field that holds a line break or the like. So text from a user can never add a field. The one
/// 101 that can be sent is that of websocket::accept().
class response {
 public:
  response() = default;
  explicit response(int status) noexcept : status_(status) {}
  response(int status, std::string_view content_type, buffer body);
  response(int status, std::string_view content_type, std::string_view body)
      : response(status, content_type, buffer(body)) {}
  /// The body is what `source` writes after the handler has ended, so that must not refer to the
  /// handler's locals. It goes in chunks, unless its `length` is known.
  response(int status, std::string_view content_type, body_source source,
           std::optional<std::uint64_t> length = {});

  [[nodiscard]] int status() const noexcept { return status_; }
  void set_status(int status) noexcept { status_ = status; }

  /// The first field called `name`, in any case. The view lasts until a field is added or set.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept
      PINSHARD_VIEWS_THIS;
  /// Replaces every field of that name. `Connection: close` ends the connection afterwards.
  void set_header(std::string_view name, std::string_view value);
  /// Keeps the others of that name, as Set-Cookie needs.
  void add_header(std::string_view name, std::string_view value);

  /// Empty if it is streamed.
  [[nodiscard]] buffer& body() noexcept { return body_; }

 private:
  friend class detail::http1::reply;

  struct streamed_body {
    body_source source;
    std::optional<std::uint64_t> length;
    detail::http1::successor successor{};
  };

  int status_ = 200;
  bool has_date_ = false;
  bool closes_ = false;
  buffer fields_;  // as they are sent
  buffer body_;
  std::unique_ptr<streamed_body> streamed_;
  error flaw_;
};

// These say that the body, which they copy, is UTF-8 text of their kind.

[[nodiscard]] response text(std::string_view body, int status = 200);
[[nodiscard]] response html(std::string_view body, int status = 200);
[[nodiscard]] response json(std::string_view body, int status = 200);

/// `location` must be percent-encoded already.
[[nodiscard]] response redirect(std::string_view location, int status = 302);

/// An error that is answered with `status`, from 400 to 599, in place of 500, if a handler ends
/// with it. The body is a line of plain text, such as "404 Not Found: `reason`". What
/// error::during() adds stays out of it.
error failure(int status, std::string_view reason = {});

}  // namespace pinshard::http
