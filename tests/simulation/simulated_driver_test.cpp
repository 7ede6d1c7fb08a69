// The simulated driver, under the tests of the real ones and with the oddities that it adds.
#include "../reactor/driver_test.hpp"

#include "../../net/src/simulation/driver.hpp"

#include <deque>
#include <set>

namespace pinshard::detail::simulation {
namespace {

/// The test itself is the only fiber.
class simulated_bed final : public test_bed {
 public:
  simulated_bed() {
    around.weather = {};
    around.time.running().set_system(&system_);
    operating_system::use_on_this_thread(&system_);
  }
  simulated_bed(simulated_bed&&) = delete;
  simulated_bed& operator=(simulated_bed&&) = delete;
  ~simulated_bed() override { operating_system::use_on_this_thread(nullptr); }

  std::unique_ptr<driver> make_driver(const driver_options& /*options*/,
                                      shard_counters& tally) override {
    return std::make_unique<simulated_driver>(around, system_, tally);
  }
  std::jthread on_another_thread(std::function<void()> work) override {
    around.time.after(around.lots.between(0ns, 4us), std::move(work));
    return {};
  }

  std::array<descriptor, 2> connected_sockets() override {
    tcp_listener listener;
    descriptor caller = listener.call();
    return {std::move(caller), descriptor(system_.accept(listener.socket.number()))};
  }
  descriptor duplicate(const descriptor& socket) override {
    return descriptor(system_.add(system_.find(socket.number())));
  }
  void set_blocking(const descriptor& /*socket*/, bool /*blocking*/) override {}

  void call(const descriptor& caller, const descriptor& /*listener*/,
            std::span<const std::byte> address) override {
    EXPECT_EQ(system_.find(caller.number())->connect(address_in(address.data(), address.size())),
              0);
    let_packets_arrive();
  }

  long send_now(const descriptor& socket, std::string_view bytes) override {
    tcp_end& end = *system_.find(socket.number())->connection();
    const long size = std::min<long>(end.room_to_write(), std::ssize(bytes));
    if (size > 0) end.write(bytes.substr(0, static_cast<std::size_t>(size)));
    let_packets_arrive();
    return size;
  }
  long receive_now(const descriptor& socket, std::span<char> into) override {
    let_packets_arrive();
    std::string bytes;
    const int outcome = system_.find(socket.number())->connection()->read(bytes, into.size());
    std::ranges::copy(bytes, into.begin());
    return outcome;
  }

  world around{1, /*traces=*/false};

 private:
  void let_packets_arrive() { around.time.pause(50 * around.faults.max_latency); }

  ports ports_;
  kernel system_{around, ports_, 1, 1024};
};

constexpr variant simulated{
    "plain", {}, []() -> std::unique_ptr<test_bed> { return std::make_unique<simulated_bed>(); }};

INSTANTIATE_TEST_SUITE_P(simulated, a_driver, testing::Values(simulated),
                         testing::PrintToStringParamName());

class a_simulated_ring : public driver_test {
 protected:
  world& around = static_cast<simulated_bed&>(*bed).around;
};

TEST_P(a_simulated_ring, lets_either_side_win_a_cancellation) {
  around.weather.cancellations_lost = 0.5;
  std::set<std::string> outcomes;
  for (int round = 0; round < 20; ++round) {
    const socket_pair pair;
    recorder request;
    io->receive(request, pair.ours.number(), plenty);
    turn(0ns);
    pair.say("x");
    cancel_and_settle(request);
    outcomes.insert(request.data());
  }
  EXPECT_EQ(outcomes, (std::set<std::string>{"", "x"}));
}

TEST_P(a_simulated_ring, completes_twenty_at_a_time_in_any_order) {
  around.weather.shuffles = 1;
  const std::vector<socket_pair> pairs(50);
  std::deque<recorder> requests(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i)
    io->receive(requests[i], pairs[i].ours.number(), 1);
  turn(0ns);
  for (const socket_pair& each : pairs) each.say("x");
  turn(0ns);
  const auto is_done = [](const recorder& each) { return !each.busy(); };
  EXPECT_EQ(std::ranges::count_if(requests, is_done), 20);
  EXPECT_FALSE(std::ranges::is_partitioned(requests, is_done));
  wait_until([&] { return std::ranges::all_of(requests, is_done); });
}

TEST_P(a_simulated_ring, cuts_sends_short) {
  const socket_pair pair;
  around.weather.short_transfers = 1;
  buffer_queue data;
  data.push(buffer(std::string(2000, 'x')));
  recorder request;
  io->send(request, pair.ours.number(), data);
  turn(0ns);
  EXPECT_GT(request.results.at(0), 0);
  EXPECT_LT(request.results.at(0), 2000);
}

TEST_P(a_simulated_ring, ends_a_receive_that_finds_no_buffer_and_leaves_its_data_in_the_socket) {
  const socket_pair pair;
  pair.say("abc");
  around.weather.buffer_shortages = 1;
  recorder request;
  io->receive(request, pair.ours.number(), plenty);
  turn(0ns);
  EXPECT_FALSE(request.busy());
  EXPECT_TRUE(request.pieces.empty() && request.results.empty());
  around.weather.buffer_shortages = 0;
  wait_until([&] { return keep_receiving(request, pair, 3); });
  cancel_and_settle(request);
}

TEST_P(a_simulated_ring, ends_an_accept_for_want_of_a_descriptor_and_keeps_the_caller_waiting) {
  tcp_listener listener;
  const descriptor client = listener.call();
  recorder accepting;
  around.faults.descriptor_shortages = 1;
  io->accept(accepting, listener.socket.number(), true);
  turn(0ns);
  EXPECT_EQ(std::exchange(accepting.results, {}), std::vector{-EMFILE});
  around.faults.descriptor_shortages = 0;
  io->accept(accepting, listener.socket.number(), false);
  turn(0ns);
  EXPECT_EQ(accepting.results.size(), 1U);
  close_accepted(accepting);
}

TEST_P(a_simulated_ring, sends_no_end_for_a_socket_closed_too_soon_and_fails_the_run) {
  socket_pair pair;
  recorder request;
  io->receive(request, pair.ours.number(), plenty);
  turn(0ns);
  pair.ours.close();
  EXPECT_FALSE(pair.has_ended());
  EXPECT_TRUE(request.busy());
  EXPECT_EQ(around.failure().message(),
            "a socket was closed while the kernel held an operation on it");
  cancel_and_settle(request);
  EXPECT_TRUE(pair.has_ended());
}

INSTANTIATE_TEST_SUITE_P(simulated, a_simulated_ring, testing::Values(simulated),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace pinshard::detail::simulation
