// An echo server whose requests wait and compute on blocking threads, each with one connection.
#include "peer.hpp"

#include <gnu/libc-version.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <thread>

namespace {

using std::chrono::nanoseconds;

constexpr unsigned max_threads = 100'000;
constexpr unsigned max_rounds = 1'000'000;
constexpr unsigned max_microseconds = 3'600'000'000;

struct workload {
  unsigned rounds;
  std::chrono::microseconds wait;
  std::chrono::microseconds work;
};

nanoseconds own_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + nanoseconds(used.tv_nsec);
}

/// By the thread's own clock, or else the time for which it was preempted would count as work.
void compute(nanoseconds span) {
  const nanoseconds end = own_cpu_time() + span;
  while (own_cpu_time() < end) {
  }
}

/// Whatever one read gives counts as a request, as in pinshard-echo.
void converse(int client, const workload& cost) {
  std::array<char, 1024> request{};
  for (;;) {
    const ssize_t size = recv(client, request.data(), request.size(), 0);
    if (size <= 0) return;
    for (unsigned round = 0; round != cost.rounds; ++round) {
      std::this_thread::sleep_for(cost.wait);
      compute(cost.work);
    }
    if (send(client, request.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL) != size) return;
  }
}

void take_connections(int listener, workload cost) {
  for (;;) {
    const int client = accept(listener, nullptr, nullptr);
    if (client >= 0) {
      converse(client, cost);
      close(client);
    } else if (errno != ECONNABORTED) {
      std::cerr << "accept: " + std::generic_category().message(errno) + "\n";
      std::_Exit(1);
    }
  }
}

void serve(std::span<char*> arguments) {
  const peer::options told = peer::start(
      arguments,
      {.version = std::string("glibc ") + gnu_get_libc_version(), .takes_operands = true});
  if (told.operands.size() != 4) {
    throw std::invalid_argument(
        "usage: [--listen IPV4:PORT] THREADS ROUNDS WAIT_MICROSECONDS WORK_MICROSECONDS");
  }
  const auto time_at = [&](std::size_t position) {
    return std::chrono::microseconds(
        bare::parse_number("a time", told.operands[position], 0, max_microseconds));
  };
  const unsigned threads = bare::parse_number("THREADS", told.operands[0], 1, max_threads);
  const workload cost{.rounds = bare::parse_number("ROUNDS", told.operands[1], 1, max_rounds),
                      .wait = time_at(2),
                      .work = time_at(3)};
  // By default the kernel may add 50 µs to each sleep, which it does not to pinshard's timers.
  bare::check_errno(prctl(PR_SET_TIMERSLACK, 1UL), "prctl");

  const int listener = peer::open_listener(told);
  for (unsigned started = 1; started != threads; ++started) {
    try {
      std::thread(take_connections, listener, cost).detach();
    } catch (const std::system_error& refusal) {
      throw std::system_error(refusal.code(), "cannot start thread " + std::to_string(started + 1));
    }
  }
  peer::announce(listener);
  take_connections(listener, cost);
}

}  // namespace

int main(int argc, char** argv) {
  return bare::run_main(serve, argc, argv);
}
