// Draws the scenarios' settings.
#include "choices.hpp"

#include <algorithm>
#include <bit>

namespace pinshard::scenarios {

std::size_t any_size(std::size_t most) {
  const std::size_t scale = std::size_t{1}
                            << sim::pick(0, static_cast<unsigned>(std::bit_width(most)));
  return sim::pick(1, std::min(scale, most));
}

duration any_time(duration most) {
  return std::chrono::microseconds(any_size(static_cast<std::size_t>(most / 1us)));
}

sim::host_options any_host(unsigned max_shards) {
  const unsigned most = std::min(sim::chance(0.8) ? 4U : one_of({16U, 16U, 64U}), max_shards);
  runtime_options chosen{.shards = sim::chance(0.25) ? most : sim::pick(2, most)};
  chosen.spin = one_of<std::optional<duration>>({std::nullopt, std::nullopt, 0ns, 30us});
  chosen.steal = sim::chance(0.9);
  chosen.slice = one_of<duration>({5us, 100us, 1ms});
  chosen.blocking_threads = one_of({1U, 2U, 64U});
  if (sim::chance(0.5)) chosen.pool_size = 0;
  if (sim::chance(0.2)) chosen.limits.queue_memory = load_limits::min_queue_memory;
  return {.runtime = chosen};
}

tcp::options any_limits() {
  const auto limit = []() -> std::optional<std::size_t> {
    return one_of<std::optional<std::size_t>>({std::nullopt, std::nullopt, 1000, 4096, 20'000});
  };
  tcp::options chosen;
  chosen.no_delay = sim::chance(0.8);
  chosen.input_limit = limit();
  chosen.output_limit = limit();
  if (sim::chance(0.3)) chosen.kernel_receive_buffer = one_of({4096U, 16'384U});
  if (sim::chance(0.3)) chosen.kernel_send_buffer = one_of({4096U, 16'384U});
  return chosen;
}

task<> maybe_pause(duration longest) {
  if (sim::chance(0.1)) co_await sleep_for(any_time(longest)).or_fail();
  if (sim::chance(0.1)) co_await yield().or_fail();
}

task<> serve_during(sim::body server, sim::body clients) {
  return with_group(
      [server = std::move(server), clients = std::move(clients)](task_group& both) -> task<> {
        both.spawn(server);
        co_await clients().or_fail();
        both.cancel();
      });
}

std::string pattern(unsigned stream, std::size_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  auto place = static_cast<std::uint32_t>(offset + (std::size_t{stream} << 22U));
  for (char& each : bytes) {
    const std::uint32_t mixed = place++ * 0x9e37'79b1U;
    each = static_cast<char>((mixed >> 24U) ^ (mixed >> 11U));
  }
  return bytes;
}

}  // namespace pinshard::scenarios
