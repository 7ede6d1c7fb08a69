// The waits that a UDP socket's members return.
#pragma once

#include <pinshard/net/udp/datagram.hpp>
#include <pinshard/sched/detail/awaiter.hpp>

#include <utility>

namespace pinshard::detail {

class udp_endpoint;

class [[nodiscard("a receive does nothing until it is awaited")]] receive_wait final
    : public awaiter<receive_wait, udp::datagram> {
 public:
  explicit receive_wait(udp_endpoint& source) noexcept : endpoint_(&source) {}

 private:
  progress start() override;
  [[nodiscard]] wait_purpose purpose() const noexcept override { return {.what = "a datagram"}; }

  udp_endpoint* endpoint_;
};

class [[nodiscard("a send does nothing until it is awaited")]] send_wait final
    : public awaiter<send_wait, void> {
 public:
  send_wait(udp_endpoint& sink, udp::datagram outgoing) noexcept
      : endpoint_(&sink), outgoing_(std::move(outgoing)) {}

  [[nodiscard]] udp::datagram& outgoing() noexcept { return outgoing_; }

 private:
  progress start() override;
  [[nodiscard]] wait_purpose purpose() const noexcept override {
    return {.what = "output to leave"};
  }

  udp_endpoint* endpoint_;
  udp::datagram outgoing_;
};

}  // namespace pinshard::detail
