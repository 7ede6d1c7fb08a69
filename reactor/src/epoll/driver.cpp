// The epoll driver: turns readiness into the completions that a ring would give.
//
// As with a ring, submitting and cancelling only take a note. wait() makes the system calls, and
// deliver() makes none, since the shard counts its time as that of the tasks.
#include "instance.hpp"
#include "performer.hpp"
#include "waiting_room.hpp"

#include "../kernel_driver.hpp"

#include <pinshard/reactor/detail/driver.hpp>

#include <utility>
#include <vector>

namespace pinshard::detail {
namespace epoll {
namespace {

class epoll_driver final : public driver {
 public:
  explicit epoll_driver(shard_counters& tally) : tally_(&tally), kernel_(tally), performer_(tally) {
    submitted_.reserve(usual_batch);
    starting_.reserve(usual_batch);
    cancelled_.reserve(usual_batch);
  }

  result<> open() { return kernel_.open(); }

  [[nodiscard]] std::string_view name() const noexcept override { return "epoll"; }
  [[nodiscard]] time_point now() const noexcept override { return monotonic_time(); }

  void accept(operation& request, int listener, bool many) noexcept override {
    submit(request, listener, many ? action::accept_many : action::accept_one);
  }

  void connect(operation& request, int socket,
               std::span<const std::byte> address) noexcept override {
    submit(request, socket, action::connect, address.data(), address.size());
  }

  void receive(operation& request, int socket, std::size_t wanted) noexcept override {
    require(wanted != 0, "a receive of no bytes would look like the end of the stream");
    submit(request, socket, action::receive, nullptr, wanted);
  }

  void send(operation& request, int socket, const buffer_queue& data) noexcept override {
    submit(request, socket, action::send, &data);
    tally_->add(shard_counter::sends);
  }

  /// Nothing outlasts an operation: see waiting_room.
  void forget_socket(operation& /*request*/) noexcept override {}

  void poll(operation& request, int watched, readiness wanted) noexcept override {
    submit(request, watched,
           wanted == readiness::readable ? action::poll_readable : action::poll_writable);
  }

  void cancel(operation& request) noexcept override {
    if (!request.busy() || request.state.cancelled) return;
    request.state.cancelled = true;
    if (request.state.in_kernel) cancelled_.push_back(&request);
  }

  /// All on the way to a transfer is in line, so nothing returns between two: see
  /// transfer_calls.hpp.
  void wait(duration timeout) noexcept override {
    // No look comes between a send and its delivery. That saves a system call, and the sent buffer
    // is free before the peer's answer needs one. So a task that keeps sending would shut out all
    // input, if the look that was put off were not made up for here.
    if (look_is_overdue_ && !performer_.has_completions()) look(0ns);
    withdraw_cancelled();
    start_submitted();
    if (!kernel_.has_events()) {
      look_is_overdue_ = performer_.has_completions();
      if (look_is_overdue_) return;
      look(timeout);
    }
    for (const epoll_event& event : kernel_.take_events()) serve(event);
  }

  void deliver() noexcept override { busy_operations_ -= performer_.deliver(); }

  [[nodiscard]] bool has_work() noexcept override {
    if (!submitted_.empty() || !cancelled_.empty() || performer_.has_completions()) return true;
    if (!kernel_.has_events()) look(0ns);
    return kernel_.has_events();
  }

  void wake() noexcept override { kernel_.wake(); }

  void finish() noexcept override {
    require(busy_operations_ == 0, "a driver was stopped with operations in flight");
    kernel_.close();
  }

 private:
  void submit(operation& owner, int target, action what, const void* data = nullptr,
              std::size_t size = 0) noexcept {
    require(!owner.busy(), "an operation was submitted twice");
    owner.state.busy = true;
    owner.state.direct_slot = target;
    ++busy_operations_;
    submitted_.push_back(
        {.owner = &owner, .target = target, .what = what, .data = data, .size = size});
  }

  void look(duration timeout) noexcept {
    look_is_overdue_ = false;
    kernel_.look(timeout);
  }

  void withdraw_cancelled() noexcept {
    for (operation* owner : cancelled_) {
      waiting_.remove_if(owner->state.direct_slot,
                         [owner](const order& each) { return each.owner == owner; });
      performer_.finish(*owner);
    }
    cancelled_.clear();
  }

  void start_submitted() noexcept {
    starting_.swap(submitted_);
    for (order& asked : starting_) start(asked);
    starting_.clear();
  }

  /// What was cancelled before it could start still gets one attempt, as on a ring.
  [[gnu::always_inline]] void start(order& asked) noexcept {
    operation& owner = *asked.owner;
    const bool cancelled = owner.state.cancelled;
    // A new receive seldom finds anything, and if there is something the next look says so.
    const bool worth_trying = cancelled ? !asked.resumed : asked.what != action::receive;
    const progress made = worth_trying ? performer_.attempt(asked) : progress::blocked;
    if (made == progress::finished) return;
    if (cancelled) {
      performer_.finish(owner);
    } else if (made == progress::paused) {
      resume_later(asked);
    } else if (const int failure = waiting_.add(asked); failure != 0) {
      performer_.finish(owner, -failure);
    }
  }

  /// An event that has_work() kept may be older than the descriptor's present owner. That does no
  /// harm, because an event only prompts an attempt.
  [[gnu::always_inline]] void serve(const epoll_event& event) noexcept {
    const std::uint32_t events = event.events;
    if (event.data.fd == instance::doorbell) return;
    waiting_.remove_if(event.data.fd, [this, events] [[gnu::always_inline]] (order & asked) {
      const std::uint32_t awaited = (asked.writes() ? EPOLLOUT : EPOLLIN) | EPOLLERR | EPOLLHUP;
      if ((events & awaited) == 0) return false;
      const progress made = performer_.attempt(asked);
      if (made == progress::paused) resume_later(asked);
      return made != progress::blocked;
    });
  }

  /// Not through epoll, where a full backlog would wait behind every busy connection.
  void resume_later(const order& asked) noexcept {
    submitted_.push_back(asked);
    submitted_.back().resumed = true;
  }

  shard_counters* tally_;
  instance kernel_;
  waiting_room waiting_{kernel_};
  std::vector<order> submitted_;
  std::vector<order> starting_;
  std::vector<operation*> cancelled_;  // all of them are in the waiting room
  std::size_t busy_operations_ = 0;
  bool look_is_overdue_ = false;
  performer performer_;
};

}  // namespace
}  // namespace epoll

result<std::unique_ptr<driver>> make_epoll_driver(shard_counters& tally) {
  auto made = std::make_unique<epoll::epoll_driver>(tally);
  if (result<> opened = made->open(); !opened) return std::move(opened).error();
  return made;
}

}  // namespace pinshard::detail
