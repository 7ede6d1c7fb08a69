// Runtimes, and work that passes between threads: calls, services, jobs and channels.
#include "check.hpp"

#include <pinshard/net/address.hpp>
#include <pinshard/reactor/counters.hpp>
#include <pinshard/reactor/driver_options.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/job.hpp>
#include <pinshard/sched/load_limits.hpp>
#include <pinshard/sched/parallel.hpp>
#include <pinshard/sched/runtime.hpp>
#include <pinshard/sched/runtime_handle.hpp>
#include <pinshard/sched/sendable.hpp>
#include <pinshard/sched/sharded.hpp>
#include <pinshard/sched/shards.hpp>
#include <pinshard/sched/shared_channel.hpp>
#include <pinshard/sched/time.hpp>

#include <sched.h>

#include <atomic>
#include <chrono>
#include <concepts>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

namespace program {
struct order {
  std::vector<int> prices;
};
}  // namespace program

template <>
inline constexpr bool pinshard::enable_sendable<program::order> = true;

namespace program {

using namespace pinshard;

static_assert(enable_sendable<int> && sendable<std::variant<std::set<int>, std::deque<int>>>);
static_assert(sendable<std::tuple<order, buffer, error, address, duration, runtime_handle>>);
static_assert(sendable<std::map<std::string, std::vector<std::optional<result<int>>>>>);
static_assert(sendable<std::unique_ptr<order>> && sendable<std::shared_ptr<const order>>);
static_assert(!sendable<order*> && !sendable<order&> && !sendable<std::string_view>);

job<int> with_tax(int price) {
  co_await checkpoint();
  if (price < 0) co_return errc::invalid_argument;
  co_return price * 2;
}

job<int> total_of(order placed) {
  int total = 0;
  for (const int price : placed.prices) total += co_await with_tax(price).or_fail();
  EXPECT(!co_await with_tax(-1));
  co_return total;
}

void every_option_of_a_runtime() {
  const auto cpu = static_cast<unsigned>(::sched_getcpu());
  const load_limits limits{.shed_delay = 50ms,
                           .shed_after = 2s,
                           .queue_memory = load_limits::min_queue_memory,
                           .max_turn = 1ms};
  const uring_features features{.registered_ring = false,
                                .receive_cap = false,
                                .direct_descriptors = false,
                                .no_iowait = false};
  const driver_options driver{.backend = backend::automatic,
                              .ring_entries = driver_options::min_ring_entries,
                              .receive_buffers = 16,
                              .features = features};
  const runtime_options options{.shards = 2,
                                .cpus = {cpu},
                                .spin = 0s,
                                .steal = false,
                                .slice = runtime_options::min_slice,
                                .blocking_threads = 1,
                                .pool_size = 1U << 20U,
                                .seed = 7,
                                .limits = limits,
                                .driver = driver};
  runtime shards = runtime::start(options).value();
  EXPECT(shards.shard_count() == 2 && shards.cpu_of(1) == cpu);
  EXPECT(!shards.warnings().empty());  // since they share a CPU

  const auto draw = [] { return random_bits(); };
  EXPECT(shards.run(draw).value() == runtime::start(options).value().run(draw).value());
}

void limits_of_a_runtime() {
  EXPECT(!runtime::start({.shards = runtime_options::max_shards + 1}));
  EXPECT(!runtime::start({.slice = runtime_options::max_slice + 1s}));
  EXPECT(!runtime::start({.blocking_threads = runtime_options::max_blocking_threads + 1}));
  EXPECT(!runtime::start({.driver = {.ring_entries = driver_options::max_ring_entries + 1}}));
  EXPECT(!runtime::start({.driver = {.receive_buffers = driver_options::max_receive_buffers + 1}}));

  EXPECT(runtime::start({.driver = {.backend = backend::epoll}}));
  const result<runtime> ring = runtime::start({.driver = {.backend = backend::uring}});
  EXPECT(ring || !ring.error().message().empty());
}

void plain_threads_reach_the_shards() {
  runtime shards = runtime::start({.shards = 2}).value();
  const runtime_handle handle = shards.handle();
  EXPECT(handle.run([] { return shard_count(); }).value() == 2);
  EXPECT(handle.run_on(1, [] { return this_shard(); }).value() == 1);
  EXPECT(handle.offload(with_tax, 4).value() == 8);
  const shard_counters& counters = shards.counters_of(0);
  EXPECT(counters[shard_counter::accepts] == 0);

  const std::stop_source stop;
  const auto wait_to_be_stopped = [&]() -> task<> {
    stop.request_stop();
    co_await sleep_for(forever).or_fail();
  };
  EXPECT(shards.run(wait_to_be_stopped, stop.get_token()).error() == errc::cancelled);

  shards.stop(1s);
  EXPECT(handle.run([] {}).error() == errc::shutting_down);
}

task<> calls() {
  EXPECT(co_await call_on(1, [](unsigned more) { return this_shard() + more; }, 5U).or_fail() == 6);
  std::vector<int> visits(shard_count());
  co_await on_every_shard([&] { ++visits[this_shard()]; }).or_fail();
  EXPECT(visits == std::vector{1, 1});

  const runtime_handle own = this_runtime();
  EXPECT(own.run([] {}).error() == std::errc::resource_deadlock_would_occur);
  const auto from_outside = [own](unsigned shard) {
    return own.run_on(shard, [] { return this_shard(); });
  };
  EXPECT(co_await run_blocking(from_outside, 1U).or_fail() == 1);

  const queue_depths depths = queue_depths_of(0);
  EXPECT(depths.jobs == 0 && depths.global_jobs == 0 && depths.blocking_calls == 0);
  EXPECT(counters_of(0)[shard_counter::blocking_calls] > 0);
}

std::atomic<int> open_tills = 0;

struct till {
  explicit till(int opening) : cash(opening) {}
  void start() { ++open_tills; }
  task<> stop() {
    --open_tills;
    co_return;
  }
  int take(int amount) { return cash += amount; }

  int cash;
};

task<> use_tills(sharded<till> tills) {
  EXPECT(open_tills == 2);
  EXPECT(tills.local().take(1) == 11);
  EXPECT(co_await tills.call(1, &till::take, 5).or_fail() == 15);
  EXPECT(co_await tills.call_all(&till::cash).or_fail() == std::vector{11, 15});
  const auto count = [](till& each) { return each.cash; };
  EXPECT(co_await tills.map_reduce(count, 0, std::plus()).or_fail() == 26);
}

task<> services() {
  co_await with_sharded<till>(use_tills, 10).or_fail();
  EXPECT(open_tills == 0);
}

task<> jobs() {
  static_assert(std::same_as<job<int>::value_type, int>);
  const order placed{{1, 2, 3}};
  EXPECT(co_await offload(total_of, placed).or_fail() == 12);
  EXPECT((co_await offload(with_tax, -1)).error() == errc::invalid_argument);
  EXPECT(co_await offload([](int side) { return side * side; }, 3).or_fail() == 9);
  EXPECT(this_shard() == 0);

  EXPECT(co_await parallel_for(placed.prices, with_tax).or_fail() == std::vector{2, 4, 6});
  const auto times = [](int index, const int& factor) { return index * factor; };
  EXPECT(co_await parallel_for(std::views::iota(0, 2), times, 5).or_fail() == std::vector{0, 5});
}

job<> send_numbers(shared_channel<int> numbers) {
  co_await numbers.send(3).or_fail();
  co_await numbers.send_many({4, 5}).or_fail();
  numbers.close();
}

task<> shared_channels() {
  const shared_channel<int> numbers(8);
  const int second = 2;
  EXPECT(numbers.try_send(1) && numbers.try_send(second));
  co_await offload(send_numbers, numbers).or_fail();
  EXPECT(numbers.size() == 5 && numbers.capacity() == 8);
  EXPECT(numbers.try_receive().value() == 1);
  EXPECT(co_await numbers.receive().or_fail() == 2);
  EXPECT(co_await numbers.receive_many(8).or_fail() == std::vector{3, 4, 5});
  EXPECT((co_await numbers.receive()).error() == errc::closed);
}

#define COUNTER(name) std::pair(shard_counter::name, #name)

void counters_keep_their_names() {
  // clang-format off
  const std::vector<std::pair<shard_counter, const char*>> counters{
      COUNTER(turns), COUNTER(resumptions), COUNTER(preemptions), COUNTER(timers_fired),
      COUNTER(messages_received), COUNTER(sleeps), COUNTER(spins), COUNTER(spins_rewarded),
      COUNTER(jobs_started), COUNTER(job_runs), COUNTER(job_overflows), COUNTER(steal_attempts),
      COUNTER(steals), COUNTER(jobs_stolen), COUNTER(parks), COUNTER(lookouts), COUNTER(wake_ups),
      COUNTER(blocking_calls), COUNTER(kernel_entries), COUNTER(pool_misses),
      COUNTER(pool_returns), COUNTER(receives), COUNTER(bytes_received),
      COUNTER(receive_buffers_added), COUNTER(receive_shortages), COUNTER(sends),
      COUNTER(bytes_sent), COUNTER(accepts), COUNTER(accept_pauses), COUNTER(connections_opened),
      COUNTER(connections_closed), COUNTER(moves_out), COUNTER(moves_in), COUNTER(read_pauses),
      COUNTER(write_waits), COUNTER(idle_timeouts), COUNTER(requests), COUNTER(requests_shed),
      COUNTER(memory_squeezes), COUNTER(tls_handshakes), COUNTER(tls_resumptions),
      COUNTER(tls_failures), COUNTER(name_lookups), COUNTER(name_failures),
      COUNTER(datagrams_received), COUNTER(datagrams_sent), COUNTER(datagram_drops),
      COUNTER(websockets_opened), COUNTER(websocket_refusals), COUNTER(file_operations),
      COUNTER(client_requests), COUNTER(client_retries), COUNTER(client_waits),
      COUNTER(packets_received), COUNTER(packets_sent), COUNTER(packets_lent),
      COUNTER(packets_forwarded), COUNTER(forwarding_drops), COUNTER(packet_shortages),
      COUNTER(malformed_packets), COUNTER(bad_checksums), COUNTER(ipv6_packets),
      COUNTER(ip_fragments), COUNTER(unwanted_packets), COUNTER(arp_failures),
      COUNTER(retransmissions), COUNTER(fast_recoveries), COUNTER(recovery_timeouts),
      COUNTER(out_of_order_kept), COUNTER(out_of_order_drops), COUNTER(syn_cookies_sent),
      COUNTER(syn_cookies_taken), COUNTER(backlog_drops), COUNTER(resets_sent),
      COUNTER(challenge_acks), COUNTER(time_wait_skips), COUNTER(path_mtu_cuts)};
  // clang-format on
  for (const auto& [counter, name] : counters) {
    EXPECT(name_of(counter) == name && !meaning_of(counter).empty());
  }
}

void main() {
  every_option_of_a_runtime();
  limits_of_a_runtime();
  plain_threads_reach_the_shards();
  RUN(calls);
  RUN(services);
  RUN(jobs);
  RUN(shared_channels);
  counters_keep_their_names();
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
