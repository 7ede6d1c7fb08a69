// The phases of a run, on one shard and over all of them.
#include "run.hpp"

#include "conversation.hpp"
#include "dialer.hpp"
#include "echo_protocol.hpp"
#include "http/protocol.hpp"

#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>

#include <algorithm>
#include <deque>
#include <memory>

namespace load {
namespace {

using namespace pinshard;

// Over all shards. More handshakes at once would overflow a small backlog, and a lost SYN costs a
// second.
constexpr unsigned dials_at_once = 64;

/// Starting every connection's tasks takes a microsecond or two each, which must not be charged to
/// the first requests as latency.
duration time_to_get_ready(const plan& wanted) {
  return 2ms + (10us * static_cast<std::int64_t>(wanted.connections / shard_count()));
}

protocol_maker protocol_for(const plan& wanted) {
  if (wanted.target.is_http()) return speak_http(request_mix(wanted.http_requests()));
  return speak_echo(wanted.payload_size().value_or(0));
}

/// One shard's share of the connections.
class shard_load {
 public:
  shard_load(const plan& wanted, const protocol_maker& speak, const tls::client_context& trust,
             progress& live)
      : context_{.wanted = &wanted, .dial = dialer(wanted, trust)}, speak_(&speak), live_(&live) {}

  task<> connect() {
    const time_point began = now();
    co_await with_group([this](task_group& dials) {
      for (unsigned i = 0; i < std::max(dials_at_once / shard_count(), 1U); ++i) {
        dials.spawn([this] { return keep_dialing(); });
      }
    }).or_fail();
    context_.found.connecting = now() - began;
  }

  task<> talk(time_point start) {
    context_.start = start;
    result<> talked = co_await with_group([this](task_group& all) -> task<> {
      all.spawn([this] { return publish_progress(); });
      co_await on_each(&conversation::run).or_fail();
      // An open loop may have its last reply early, and its rate is still over the whole time.
      if (context_.found.failed_connections == 0 && !conversations_.empty()) {
        co_await sleep_until(context_.end()).or_fail();
      }
      all.cancel();
    });
    context_.found.elapsed = std::max(now() - context_.warm(), 0ns);
    co_await std::move(talked).or_fail();
  }

  task<> hang_up() { return on_each(&conversation::hang_up); }

  [[nodiscard]] outcome take_outcome() { return std::move(context_.found); }

 private:
  task<> keep_dialing() {
    while (next_number_ < context_.wanted->connections) {
      const std::size_t number = std::exchange(next_number_, next_number_ + shard_count());
      auto peer = co_await context_.dial.open(number);
      if (!peer) {
        if (peer.error() != errc::cancelled) context_.found.fail(peer.error());
        co_await fail(peer.error());
      }
      conversations_.emplace_back(context_, number, *std::move(peer), (*speak_)(number));
      ++context_.found.connections;
      ++live_->connections;
    }
  }

  task<> on_each(task<> (conversation::*step)()) {
    return with_group([this, step](task_group& all) {
      for (conversation& each : conversations_) all.spawn([&each, step] { return (each.*step)(); });
    });
  }

  task<> publish_progress() {
    co_await sleep_until(context_.start).or_fail();
    live_->sending = true;
    for (std::uint64_t published = 0;;) {
      co_await sleep_for(100ms).or_fail();
      const std::uint64_t checked = context_.found.warm_up_requests + context_.found.requests;
      live_->requests += checked - std::exchange(published, checked);
    }
  }

  run_context context_;
  const protocol_maker* speak_;
  progress* live_;
  std::size_t next_number_ = this_shard();
  std::deque<conversation> conversations_;
};

}  // namespace

task<> run(const plan& wanted, progress& live, outcome& found) {
  const protocol_maker speak = protocol_for(wanted);
  const tls::client_context trust = co_await load_trust(wanted).or_fail();
  std::vector<std::unique_ptr<shard_load>> loads(shard_count());
  const auto mine = [&]() -> auto& { return loads[this_shard()]; };

  result<> ran = co_await [&]() -> task<> {
    co_await on_every_shard([&] {
      mine() = std::make_unique<shard_load>(wanted, speak, trust, live);
      return mine()->connect();
    }).or_fail();
    const time_point start = now() + time_to_get_ready(wanted);
    co_await on_every_shard([&] { return mine()->talk(start); }).or_fail();
    co_await on_every_shard([&] { return mine()->hang_up(); }).or_fail();
  }();

  // Connections must be destroyed on their own shard, however the run ended.
  for (unsigned shard = 0; shard < shard_count(); ++shard) {
    found.merge(co_await shielded(call_on(shard, [&] {
                  const std::unique_ptr<shard_load> finished = std::move(mine());
                  return finished ? finished->take_outcome() : outcome();
                })).or_fail());
  }
  if (found.failed_connections == 0) co_await std::move(ran).or_fail();
}

}  // namespace load
