// The queues of one UDP socket, and the polls that move them.
//
// The kernel is read only after a poll, and only for a task that waits. So a flood gets one batch a
// turn, and what the shard cannot keep up with is dropped by the kernel, where that costs least.
#pragma once

#include <pinshard/net/udp/socket.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/event.hpp>

#include <deque>
#include <memory>
#include <optional>

namespace pinshard::detail {

/// For one shard. It outlives its udp::socket until the driver has let go of the descriptor.
class udp_endpoint final : public std::enable_shared_from_this<udp_endpoint>,
                           public list_node<udp_endpoint>,
                           private continuation {
 public:
  udp_endpoint(descriptor socket, address local, std::optional<address> peer,
               const udp::options& settings);
  udp_endpoint(udp_endpoint&&) = delete;
  udp_endpoint& operator=(udp_endpoint&&) = delete;
  ~udp_endpoint() = default;

  /// Each says whether the wait is over already. Otherwise it is completed later.
  bool begin(receive_wait& receiver);
  bool begin(send_wait& sender);

  /// The caller of a task keeps this alive.
  task<> flush();
  /// Sends what the kernel has room for, and drops the rest.
  void begin_close() noexcept;
  task<> until_closed();

  [[nodiscard]] bool closing() const noexcept { return closing_; }
  [[nodiscard]] bool connected() const noexcept { return peer_.has_value(); }
  [[nodiscard]] const descriptor& socket() const noexcept { return socket_; }
  [[nodiscard]] const address& local_address() const noexcept { return local_; }
  [[nodiscard]] const udp::options& settings() const noexcept { return settings_; }

 private:
  void require_home() const noexcept;
  bool try_to_serve(receive_wait& receiver);
  void serve_receivers();
  void fetch();
  [[nodiscard]] error fault_in(const udp::datagram& outgoing) const;
  void enqueue(udp::datagram& outgoing);
  void dequeue() noexcept;
  void on_send_failure(int number);
  void send_queue();
  void finish_close() noexcept;

  void run() noexcept override { send_queue(); }
  /// The call that follows a poll finds any error for itself.
  void ignore(int /*events*/) noexcept {}
  void on_readable() noexcept;
  void on_writable() noexcept;

  shard* home_;
  descriptor socket_;
  address local_;
  std::optional<address> peer_;
  udp::options settings_;
  std::size_t output_limit_;

  std::deque<udp::datagram> input_;  // at most one batch
  error input_failure_;
  intrusive_list<receive_wait, continuation> receivers_;
  member_operation<udp_endpoint, &udp_endpoint::ignore, &udp_endpoint::on_readable> reading_{*this};

  std::deque<udp::datagram> output_;
  std::size_t output_bytes_ = 0;
  bool front_has_failed_ = false;
  error first_drop_;
  intrusive_list<send_wait, continuation> senders_;
  event flushed_;
  member_operation<udp_endpoint, &udp_endpoint::ignore, &udp_endpoint::on_writable> writing_{*this};

  bool closing_ = false;
  std::shared_ptr<udp_endpoint> until_settled_;
  event closed_;
};

}  // namespace pinshard::detail
