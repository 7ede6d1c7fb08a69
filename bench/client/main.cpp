// A client with no framework, for echo, HTTP or Redis, that runs a timed burst on demand.
//
// It makes one exchange on every connection and prints `ready`. Then each line of standard input
// runs one burst: `MILLISECONDS` a closed loop, and `MILLISECONDS RATE` an open one. The answer is
// `REQUESTS ELAPSED CPU P50 P98 P99 P99.9`, all but the first in nanoseconds.

#include "churn.hpp"
#include "dial.hpp"
#include "kept_connections.hpp"

#include <arpa/inet.h>

#include <ctime>
#include <optional>

namespace burst {
namespace {

constexpr unsigned max_connections = 25'000;  // One source address has about 28,000 ports.
constexpr unsigned max_message_bytes = 16U << 20U;
constexpr unsigned max_pipeline = 1024;
constexpr unsigned max_burst_ms = 10'000;
constexpr unsigned max_rate = 10'000'000;

constexpr const char* usage =
    "usage: --to IPV4 --port N [--connections N] [--size BYTES | --http-pipeline N | "
    "--redis-gets N | --redis-sets N] [--churn | --tls] [--spin]";

struct options {
  sockaddr_in server{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {}, .sin_zero = {}};
  unsigned connections = 100;
  unsigned message_bytes = 64;
  unsigned http_pipeline = 0;  // 0 for echo
  unsigned redis_pipeline = 0;
  bool redis_sets = false;
  bool churn = false;
  bool tls = false;
  bool spin = false;  // Keeps an open loop's timing exact, and takes a whole core.
};

void apply(options& settings, std::string_view flag, const char* value) {
  if (flag == "--to") {
    if (inet_pton(AF_INET, value, &settings.server.sin_addr) != 1) {
      throw std::invalid_argument("--to must be an IPv4 address");
    }
  } else if (flag == "--port") {
    settings.server.sin_port =
        htons(static_cast<std::uint16_t>(bare::parse_number(flag, value, 1, UINT16_MAX)));
  } else if (flag == "--connections") {
    settings.connections = bare::parse_number(flag, value, 1, max_connections);
  } else if (flag == "--size") {
    settings.message_bytes = bare::parse_number(flag, value, 1, max_message_bytes);
  } else if (flag == "--http-pipeline") {
    settings.http_pipeline = bare::parse_number(flag, value, 1, max_pipeline);
  } else if (flag == "--redis-gets" || flag == "--redis-sets") {
    settings.redis_pipeline = bare::parse_number(flag, value, 1, max_pipeline);
    settings.redis_sets = flag == "--redis-sets";
  } else {
    throw std::invalid_argument(usage);
  }
}

options parse(std::span<char*> arguments) {
  options settings;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view flag = arguments[i];
    if (flag == "--churn") {
      settings.churn = true;
    } else if (flag == "--tls") {
      settings.tls = true;
    } else if (flag == "--spin") {
      settings.spin = true;
    } else {
      apply(settings, flag, ++i < arguments.size() ? arguments[i] : "");
    }
  }
  if (settings.server.sin_port == 0 || settings.server.sin_addr.s_addr == 0 ||
      (settings.churn && settings.tls)) {
    throw std::invalid_argument(usage);
  }
  if (settings.churn && settings.connections > max_churning) {
    throw std::invalid_argument("at most " + std::to_string(max_churning) +
                                " connections can be opened at once");
  }
  return settings;
}

script script_for(const options& settings) {
  if (settings.redis_pipeline != 0) {
    return script::redis(settings.redis_sets, settings.redis_pipeline);
  }
  if (settings.http_pipeline == 0) return script::echo(settings.message_bytes);
  return script::plaintext(sample_plaintext_reply(settings.server, settings.tls),
                           settings.http_pipeline);
}

nanoseconds cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return std::chrono::seconds{used.tv_sec} + nanoseconds{used.tv_nsec};
}

nanoseconds quantile(std::vector<nanoseconds>& samples, std::size_t per_mille) {
  const auto rank = static_cast<std::ptrdiff_t>(samples.size() * per_mille / 1000);
  std::ranges::nth_element(samples, samples.begin() + rank);
  return *(samples.begin() + rank);
}

class client {
 public:
  explicit client(const options& settings)
      : settings_(settings), traffic_(script_for(settings), settings.connections) {
    if (!settings.churn)
      kept_.emplace(traffic_, settings.server, settings.connections, settings.tls);
  }

  /// A rate of 0 is a closed loop.
  void burst(nanoseconds length, unsigned rate) {
    traffic_.begin_burst();
    if (!kept_) {
      churn(traffic_, settings_.server, settings_.connections, length);
    } else if (rate == 0) {
      kept_->closed_loop(length);
    } else {
      kept_->open_loop(length, rate, settings_.spin);
    }
  }

  void answer(std::string_view line) {
    const std::size_t space = line.find(' ');
    const std::chrono::milliseconds length{
        bare::parse_number("a burst's milliseconds", line.substr(0, space), 0, max_burst_ms)};
    const unsigned rate = space == std::string_view::npos
                              ? 0
                              : bare::parse_number("a rate", line.substr(space + 1), 1, max_rate);
    const nanoseconds cpu_before = cpu_time();
    const auto start = steady_clock::now();
    burst(length, rate);
    const nanoseconds elapsed = steady_clock::now() - start;
    const nanoseconds cpu = cpu_time() - cpu_before;

    tally& found = traffic_.so_far();
    std::cout << found.requests << ' ' << elapsed.count() << ' ' << cpu.count();
    for (const std::size_t per_mille : {500U, 980U, 990U, 999U}) {
      std::cout << ' ' << quantile(found.latencies, per_mille).count();
    }
    std::cout << '\n' << std::flush;
  }

 private:
  options settings_;
  exchanges traffic_;
  std::optional<kept_connections> kept_;
};

void serve_bursts(std::span<char*> arguments) {
  bare::raise_open_file_limit();
  client load(parse(arguments));
  load.burst(nanoseconds::zero(), 0);
  std::cout << "ready\n" << std::flush;
  for (std::string line; std::getline(std::cin, line);) load.answer(line);
}

}  // namespace
}  // namespace burst

int main(int argc, char** argv) {
  return bare::run_main(burst::serve_bursts, argc, argv);
}
