// A server on run_app(), with hooks, flags and metrics of its own. commands.toml runs it.
#include <pinshard/net/app.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/metrics.hpp>

#include <chrono>
#include <cstdlib>
#include <functional>
#include <string>
#include <tuple>
#include <utility>

namespace program {

using namespace pinshard;

static_assert(sendable<std::tuple<metrics::counter, metrics::gauge, metrics::histogram>>);
static_assert(metrics::max_series >= 10'000 && metrics::max_label_size >= 1024);
static_assert(metrics::histogram::max_bounds >= 64);

const metrics::labels on_the_web{{"channel", "web"}};
const metrics::counter orders("orders_total", "Orders taken.", on_the_web);
const metrics::gauge stock("stock", "Items left.");
const metrics::histogram sizes("order_bytes", "The sizes of orders.", {10, 100});
const metrics::histogram waits("order_seconds", "How long orders took.", {0.1, 1}, on_the_web);

task<> echo(tcp::connection& peer) {
  for (;;) {
    buffer order = co_await peer.read().or_fail();
    if (order.empty()) co_return;
    const metrics::request_timer timer;
    orders.add();
    stock.add(-1);
    sizes.observe(static_cast<double>(order.size()));
    waits.observe(5ms);
    co_await peer.write(std::move(order)).or_fail();
  }
}

task<> serve(app& self) {
  return tcp::serve(self.listen_address(), echo);
}

task<> in_the_background(app& self, std::string plan) {
  if (plan == "stop") self.stop();
  if (plan == "fail") co_await fail({errc::failed, "the plan failed"});
}

int main(int argc, char** argv) {
  if (std::getenv("WITHOUT_OPTIONS") != nullptr) return run_app(argc, argv, serve);

  std::string greeting = "hello";
  std::string plan = "serve";
  flag_set flags;
  flags.add("--greeting", greeting, "what to log at the start");
  flags.add("--plan", plan, "serve, stop, fail, or linger at the end");

  const app_task on_start = [&](app& self) -> task<> {
    log_notice("{} from pinshard {}, TLS: {}", greeting, version(), self.serves_tls());
    stock.set(100);
    co_return;
  };
  const app_task on_stop = [&](app&) -> task<> {
    log_notice("goodbye");
    if (plan == "linger") co_await sleep_for(forever).or_fail();
  };
  const app_options options{.name = "shop",
                            .description = "Takes orders.",
                            .version = "2.0",
                            .port = 7777,
                            .server = std::getenv("AS_A_CLIENT") == nullptr,
                            .flags = flags,
                            .on_start = on_start,
                            .on_stop = on_stop};
  return run_app(argc, argv, options, [&](app& self) -> task<> {
    self.spawn(in_the_background, std::ref(self), plan);
    if (options.server) co_await serve(self).or_fail();
  });
}

}  // namespace program

int main(int argc, char** argv) {
  return program::main(argc, argv);
}
