// Times a value's round trip between two CPUs: the floor under any call from one core to another.
//
// Each direction has its own cache line, as with a pair of queues, and both threads spin.

#include <atomic>
#include <chrono>
#include <iomanip>
#include <thread>

#include "bare.hpp"

namespace {

constexpr unsigned max_trips = 1'000'000'000;
constexpr unsigned warm_up_trips = 10'000;

/// Two lines wide, because some processors fetch lines in pairs.
class alignas(128) mailbox {
 public:
  void post(unsigned value) { value_.store(value, std::memory_order_release); }

  void await(unsigned value) const {
    while (value_.load(std::memory_order_acquire) != value) {
    }
  }

 private:
  std::atomic<unsigned> value_ = 0;
};

double nanoseconds_per_trip(unsigned near_cpu, unsigned far_cpu, unsigned count) {
  const unsigned last_trip = warm_up_trips + count;
  mailbox there;
  mailbox back;

  // Both are tried before there is a thread to stop. The new thread inherits the second.
  bare::pin_to_cpu(near_cpu);
  bare::pin_to_cpu(far_cpu);
  const std::jthread far_side([&there, &back, last_trip] {
    for (unsigned trip = 1; trip <= last_trip; ++trip) {
      there.await(trip);
      back.post(trip);
    }
  });
  bare::pin_to_cpu(near_cpu);

  const auto bounce = [&](unsigned first, unsigned last) {
    for (unsigned trip = first; trip <= last; ++trip) {
      there.post(trip);
      back.await(trip);
    }
  };
  bounce(1, warm_up_trips);
  const auto start = std::chrono::steady_clock::now();
  bounce(warm_up_trips + 1, last_trip);
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
  return spent.count() / count;
}

void measure(std::span<char*> arguments) {
  if (arguments.size() != 3) throw std::invalid_argument("usage: CPU_A CPU_B COUNT");
  const unsigned near_cpu = bare::parse_number("CPU_A", arguments[0], 0, CPU_SETSIZE - 1);
  const unsigned far_cpu = bare::parse_number("CPU_B", arguments[1], 0, CPU_SETSIZE - 1);
  const unsigned count = bare::parse_number("COUNT", arguments[2], 1, max_trips);
  // On one CPU, every trip would wait for two time slices.
  if (near_cpu == far_cpu) throw std::invalid_argument("CPU_A and CPU_B must differ");
  const double trip_ns = nanoseconds_per_trip(near_cpu, far_cpu, count);
  std::cout << std::fixed << std::setprecision(2) << trip_ns << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return bare::run_main(measure, argc, argv);
}
