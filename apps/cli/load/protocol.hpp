// What differs between the load tool's protocols: the bytes to send, and how to read the replies.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

namespace load {

struct reply {
  std::optional<int> status{};
  /// The server answers nothing more on this connection.
  bool last = false;
};

/// One for each conversation. It does no I/O. Requests and their replies are numbered from 0.
class protocol {
 public:
  using bytes = std::span<const std::byte>;
  /// Holds a reply only once that is whole.
  using reading = pinshard::result<std::optional<reply>>;

  protocol() = default;
  protocol(protocol&&) = delete;
  protocol& operator=(protocol&&) = delete;
  virtual ~protocol() = default;

  /// The same number always gives the same bytes, so a request can be sent again.
  [[nodiscard]] virtual bytes request(std::uint64_t number) const noexcept = 0;
  [[nodiscard]] virtual std::size_t largest_request() const noexcept = 0;

  /// Takes from the front of `received` all that belongs to reply `number`.
  virtual reading read(std::uint64_t number, bytes& received) = 0;
  /// The stream has ended: cleanly, unless `failure` is set. Giving neither a reply nor an error
  /// says that the server was free to close here.
  virtual reading read_end(std::uint64_t number, const pinshard::error& failure) = 0;
  /// The complaint about bytes that answer no request.
  virtual pinshard::error surplus() const = 0;
};

/// Any shard may call it. It must outlive what it makes.
using protocol_maker = std::function<std::unique_ptr<protocol>(std::uint64_t connection)>;

}  // namespace load
