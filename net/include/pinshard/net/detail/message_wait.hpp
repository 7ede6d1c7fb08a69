// The wait that a WebSocket's read() returns.
#pragma once

#include <pinshard/net/websocket/message.hpp>
#include <pinshard/sched/detail/awaiter.hpp>

#include <optional>

namespace pinshard::detail::ws {

class endpoint;

class [[nodiscard("a read does nothing until it is awaited")]] message_wait final
    : public awaiter<message_wait, std::optional<websocket::message>> {
 public:
  explicit message_wait(endpoint& source) noexcept : endpoint_(&source) {}
  message_wait(message_wait&&) noexcept = default;
  [[gnu::always_inline]] ~message_wait() = default;

 private:
  progress start() override;
  void interrupt() noexcept override;
  [[nodiscard]] wait_purpose purpose() const noexcept override { return {.what = "a message"}; }

  endpoint* endpoint_;
};

}  // namespace pinshard::detail::ws
