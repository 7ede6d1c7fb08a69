// Runs a UDP server from its first datagram to the end of its drain.
#include <pinshard/net/udp/server.hpp>

#include "../kernel/listener_registry.hpp"
#include "../log_throttle.hpp"
#include "../server_defaults.hpp"
#include "endpoint.hpp"
#include "opening.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/units.hpp>
#include <pinshard/sched/race.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>

#include <fcntl.h>

#include <cerrno>
#include <vector>

namespace pinshard::udp {
namespace {

/// Counts the server among the process's listeners, for /health and for restarts. The registry
/// then refuses those, since a successor would take some of the clients or move the port.
class enrolment {
 public:
  enrolment(detail::descriptor copy, const address& local) : copy_(std::move(copy)) {
    listeners().add(copy_, local, local);
    listeners().note_accepting(copy_);
  }
  enrolment(enrolment&&) = delete;
  enrolment& operator=(enrolment&&) = delete;
  ~enrolment() { listeners().remove(copy_); }

 private:
  static detail::kernel::listener_registry& listeners() {
    return detail::kernel::listener_registry::of_process();
  }

  detail::descriptor copy_;
};

/// One shard's part of a server.
class branch {
 public:
  branch(socket mine, handler serve_one)
      : socket_(std::move(mine)),
        serve_one_(std::move(serve_one)),
        settings_(endpoint_of(socket_).settings()) {}

  /// The handlers are shielded, so that cancellation only tells them when their drain begins.
  task<> run() {
    co_await with_group([this](task_group& both) {
      both.spawn([this]() -> task<> {
        const result<> cancelled = co_await sleep_for(forever);
        stopping_.set();
        co_await result<>(cancelled).or_fail();
      });
      both.spawn([this] {
        return shielded(
            with_group([this](task_group& handlers) { return serve_and_drain(handlers); }));
      });
    }).or_fail();
  }

  socket& own_socket() noexcept { return socket_; }

 private:
  task<> serve_and_drain(task_group& handlers) {
    const error failure = (co_await race(receive_into(handlers), stopping_.wait())).error();
    co_await check_cancelled().or_fail();
    const duration timeout =
        settings_.drain_timeout.value_or(detail::local_server_defaults().drain_timeout);
    (void)co_await within(timeout, drain());
    if (running_ != 0 && detail::local_server_defaults().logs_its_life) {
      log_warning("cut off {} datagram handler{} that had not finished after {}", running_,
                  running_ == 1 ? "" : "s", format_duration(timeout));
    }
    if (failure) co_await fail(failure);
    handlers.cancel();
  }

  task<> receive_into(task_group& handlers) {
    for (;;) {
      while (running_ >= settings_.max_handlers) co_await next_end().or_fail();
      datagram arrived = co_await socket_.receive().or_fail();
      ++running_;
      handlers.spawn([this](datagram given) { return handle(std::move(given)); },
                     std::move(arrived));
    }
  }

  task<> drain() {
    while (running_ != 0) co_await next_end().or_fail();
    co_await socket_.flush().or_fail();
  }

  task<> next_end() {
    one_ended_.reset();
    co_await one_ended_.wait().or_fail();
  }

  task<> handle(datagram given) {
    // In a task of its own, where an exception from a handler that is no coroutine is caught too.
    const result<> outcome =
        co_await detail::call_as_task([&] { return serve_one_(socket_, std::move(given)); });
    --running_;
    one_ended_.set();
    if (!outcome && outcome.error() != errc::cancelled) report(outcome.error());
  }

  /// A datagram costs its sender next to nothing, so they must not be able to fill the log.
  void report(const error& failure) {
    if (warnings_.allows(now())) {
      log_warning("a datagram's handler failed: {}", failure);
    } else {
      log_debug("a datagram's handler failed: {}", failure);
    }
  }

  socket socket_;
  handler serve_one_;
  options settings_;
  std::size_t running_ = 0;
  event one_ended_;
  event stopping_;
  detail::log_throttle warnings_{1s};
};

task<> serve_on_this_shard(socket mine, handler serve_one) {
  branch here(std::move(mine), std::move(serve_one));
  result<> outcome = co_await here.run();
  endpoint_of(here.own_socket()).begin_close();
  co_await shielded(endpoint_of(here.own_socket()).until_closed()).or_fail();
  co_await std::move(outcome).or_fail();
}

}  // namespace

task<> serve(address local, handler serve_one, options settings) {
  socket first = co_await bind(local, settings).or_fail();
  co_await serve(std::move(first), std::move(serve_one)).or_fail();
}

task<> serve(socket first, handler serve_one) {
  if (endpoint_of(first).connected()) {
    co_await fail(error(errc::invalid_argument, "udp::serve needs a socket from udp::bind"));
  }
  const address local = first.local_address();
  const options settings = endpoint_of(first).settings();
  const unsigned home = this_shard();
  // All are bound before any is read, since each new one changes which peers the others get.
  co_await detail::share_port(endpoint_of(first).socket()).or_fail();
  std::vector<detail::descriptor> others(shard_count());
  for (unsigned shard = 0; shard != shard_count(); ++shard) {
    if (shard == home) continue;
    others[shard] = co_await detail::open_bound_udp(local, settings, true).or_fail();
  }

  // A copy, since the registry knows it by a number that must not be used again meanwhile.
  detail::descriptor copy(fcntl(endpoint_of(first).socket().number(), F_DUPFD_CLOEXEC, 0));
  if (!copy) co_await fail(error::from_errno(errno, "copying a UDP socket"));
  const enrolment enrolled(std::move(copy), local);

  const detail::server_defaults& defaults = detail::local_server_defaults();
  // First, so that /health agrees with the line.
  defaults.on_accepting();
  if (defaults.logs_its_life) {
    log_notice("listening on {} with {} shard{} on {}, for UDP", local, shard_count(),
               shard_count() == 1 ? "" : "s", detail::shard::current().io().name());
  }
  co_await on_every_shard([&] {
    if (this_shard() == home) return serve_on_this_shard(std::move(first), serve_one);
    return serve_on_this_shard(socket(std::make_shared<detail::udp_endpoint>(
                                   std::move(others[this_shard()]), local, std::nullopt, settings)),
                               serve_one);
  }).or_fail();
}

}  // namespace pinshard::udp
