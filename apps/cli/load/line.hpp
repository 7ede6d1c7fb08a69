// One open connection of the load tool.
#pragma once

#include <pinshard/net/tcp.hpp>
#include <pinshard/net/websocket.hpp>

#include <utility>
#include <variant>

namespace load {

/// It carries bytes or messages. Callers await whichever it has, since a task in between would add
/// to the cost of every request.
class line {
 public:
  explicit line(pinshard::tcp::connection open) noexcept : open_(std::move(open)) {}
  explicit line(pinshard::websocket::connection open) noexcept : open_(std::move(open)) {}

  // One of these two is null.
  [[nodiscard]] pinshard::tcp::connection* bytes() noexcept { return std::get_if<0>(&open_); }
  [[nodiscard]] pinshard::websocket::connection* messages() noexcept {
    return std::get_if<1>(&open_);
  }

  void abort() noexcept {
    if (auto* stream = bytes()) stream->abort();
    if (auto* socket = messages()) socket->abort();
  }

 private:
  std::variant<pinshard::tcp::connection, pinshard::websocket::connection> open_;
};

}  // namespace load
