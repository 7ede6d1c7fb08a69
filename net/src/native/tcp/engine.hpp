// One shard's TCP: its connections, its listening ports, and what they have in common.
#pragma once

#include "connection_table.hpp"
#include "listening_port.hpp"

#include <pinshard/net/native_limits.hpp>
#include <pinshard/reactor/counters.hpp>
#include <pinshard/reactor/detail/queue_budget.hpp>

#include <unordered_map>

namespace pinshard::detail::native {

/// A turn is set_time(), any number of segments, timers and calls by users, and then flush().
/// Nearly all that is sent leaves in the flush, so that an ACK can ride on the turn's reply.
class engine {
 public:
  engine(carrier& link, timer_wheel& timers, shard_counters& tally, queue_budget& memory,
         const secrets& keys, std::uint16_t mtu, const native_limits& limits);
  engine(engine&&) = delete;
  engine& operator=(engine&&) = delete;
  /// Every user and listening port must have gone.
  ~engine();

  void set_time(time_point time) noexcept;

  [[nodiscard]] control_block* find(const flow& path) const noexcept { return table_.find(path); }
  void expect(std::span<const flow> coming) const noexcept { table_.prefetch_all(coming); }
  /// False if it is for no connection here.
  bool take(const segment& arrived);
  /// For a segment that is for no connection on any shard.
  void take_unclaimed(const segment& arrived);

  /// Connections that find no room keep their place, so a full device delays and loses nothing.
  void flush() noexcept;
  [[nodiscard]] bool has_output() const noexcept { return !wanting_to_send_.empty(); }
  /// A search for a next hop has ended. `failed` says which peers it has left out of reach.
  void on_search_ended(const std::function<bool(ipv4)>& failed) noexcept;

  [[nodiscard]] std::size_t connections() const noexcept { return table_.size(); }
  [[nodiscard]] bool full() const noexcept { return connections() >= limits_.max_connections; }

  [[nodiscard]] bool has_listeners() const noexcept { return !listeners_.empty(); }

  /// From now on connections give up sooner.
  void begin_stop() noexcept { stopping_ = true; }
  [[nodiscard]] bool stopping() const noexcept { return stopping_; }
  /// Whether no connection has anything more to send or to have acknowledged.
  [[nodiscard]] bool at_rest() const noexcept { return connections() == resting_; }
  void reset_all() noexcept;

  // For control blocks and listening ports.

  [[nodiscard]] carrier& link() const noexcept { return *link_; }
  [[nodiscard]] shard_counters& tally() const noexcept { return *tally_; }
  [[nodiscard]] const secrets& keys() const noexcept { return keys_; }
  [[nodiscard]] std::uint16_t link_mss() const noexcept { return link_mss_; }
  [[nodiscard]] time_point time() const noexcept { return time_; }
  [[nodiscard]] moment now() const noexcept { return now_; }
  [[nodiscard]] std::size_t& reassembly_allowance() noexcept { return reassembly_allowance_; }
  /// For what is unacknowledged, and for what is in order and waits for a user who is not reading.
  [[nodiscard]] queue_budget& memory() const noexcept { return *memory_; }
  sequence initial_sequence(const flow& path) noexcept;
  void arm(timer& alarm, moment deadline) noexcept;

  void add(control_block& opened);
  void remove(control_block& ended, bool was_resting) noexcept;
  /// False at the limit.
  bool begin_rest() noexcept;
  void queue_for_output(control_block& sender) noexcept {
    if (!sender.list_node<wants_to_send>::linked()) wanting_to_send_.push_back(sender);
  }
  /// Answers with a reset, as a closed port does.
  void refuse(const segment& arrived) noexcept;

  void set_listener(std::uint16_t port, listening_port* listener);
  [[nodiscard]] listening_port* listener_on(const flow& path) const noexcept;

 private:
  struct ended_stream {
    flow path;
    sequence end;
  };

  carrier* link_;
  timer_wheel* timers_;
  shard_counters* tally_;
  queue_budget* memory_;
  time_point time_;
  moment now_;
  std::uint16_t link_mss_;
  bool stopping_ = false;
  intrusive_list<control_block, wants_to_send> wanting_to_send_;
  intrusive_list<control_block, wants_to_send> wanting_a_route_;
  secrets keys_;
  connection_table table_;
  std::unordered_map<std::uint16_t, listening_port*> listeners_;
  std::optional<ended_stream> last_reused_;  // whose TIME_WAIT a SYN has just ended
  native_limits limits_;
  std::size_t resting_ = 0;
  std::size_t reassembly_allowance_;
};

}  // namespace pinshard::detail::native
