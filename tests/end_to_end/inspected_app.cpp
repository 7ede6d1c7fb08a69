// A server that misbehaves on command, so that tests have something to find inside it.
#include <pinshard/net/app.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/event.hpp>
#include <pinshard/sched/job.hpp>
#include <pinshard/sched/metrics.hpp>

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>

using namespace pinshard;

// Not anonymous, so that the names in a stack show their namespace.
namespace suspect {

struct latch {
  std::atomic<bool> open = false;
  int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  std::atomic<int> jobs_done = 0;
};

latch& the_latch() {
  static latch only;
  return only;
}

[[gnu::noinline]] std::string spin_until_released() {
  while (!the_latch().open) {
  }
  the_latch().open = false;
  return "released";
}

/// No signal may cut this short.
[[gnu::noinline]] std::string block_until_released() {
  pollfd wanted{.fd = the_latch().descriptor, .events = POLLIN, .revents = 0};
  if (poll(&wanted, 1, -1) != 1) return errno == EINTR ? "interrupted" : "failed";
  return spin_until_released();
}

void release() {
  the_latch().open = true;
  eventfd_write(the_latch().descriptor, 1);
}

job<> count_a_job() {
  ++the_latch().jobs_done;
  co_return;
}

/// Holds its shard while its jobs are still in that shard's queue.
task<> spin_until_jobs_are_done(int jobs) {
  the_latch().jobs_done = 0;
  return with_group([jobs](task_group& all) {
    for (int each = 0; each != jobs; ++each) {
      all.spawn([]() -> task<> { co_await offload(count_a_job).or_fail(); });
    }
    all.spawn([jobs] {
      while (the_latch().jobs_done != jobs) {
      }
    });
  });
}

task<> wait_for_nothing() {
  event never;
  co_await never.wait().or_fail();
}

task<> forgotten() {
  co_await within(forever, wait_for_nothing()).or_fail();  // forgotten here
}

job<> drowsy_job() {
  co_await sleep_for(forever).or_fail();
}

task<> drowsy_call() {
  co_await sleep_for(forever).or_fail();
}

task<> await_a_job_and_a_call() {
  return with_group([](task_group& both) {
    both.spawn([]() -> task<> { co_await offload(drowsy_job).or_fail(); });
    both.spawn([]() -> task<> { co_await call_on(1 - this_shard(), drowsy_call).or_fail(); });
  });
}

void measure(const std::string& amount) {
  static const metrics::histogram sizes("order_size_bytes", "Sizes.", {10, 100});
  static const metrics::gauge last("last_order_bytes", "A \\ and a\nsecond line.");
  sizes.observe(std::stod(amount));
  last.set(std::stod(amount));
}

task<std::string> obey(app& running, std::string command, std::string argument) {
  if (command == "shard") co_return std::to_string(this_shard());
  if (command == "spin") co_return spin_until_released();
  if (command == "block") co_return block_until_released();
  if (command == "release") release();
  if (command == "hang") co_await run_blocking(block_until_released).or_fail();
  if (command == "hog") co_await spin_until_jobs_are_done(std::stoi(argument)).or_fail();
  if (command == "elsewhere") co_await await_a_job_and_a_call().or_fail();
  if (command == "measure") measure(argument);
  if (command == "count") {
    metrics::counter("orders_total", "Orders.", {{"item", argument + "\n"}}).add();
  }
  if (command == "leak") {
    for (int left = std::stoi(argument); left != 0; --left) running.spawn(forgotten);  // leaked
  }
  co_return command;
}

task<> converse(app& running, tcp::connection& peer) {
  tcp::reader lines(peer);
  for (;;) {
    buffer line = co_await lines.read_until("\n").or_fail();
    if (line.empty()) co_return;
    line.remove_suffix(1);
    const std::string_view command = line.text().substr(0, line.text().find(' '));
    const std::string_view argument = line.text().substr(std::min(command.size() + 1, line.size()));
    const std::string reply =
        co_await obey(running, std::string(command), std::string(argument)).or_fail() + "\n";
    co_await peer.write(reply).or_fail();
  }
}

}  // namespace suspect

int main(int argc, char** argv) {
  app_options options;
  options.flags.add({.name = "--take-sigurg",
                     .value_name = "",
                     .help = "have a handler of its own for SIGURG, which aborts",
                     .store = [](std::string_view /*value*/) -> result<> {
                       std::signal(SIGURG, [](int) { std::abort(); });
                       return {};
                     }});
  return run_app(argc, argv, options, [](app& running) {
    return tcp::serve(running.listen_address(),
                      [&](tcp::connection& peer) { return suspect::converse(running, peer); });
  });
}
