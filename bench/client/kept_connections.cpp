// Load on connections that stay open from burst to burst.
#include "kept_connections.hpp"

#include "dial.hpp"

#include <deque>
#include <numeric>

namespace burst {

kept_connections::kept_connections(exchanges& traffic, const sockaddr_in& server, unsigned count,
                                   bool tls)
    : traffic_(&traffic), count_(count) {
  std::vector<int> sockets(count);
  for (unsigned slot = 0; slot < count; ++slot) {
    sockets[slot] = connect_to(server);
    if (tls) traffic.secure(slot, sockets[slot]);
  }
  bare::check_result(io_uring_register_files(traffic.ring().get(), sockets.data(), count),
                     "cannot register the sockets");
  for (unsigned slot = 0; slot < count; ++slot) bare::arm_receive(traffic.ring(), slot);
}

void kept_connections::begin(unsigned slot, steady_clock::time_point due) {
  traffic_->begin(slot, static_cast<int>(slot), due)->flags |= IOSQE_FIXED_FILE;
}

template <typename Handler>
void kept_connections::for_each_finished(Handler handle) {
  traffic_->ring().for_each_completion([&](const io_uring_cqe& cqe) {
    const unsigned slot = bare::tag::of(cqe).socket;
    if (traffic_->finishes(cqe)) handle(slot);
    if (!bare::has_more(cqe)) bare::arm_receive(traffic_->ring(), slot);
  });
}

void kept_connections::closed_loop(nanoseconds length) {
  const auto deadline = traffic_->now() + length;
  for (unsigned slot = 0; slot < count_; ++slot) begin(slot, traffic_->now());
  while (traffic_->in_flight() > 0) {
    traffic_->wait(stall_limit);
    for_each_finished([&](unsigned slot) {
      if (traffic_->now() < deadline) begin(slot, traffic_->now());
    });
  }
}

void kept_connections::open_loop(nanoseconds length, unsigned rate, bool may_spin) {
  constexpr nanoseconds second = std::chrono::seconds{1};
  constexpr int patience_in_lengths = 4;
  const auto start = traffic_->now();
  const std::int64_t total = std::max<std::int64_t>(length * rate / second, 1);
  std::int64_t begun = 0;
  const auto next_due = [&] { return start + (second * begun / rate); };
  std::deque<unsigned> free(count_);
  std::iota(free.begin(), free.end(), 0U);

  while (begun < total || traffic_->in_flight() > 0) {
    const auto now = traffic_->now();
    for (; begun < total && next_due() <= now && !free.empty(); ++begun) {
      begin(free.front(), next_due());
      free.pop_front();
    }
    // What is given up is not served, but has waited at least until now.
    for (; begun < total && now > start + (length * patience_in_lengths); ++begun) {
      traffic_->so_far().latencies.push_back(now - next_due());
    }
    const nanoseconds patience = begun < total && !free.empty() ? next_due() - now : stall_limit;
    traffic_->wait(may_spin ? nanoseconds::zero() : patience);
    for_each_finished([&](unsigned slot) { free.push_back(slot); });
  }
}

}  // namespace burst
