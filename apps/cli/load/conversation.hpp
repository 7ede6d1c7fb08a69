// The requests and replies of one connection, and of those that replace it.
#pragma once

#include "dialer.hpp"
#include "line.hpp"
#include "outcome.hpp"
#include "plan.hpp"
#include "protocol.hpp"

#include <cstdint>
#include <memory>

namespace load {

/// What the conversations of one shard have in common.
struct run_context {
  [[nodiscard]] pinshard::time_point warm() const noexcept { return start + wanted->warm_up; }
  [[nodiscard]] pinshard::time_point end() const noexcept { return start + wanted->sending_time(); }

  const plan* wanted = nullptr;
  dialer dial;
  pinshard::time_point start{};
  outcome found{};
};

/// Talks in rounds: some requests, and then all of their replies. A round has one request, or as
/// many as are pipelined. An open loop of echoes never waits for a reply, so it is one long round.
class conversation {
 public:
  conversation(run_context& context, std::uint64_t number, line peer,
               std::unique_ptr<protocol> spoken) noexcept
      : context_(&context), number_(number), peer_(std::move(peer)), protocol_(std::move(spoken)) {}

  /// Talks for the planned time. A failure goes into the outcome, and only cancellation is
  /// returned.
  pinshard::task<> run();
  /// Ends the stream, and checks that the server has nothing more to say.
  pinshard::task<> hang_up();

 private:
  enum class link : std::uint8_t {
    open,
    reopened,  ///< For a request that is waiting, and nothing has been answered on it yet.
    closed,
  };

  pinshard::task<> talk();
  pinshard::task<> reconnect();
  // Each of these goes on until `total` requests have been dealt with since the start, or until the
  // server closes the connection.
  pinshard::task<> send_while_receiving(std::uint64_t total);
  pinshard::task<> send_until(std::uint64_t total);
  pinshard::task<> receive_until(std::uint64_t total);
  pinshard::task<> receive_bytes_until(std::uint64_t total);
  pinshard::task<> receive_messages_until(std::uint64_t total);

  pinshard::result<> take(protocol::bytes received);
  pinshard::result<> take_end(const pinshard::error& failure);
  void count(const reply& whole, pinshard::time_point arrival);
  void disconnect() noexcept;
  void give_up(pinshard::error why);
  void write_off(bool still_waiting);

  [[nodiscard]] bool has_more_to_ask() const noexcept;
  [[nodiscard]] std::uint64_t total_after_round() const noexcept;
  [[nodiscard]] bool can_send_round_at_once() const noexcept;
  [[nodiscard]] pinshard::time_point end() const noexcept { return context_->end(); }
  [[nodiscard]] pinshard::time_point due(std::uint64_t request) const noexcept;
  [[nodiscard]] std::uint64_t due_before(pinshard::time_point time) const noexcept;

  run_context* context_;
  std::uint64_t number_;
  line peer_;
  std::unique_ptr<protocol> protocol_;
  std::uint64_t sent_ = 0;
  std::uint64_t answered_ = 0;
  pinshard::time_point last_reply_;
  pinshard::time_point round_began_;
  link link_ = link::open;
};

}  // namespace load
