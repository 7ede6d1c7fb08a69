// What a client asked for.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/reactor/buffer.hpp>
#include <pinshard/sched/task.hpp>

#include <any>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinshard::detail::http1 {
class exchange;
}

namespace pinshard::http {

struct field {
  std::string_view name;
  std::string_view value;
};

/// Belongs to its connection's shard. It and the views that it gives last until the handler has
/// ended, or if the response is streamed, until that has.
class request : detail::shard_local {
 public:
  /// For the library.
  explicit request(detail::http1::exchange& owner) noexcept : exchange_(&owner) {}
  request(request&&) = delete;
  request& operator=(request&&) = delete;
  ~request() = default;

  [[nodiscard]] std::string_view method() const noexcept;
  /// As it was sent, such as "/items/a%20b?full=1".
  [[nodiscard]] std::string_view target() const noexcept;
  /// The target's path, such as "/items/a%20b". It is not decoded, and may hold "..".
  [[nodiscard]] std::string_view path() const noexcept;
  /// With the port, if there is one. An HTTP/1.0 request may have none.
  [[nodiscard]] std::string_view host() const noexcept;
  result<address> peer_address() const;

  /// Whether the server is stopping. A response that would go on for ever should then end.
  [[nodiscard]] bool draining() const noexcept;

  /// The decoded value of `{name}` in the route's pattern. If that has none, it throws
  /// std::out_of_range, and so the client gets 500.
  [[nodiscard]] std::string parameter(std::string_view name) const;
  /// The pattern of the route that was chosen, or nothing if none was yet.
  [[nodiscard]] std::string_view route() const noexcept { return route_; }

  /// The first value that the query has for `name`, decoded as a form's is. It may hold any bytes.
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;
  /// Every name and value of the query, in order.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> queries() const;

  /// The first field called `name`, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
  [[nodiscard]] std::vector<field> headers() const;

  /// Nothing if the body comes in chunks, and 0 if there is none.
  [[nodiscard]] std::optional<std::uint64_t> content_length() const noexcept;

  // The body is for one task at a time. The first read answers `Expect: 100-continue`, and a
  // cancelled one loses nothing. If the body is malformed, too large or too slow, the read fails,
  // and a handler that then fails too is answered for with 400, 413 or 408.

  /// The next piece, or an empty buffer at the end. The client is held back until it is asked for.
  task<buffer> read();
  /// All that has not been read yet. `limit` can lower the server's own for this request: a body
  /// that passes it is refused for good, and the connection closes after the response.
  task<buffer> read_all(std::size_t limit = buffer::max_size);

  /// What the client gets if the handler ends with this: the status of an http::failure(), or else
  /// that for a body whose read has failed, or else 500.
  [[nodiscard]] int status_for(const error& failed) const noexcept;

  /// Lets a middleware tell the handler something, such as who the user is. Each has a type of its
  /// own for that, which must be copyable. The value lasts as long as the request.
  template <class T>
  T& attach(T value) {
    return attachments_.emplace_front().emplace<T>(std::move(value));
  }
  /// The T that was attached last, or null.
  template <class T>
  [[nodiscard]] T* attached() noexcept {
    for (std::any& each : attachments_) {
      if (T* found = std::any_cast<T>(&each)) return found;
    }
    return nullptr;
  }
  template <class T>
  [[nodiscard]] const T* attached() const noexcept {
    return const_cast<request&>(*this).attached<T>();
  }

 private:
  friend class router;

  detail::http1::exchange* exchange_;
  std::string_view route_;
  std::forward_list<std::any> attachments_;
};

}  // namespace pinshard::http
