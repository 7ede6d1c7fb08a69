// Runs the routes on a second runtime, of one shard that is not pinned.
#include "port.hpp"

#include "../affinity.hpp"
#include "../kernel/listener_registry.hpp"
#include "../server_defaults.hpp"
#include "visits.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/tcp/server.hpp>
#include <pinshard/sched/detail/signal_mask.hpp>
#include <pinshard/sched/time.hpp>

#include <pthread.h>
#include <unistd.h>

#include <future>

namespace pinshard::detail::admin {
namespace {

const tcp::options modest{.idle_timeout = visits::usual_patience,
                          .backlog = 128,
                          .max_connections = 16,
                          .drain_timeout = 1s,
                          .stack = tcp::stack::kernel};

/// On epoll, which needs no locked memory and is never forbidden.
const runtime_options aside{.shards = 1,
                            .spin = 0ns,
                            .steal = false,
                            .pool_size = 0,
                            .driver = {.backend = backend::epoll}};

void step_aside() {
  pthread_setname_np(pthread_self(), "admin");
  unpin_this_thread();
  local_server_defaults().logs_its_life = false;
}

task<> serve(address local, subject& shown, std::promise<result<address>>& opened) {
  step_aside();
  result<tcp::listener> source = tcp::listen(local, modest);
  if (!source) co_return opened.set_value(source.error());
  kernel::listener_registry::of_process().set_aside(source->local_address());
  visits clients(shown);
  opened.set_value(source->local_address());
  // The socket is shared with the process that still serves, and that is the one to hear from.
  const program_facts& program = shown.program();
  while (program.is_successor && program.present_phase() != phase::serving) {
    co_await sleep_for(5ms).or_fail();
  }
  const auto serve_one = [&](tcp::connection& peer) { return clients.serve(peer); };
  co_await tcp::serve(*std::move(source), serve_one).or_fail();
}

}  // namespace

result<std::unique_ptr<port>> port::open(const address& local, subject shown) {
  result<runtime> own = runtime::start(aside);
  if (!own) return own.error().during("--admin");
  auto made = std::make_unique<port>(std::move(shown), *std::move(own));

  std::promise<result<address>> opened;
  std::future<result<address>> bound = opened.get_future();
  {
    const signals_blocked inherited;
    made->serving_ = std::jthread([self = made.get(), local, opened = std::move(opened)](
                                      const std::stop_token& stop) mutable {
      const error failure =
          self->own_.run([&] { return serve(local, self->subject_, opened); }, stop).error();
      if (failure && failure != errc::cancelled) {
        log_error("the admin port has failed: {}", failure);
      }
    });
  }
  const result<address> listening = bound.get();
  if (!listening) return listening.error().during("--admin");
  log_notice("admin port at {}", *listening);
  return made;
}

}  // namespace pinshard::detail::admin
