// Accepts on one shard and deals the connections out to all.
//
// With one listening socket the spread is exact, the limit is one number, and the kernel itself
// refuses a second server on the port. SO_REUSEPORT would give none of the three.
#include <pinshard/net/tcp/server.hpp>

#include "sessions.hpp"
#include "transport.hpp"

#include <pinshard/net/limits.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/net/units.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>

#include <atomic>
#include <memory>
#include <vector>

namespace pinshard {
namespace detail {
namespace {

/// A socket on its way to its shard. Mail from one shard to another keeps its order, so it arrives
/// before the call that drains that shard.
class arrival final : public continuation {
 public:
  arrival(sessions& destination, descriptor socket) noexcept
      : destination_(&destination), socket_(std::move(socket)) {}

  void run() noexcept override {
    const std::unique_ptr<arrival> delivered(this);
    destination_->adopt(std::move(socket_));
  }

 private:
  sessions* destination_;
  descriptor socket_;
};

class server {
 public:
  server(acceptor& source, std::size_t limit)
      : source_(&source), admission_(limit), sessions_(shard_count()) {}

  task<> run(const tcp::handler& serve_one) {
    co_await on_every_shard([&] {
      sessions_[this_shard()] =
          std::make_unique<sessions>(serve_one, source_->settings(), admission_);
    }).or_fail();
    log_notice("listening on {} with {} shard{} on {}", source_->local_address(), shard_count(),
               shard_count() == 1 ? "" : "s", shard::current().io().name());
    for (;;) {
      if (admission_.room() == 0) co_await pause().or_fail();
      descriptor socket = co_await source_->next(admission_.room()).or_fail();
      const unsigned chosen = admission_.admit();
      shard::current().post(chosen, *new arrival(*sessions_[chosen], std::move(socket)));
    }
  }

  task<> drain() {
    source_->close();
    const duration timeout = source_->settings().drain_timeout.value_or(0ns);
    const time_point deadline = later_by(now(), timeout);
    std::atomic<std::size_t> cut_off = 0;
    co_await on_every_shard([&]() -> task<> {
      const std::unique_ptr<sessions> mine = std::move(sessions_[this_shard()]);
      if (mine) cut_off += co_await mine->drain(deadline).or_fail();
    }).or_fail();
    if (cut_off != 0) {
      log_warning("cut off {} connection{} that had not finished after {}", cut_off.load(),
                  cut_off == 1 ? "" : "s", format_duration(timeout));
    }
  }

 private:
  task<> pause() {
    shard::current().tally().add(counter::accept_pauses);
    if (!std::exchange(warned_of_limit_, true)) {
      log_warning(
          "at the limit of {} connections, so new ones wait until others leave: for more, "
          "raise --max-connections and ulimit -n",
          admission_.limit());
    }
    return admission_.wait_for_room();
  }

  acceptor* source_;
  admission admission_;
  std::vector<std::unique_ptr<sessions>> sessions_;  // by shard
  bool warned_of_limit_ = false;
};

}  // namespace
}  // namespace detail

namespace tcp {

task<> serve(address local, handler serve_one, options settings) {
  listener source = co_await listen(local, settings).or_fail();
  co_await serve(std::move(source), std::move(serve_one)).or_fail();
}

task<> serve(listener source, handler serve_one) {
  detail::acceptor& acceptor = *source.acceptor();
  const std::size_t limit = acceptor.settings().max_connections.value_or(connection_capacity());
  co_await check_connection_capacity(limit).or_fail();

  detail::server running(acceptor, limit);
  const result<> outcome = co_await running.run(serve_one);
  co_await shielded(running.drain()).or_fail();
  co_await outcome.or_fail();
}

}  // namespace tcp
}  // namespace pinshard
