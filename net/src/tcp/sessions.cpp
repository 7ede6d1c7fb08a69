// Runs each connection's handler, moves or closes the connection after it, and drains.
#include "sessions.hpp"

#include "reception.hpp"
#include "securing.hpp"
#include "transport_choice.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/tls.hpp>
#include <pinshard/sched/detail/strand.hpp>
#include <pinshard/sched/scope.hpp>

namespace pinshard::detail {
namespace {

/// A base, so that it fits in the strand's padding. As a member it would cost a connection 16
/// bytes.
class in_steps {
 protected:
  enum class step : std::uint8_t { greeting, handling, halting, away, gone, closing };
  step step_ = step::handling;
};

}  // namespace

/// Runs tasks in turn: any handshake, the handler, and then a move or the close. A coroutine around
/// them would cost every idle connection another frame.
class sessions::session final : public strand,
                                private in_steps,
                                public list_node<session>,
                                public pooled {
 public:
  session(sessions& owner, tcp::connection peer) noexcept : owner_(&owner), peer_(std::move(peer)) {
    set_serves_a_client(true);
    if (owner.secures_ && !pinshard::tls::in_use(peer_)) {
      secure_as_wanted(peer_, owner.server_->settings());
      step_ = pinshard::tls::in_use(peer_) ? step::greeting : step::closing;
    }
    if (owner.rebalances_) stream_of(peer_).allow_moves();
  }

  void drain() noexcept {
    if (peer_) stream_of(peer_).drain();
  }

  void end_drain(time_point began) noexcept {
    // One that is idle has only had less than its second of silence.
    const bool idle = peer_ && stream_of(peer_).idle_since(began);
    cancel();
    if (!idle && step_ != step::away) cut_off();
  }

 private:
  void cut_off() noexcept {
    ++owner_->cut_off_;
    if (peer_) peer_.abort();
  }

  unstarted_task make_task() override {
    if (step_ == step::handling) return frame_of(owner_->serve_one_(peer_));
    if (step_ == step::greeting) return frame_of(await_secured(peer_));
    if (step_ == step::halting) return frame_of(as_task(shielded([this] { return move(); })));
    // Until its socket is gone the connection counts against the limit, and a drain waits for it.
    return frame_of(as_task(output_wait(stream_of(peer_), output_goal::release)));
  }

  /// The session stays until the other shard has answered, so a drain cannot miss the connection:
  /// either that shard has it before its own drain begins, or it refuses and this one has it again.
  task<> move() {
    stream& leaving = stream_of(peer_);
    const unsigned destination = leaving.destination();
    leaving.set_halted(true);
    while (!leaving.at_standstill()) co_await yield().or_fail();
    if (!leaving.fit_to_move() || !leaving.can_move()) {
      leaving.set_halted(false);
      co_return;
    }

    stream_contents contents;
    stream_of(tcp::connection(std::move(peer_))).pack(contents);
    step_ = step::away;
    const auto hand_in = [&contents, server = owner_->server_, from = this_shard()] {
      return server->take_in(contents, from);
    };
    if (co_await call_on(destination, hand_in).or_fail()) {
      step_ = step::gone;
      co_return;
    }
    peer_ = adopt_moved(contents);
    if (owner_->draining_) drain();
    if (cancelled()) cut_off();
  }

  void on_finished(error outcome) noexcept override {
    if (advance(outcome)) {
      schedule(*this);
      return;
    }
    sessions& owner = *owner_;
    const bool ended_here = step_ != step::gone;
    list_node<session>::unlink();
    delete this;
    if (ended_here) owner.server_->counted().leave();
    if (owner.live_.empty()) owner.emptied_.set();
  }

  /// Says whether there is another step.
  bool advance(const error& outcome) {
    if (step_ == step::closing || step_ == step::gone) return false;
    if (step_ == step::handling && peer_ && stream_of(peer_).leaving() && outcome == errc::moved) {
      step_ = step::halting;
      return true;
    }
    if (outcome) report(outcome);
    const bool stayed = step_ != step::handling && !outcome && !cancelled();
    step_ = stayed ? step::handling : step::closing;
    return static_cast<bool>(peer_);
  }

  /// Peers vanish all the time, and must not be able to fill the log by it.
  void report(const error& failure) const {
    if (cancelled() || (peer_ && stream_of(peer_).caused(failure))) {
      log_debug("a connection ended: {}", failure);
    } else {
      log_warning("a connection's handler failed: {}", failure);
    }
  }

  sessions* owner_;
  tcp::connection peer_;  // empty while it is away, or if the handler has given it to someone else
};

sessions::sessions(tcp::handler serve_one, reception& server) noexcept
    : serve_one_(std::move(serve_one)),
      server_(&server),
      rebalances_(server.settings().rebalance.value_or(false) && shard_count() > 1),
      secures_(serves_tls(server.settings())) {
  enrol();
}

sessions::~sessions() {
  require(live_.empty(), "a server ended before its connections did");
  withdraw();
}

void sessions::report_to(census& taking) const {
  live_.for_each(
      [&](const session& each) { taking.add(each.own_scope(), {.kind = "connection"}); });
}

void sessions::start(tcp::connection peer) {
  auto* added = new session(*this, std::move(peer));
  live_.push_back(*added);
  schedule(*added);
}

task<bool> sessions::drain(time_point deadline) {
  draining_ = true;
  drain_began_ = shard::current().turn_time();
  if (live_.empty()) co_return true;
  emptied_.reset();
  live_.for_each([](session& each) { each.drain(); });
  co_return static_cast<bool>(co_await within(deadline, emptied_.wait()));
}

std::size_t sessions::cut_off_the_rest() noexcept {
  live_.for_each([this](session& each) { each.end_drain(drain_began_); });
  return std::exchange(cut_off_, 0);
}

task<std::size_t> sessions::finish() {
  if (!live_.empty()) co_await emptied_.wait().or_fail();
  co_return cut_off_;
}

}  // namespace pinshard::detail
