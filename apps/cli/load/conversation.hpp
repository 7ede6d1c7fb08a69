// The requests and replies of one connection.
#pragma once

#include "outcome.hpp"
#include "payload.hpp"
#include "plan.hpp"

#include <pinshard/net/tcp.hpp>

#include <cstdint>

namespace load {

/// What the conversations of one shard have in common.
struct run_context {
  const plan* wanted = nullptr;
  const payload* bytes = nullptr;
  pinshard::time_point start{};
  outcome found{};
};

class conversation {
 public:
  conversation(run_context& context, std::uint64_t number, pinshard::tcp::connection peer) noexcept
      : context_(&context), number_(number), peer_(std::move(peer)) {}

  /// Talks for the planned time. A failure goes into the outcome, and only cancellation is
  /// returned.
  pinshard::task<> run();
  /// Ends the stream, and checks that the server has nothing more to say.
  pinshard::task<> hang_up();

 private:
  pinshard::task<> closed_loop();
  // Each of these goes on until `total` requests have been dealt with since the start.
  pinshard::task<> send_while_receiving(std::uint64_t total);
  pinshard::task<> send_until(std::uint64_t total);
  pinshard::task<> receive_until(std::uint64_t total);

  pinshard::result<> check(std::span<const std::byte> received);
  void count_reply(pinshard::time_point arrival);
  void give_up(pinshard::error why);
  void write_off(bool still_waiting);

  [[nodiscard]] pinshard::time_point end() const noexcept;
  [[nodiscard]] pinshard::time_point due(std::uint64_t request) const noexcept;
  [[nodiscard]] std::uint64_t due_before(pinshard::time_point time) const noexcept;

  run_context* context_;
  std::uint64_t number_;
  pinshard::tcp::connection peer_;
  std::uint64_t sent_ = 0;
  std::uint64_t answered_ = 0;
  std::size_t partly_answered_ = 0;  // in bytes
  pinshard::time_point last_reply_;
  bool written_off_ = false;
};

}  // namespace load
