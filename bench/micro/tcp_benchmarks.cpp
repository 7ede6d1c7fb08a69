// What a timer of the native TCP costs, as the connections grow.
#include "../../net/src/native/tcp/engine.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>
#include <vector>

namespace {

using namespace pinshard;
using namespace pinshard::detail;
using namespace pinshard::detail::native;

/// Idle connections with a keepalive of one second, to peers that answer every probe at once.
class idle_crowd final : private carrier, private socket_user {
 public:
  explicit idle_crowd(std::size_t connections) {
    for (std::uint32_t number = 0; number != connections; ++number) {
      const flow path{.local = 1, .remote = number, .local_port = 80, .remote_port = 80};
      sockets_.push_back(new control_block(tcp_, path, {.keepalive_seconds = 1}, *this));
    }
    tcp_.flush();
    // Answered over a second and out of order, so that their timers are not neighbours in memory.
    std::vector<segment> handshakes = std::exchange(answers_, {});
    std::ranges::shuffle(handshakes, std::mt19937(1));
    for (const segment& each : handshakes) {
      tcp_.set_time(now_ += duration(999ms) / connections);
      tcp_.take(each);
    }
    tcp_.flush();  // the handshakes' last ACKs
    answering_probes_ = true;
    for (int warm_up = 0; warm_up != 2'000; ++warm_up) pass_a_millisecond();
  }
  idle_crowd(idle_crowd&&) = delete;
  idle_crowd& operator=(idle_crowd&&) = delete;
  ~idle_crowd() {
    for (control_block* each : sockets_) each->abort();
  }

  /// Says how many probes fell due.
  std::size_t pass_a_millisecond() {
    tcp_.set_time(now_ += 1ms);
    timers_.expire(now_);
    tcp_.flush();
    for (const segment& each : answers_) tcp_.take(each);
    const std::size_t probes = answers_.size();
    answers_.clear();
    return probes;
  }

  [[nodiscard]] bool all_alive() const {
    return std::ranges::all_of(
        sockets_, [](const auto* each) { return each->state() == tcp_state::established; });
  }

 private:
  send_outcome send(const segment& sent, const outgoing_bytes& /*none*/) noexcept override {
    const bool opens = sent.has(segment::syn);
    if (opens || answering_probes_) {
      answers_.push_back(
          {.path = sent.path,
           .number = {opens ? 0U : 1U},
           .acknowledges = sent.number + 1,
           .window = 1000,
           .flags = static_cast<std::uint8_t>(segment::ack | (opens ? segment::syn : 0))});
    }
    return send_outcome::sent;
  }
  bool has_room() noexcept override { return true; }
  void reply(const segment& /*header*/) noexcept override {}
  buffer keep(std::span<const std::byte> part) override { return buffer(part); }
  void on_opened(const flow& /*path*/) override {}
  void on_closed(const flow& /*path*/) noexcept override {}

  [[nodiscard]] bool wants_data() const noexcept override { return false; }
  void on_data(buffer /*data*/) noexcept override {}
  void on_change() noexcept override {}

  time_point now_{};
  timer_wheel timers_;
  shard_counters tally_;
  detail::queue_budget memory_{SIZE_MAX};
  engine tcp_{*this, timers_, tally_, memory_, secrets({1, 2}), 1500, {}};
  std::vector<control_block*> sockets_;
  std::vector<segment> answers_;
  bool answering_probes_ = false;
};

/// An item is one timer's whole round: it fires, a probe leaves, the answer finds its connection,
/// and the timer is armed again.
void tcp_timer(benchmark::State& state) {
  idle_crowd crowd(static_cast<std::size_t>(state.range(0)));
  std::size_t fired = 0;
  for ([[maybe_unused]] auto round : state) {
    for (int step = 0; step != 1'000; ++step) fired += crowd.pass_a_millisecond();
  }
  if (!crowd.all_alive()) state.SkipWithError("connections have timed out");
  state.SetItemsProcessed(static_cast<std::int64_t>(fired));
}
BENCHMARK(tcp_timer)->Arg(10'000)->Arg(100'000)->Arg(1'000'000);

}  // namespace
