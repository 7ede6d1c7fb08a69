// Moves each operation from submission to settling, and lets time pass.
#include "driver.hpp"

#include <algorithm>
#include <cerrno>

namespace pinshard::detail::simulation {
namespace {

// The most that each takes. A look between two steps is mostly a spin's, and stands for many.
constexpr duration look_at_the_clock = 100ns;
constexpr duration look_between_steps = 16us;
constexpr duration system_call = 2us;
constexpr duration waking_up = 50us;
constexpr duration longest_nap = 2ms;

constexpr std::size_t max_completions_at_once = 20;
constexpr std::uint8_t sends_before_holding = 9;

}  // namespace

void simulated_driver::serve(shard& home, duration slice) noexcept {
  home_ = &home;
  slice_ = slice;
}

void simulated_driver::set_dozing(bool dozing) noexcept {
  if (std::exchange(dozing_, dozing) && !dozing && sleeper_ != nullptr) {
    world_->time.wake(*sleeper_, world_->lots.between(0ns, longest_nap));
  }
}

time_point simulated_driver::now() const noexcept {
  const bool at_home = home_ != nullptr && shard::current_or_null() == home_;
  dice& lots = world_->lots;
  if (at_home && between_steps_) {
    world_->take_time(look_between_steps);
  } else {
    const bool jumps =
        at_home && home_->in_a_job() && lots.chance(world_->weather.early_slice_ends);
    const duration longest = std::min(2 * slice_, world_->faults.max_stall);
    world_->time.spend(lots.between(1ns, look_at_the_clock + (jumps ? longest : 0ns)));
  }
  return world_->time.now();
}

void simulated_driver::track(operation& owner, std::shared_ptr<socket> target,
                             std::unique_ptr<request> work) {
  require(!owner.busy(), "an operation was submitted twice");
  owner.state.busy = true;
  entry& added = entries_.try_emplace(&owner, *this, owner, std::move(work)).first->second;
  added.target = std::move(target);
  if (added.target) ++added.target->operations;
  submitted_.push_back(&added);
}

void simulated_driver::accept(operation& owner, int listener, bool many) noexcept {
  track(owner, system_->find(listener), request::accept(*system_, many, *tally_));
}

void simulated_driver::connect(operation& owner, int number,
                               std::span<const std::byte> peer) noexcept {
  track(owner, system_->find(number), request::connect(peer));
}

void simulated_driver::receive(operation& owner, int number, std::size_t wanted) noexcept {
  track(owner, system_->find(number), request::receive(wanted, *tally_));
}

void simulated_driver::send(operation& owner, int number, const buffer_queue& data) noexcept {
  auto& state = owner.state;
  if (!state.direct && ++state.sends == sends_before_holding) {
    state.direct = true;
    state.direct_slot = next_slot_++;
    held_[state.direct_slot] = system_->find(number);
  }
  track(owner, state.direct ? held_[state.direct_slot] : system_->find(number),
        request::send(data, *tally_));
}

void simulated_driver::forget_socket(operation& owner) noexcept {
  if (owner.state.direct) held_.erase(owner.state.direct_slot);
  owner.state.direct = false;
  owner.state.sends = 0;
}

void simulated_driver::poll(operation& owner, int number, readiness wanted) noexcept {
  if (kernel::is_real(number)) {
    world_->fail({errc::unsupported,
                  "a task waited for a real descriptor, such as a database's, "
                  "which no seed can decide: give the simulation a stand-in"});
  }
  track(owner, system_->find(number), request::poll(wanted));
}

void simulated_driver::cancel(operation& owner) noexcept {
  if (!owner.busy() || owner.state.cancelled) return;
  owner.state.cancelled = true;
  entry& doomed = entries_.at(&owner);
  ++doomed.ends_due;
  cancelling_.push_back(&doomed);
}

void simulated_driver::entry::on_change() noexcept {
  if (!std::exchange(ready, true)) ring->ready_.push_back(this);
  ring->end_sleep();
}

void simulated_driver::wait(duration timeout) noexcept {
  // The shard has announced its sleep by now, and others get to act on that before it sleeps.
  world_->take_time(system_call);
  enter_kernel();
  if (timeout > 0ns && !has_work()) {
    sleeper_ = &world_->time.running();
    if (dozing_) {
      const time_point timer = home_->timers().next_deadline();
      timeout = timer == never ? forever : std::max(timeout, timer - world_->time.now());
    }
    world_->time.sleep(timeout);
    sleeper_ = nullptr;
    attempt_ready();
  }
  woken_ = false;
}

void simulated_driver::enter_kernel() {
  tally_->add(shard_counter::kernel_entries);
  for (entry* each : std::exchange(submitted_, {})) {
    if (each->target) each->target->waiting.add(*each);
    attempt(*each);
  }
  for (entry* each : std::exchange(cancelling_, {})) try_to_cancel(*each);
  attempt_ready();
}

void simulated_driver::try_to_cancel(entry& doomed) {
  if (!doomed.ended) doomed.work->check_memory(*world_);
  dice& lots = world_->lots;
  if (lots.chance(world_->weather.late_completions)) {
    cancelling_.push_back(&doomed);
    return;
  }
  if (doomed.ready && lots.chance(world_->weather.cancellations_lost)) attempt(doomed);
  world_->time.record(doomed.ended ? "a cancellation loses" : "a cancellation wins");
  if (!doomed.ended) end(doomed);
  completions_.push_back({&doomed, std::nullopt});
}

void simulated_driver::attempt_ready() {
  entry_list due = std::exchange(ready_, {});
  shuffle(due);
  std::size_t attempted = 0;
  for (entry* each : due) {
    if (attempted == max_completions_at_once ||
        world_->lots.chance(world_->weather.late_completions)) {
      ready_.push_back(each);
      continue;
    }
    ++attempted;
    each->ready = false;
    attempt(*each);
  }
}

void simulated_driver::attempt(entry& due) {
  due.work->check_memory(*world_);
  if (!due.target) due.work->answers.push_back({-EBADF});
  const bool ends = !due.target || due.work->attempt(*world_, *due.target);
  for (request::answer& given : due.work->answers) completions_.push_back({&due, std::move(given)});
  due.work->answers.clear();
  if (ends) end(due);
}

void simulated_driver::end(entry& due) {
  completions_.push_back({&due, std::nullopt});
  due.ended = true;
  due.unlink();
  if (std::exchange(due.ready, false)) std::erase(ready_, &due);
}

void simulated_driver::deliver() noexcept {
  for (const auto& [of, answer] : std::exchange(completions_, {})) {
    if (!answer) {
      settle_if_free(*of);
      continue;
    }
    of->work->check_memory(*world_);
    world_->time.record(of->work->name(), answer->value, answer->data);
    if (answer->data.empty()) {
      of->owner->on_result(answer->value);
    } else {
      of->owner->on_data(buffer(answer->data));
    }
  }
}

void simulated_driver::settle_if_free(entry& due) noexcept {
  if (--due.ends_due != 0) return;
  operation& owner = *due.owner;
  if (due.target) --due.target->operations;
  entries_.erase(&owner);
  owner.state.busy = false;
  owner.state.cancelled = false;
  owner.on_settled();
}

void simulated_driver::shuffle(entry_list& entries) noexcept {
  if (entries.size() < 2 || !world_->lots.chance(world_->weather.shuffles)) return;
  for (std::size_t last = entries.size() - 1; last != 0; --last) {
    std::swap(entries[last], entries[world_->lots.between(0, last)]);
  }
}

bool simulated_driver::has_work() noexcept {
  return woken_ || !submitted_.empty() || !ready_.empty() || !cancelling_.empty() ||
         !completions_.empty();
}

void simulated_driver::end_sleep() noexcept {
  if (timeline::fiber* sleeper = std::exchange(sleeper_, nullptr)) {
    world_->time.wake(*sleeper, world_->lots.between(1us, waking_up));
  }
}

void simulated_driver::wake() noexcept {
  world_->time.record("wakes shard", home_ != nullptr ? home_->index() : 0);
  woken_ = true;
  end_sleep();
  // Any other caller may be holding a lock of the library's.
  const shard* caller = shard::current_or_null();
  if (caller != nullptr && home_ != nullptr && &caller->commons() == &home_->commons()) {
    world_->take_time(system_call);
  }
}

void simulated_driver::finish() noexcept {
  require(entries_.empty(), "a driver was stopped with operations in flight");
}

}  // namespace pinshard::detail::simulation
