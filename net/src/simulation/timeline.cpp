// Picks what happens next, and gives each fiber the thread as it left it.
#include "timeline.hpp"

#include <pinshard/sched/detail/shard.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace pinshard::detail::simulation {
namespace {

/// A new fiber's function can be given no arguments.
thread_local timeline* last_to_switch = nullptr;

/// What the library keeps for each thread. The next fiber finds it blank.
class thread_state {
 public:
  thread_state() noexcept { shard::set_current(nullptr); }

  void restore() const noexcept {
    shard::set_current(shard_);
    if (in_a_job_) shard_->enter_job();
    errno = errno_;
  }

 private:
  shard* shard_ = shard::current_or_null();
  bool in_a_job_ = shard_ != nullptr && shard_->in_a_job();
  int errno_ = errno;
};

}  // namespace

timeline::timeline(time_point start, bool traces)
    : start_(start), now_(start), running_(&fibers_.emplace_back()), traces_(traces) {}

timeline::~timeline() = default;

void timeline::after(duration span, action work) {
  if (const time_point time = later_by(now_, span); time != never) {
    agenda_.emplace(time, event{.work = std::move(work)});
  }
}

timeline::fiber& timeline::start(std::string name, operating_system* system, duration delay,
                                 action work) {
  fiber& made = fibers_.emplace_back(std::move(name), ++fibers_started_, system, std::move(work));
  resume_at(later_by(now_, delay), made);
  return made;
}

void timeline::enter_fiber() {
  timeline& whole = *last_to_switch;
  fiber& self = *whole.running_;
  self.context_.arrive();
  operating_system::use_on_this_thread(self.system_);
  self.work_();
  self.work_ = nullptr;

  whole.fibers_.remove_if([&](const fiber& each) { return &each == whole.ended_; });
  whole.ended_ = &self;
  self.context_.leave_for(whole.next_fiber().context_);
}

void timeline::resume_at(time_point time, fiber& waiting) noexcept {
  if (waiting.resumption_) agenda_.erase(*waiting.resumption_);
  waiting.resumption_.reset();
  if (time != never) waiting.resumption_ = agenda_.emplace(time, event{.resumes = &waiting});
}

void timeline::pause(duration span) noexcept {
  resume_at(later_by(now_, span), *running_);
  give_way();
}

void timeline::sleep(duration timeout) noexcept {
  fiber& self = *running_;
  self.asleep_ = true;
  pause(timeout);
  self.asleep_ = false;
}

void timeline::wake(fiber& sleeper, duration delay) noexcept {
  if (!sleeper.asleep_) return;
  const time_point time = later_by(now_, delay);
  if (!sleeper.resumption_ || time < (*sleeper.resumption_)->first) resume_at(time, sleeper);
}

timeline::halt timeline::run() noexcept {
  halted_ = halt::none;
  give_way();
  return halted_;
}

void timeline::halt_now() noexcept {
  halted_ = halt::asked;
  halted_for_good_ = true;
  give_way();
  panic("a simulated thread went on after its run was halted", nullptr);
}

timeline::halt timeline::reason_to_halt() const noexcept {
  if (halted_ != halt::none) return halted_;
  if (agenda_.empty()) return halt::nothing_left;
  if (events_ >= limits_.max_events) return halt::too_many_events;
  return std::max(now_, agenda_.begin()->first) > limits_.latest ? halt::too_late : halt::none;
}

timeline::fiber& timeline::next_fiber() noexcept {
  last_to_switch = this;
  while ((halted_ = reason_to_halt()) == halt::none) {
    auto first = agenda_.extract(agenda_.begin());
    now_ = std::max(now_, first.key());
    ++events_;
    mix(static_cast<std::uint64_t>(elapsed().count()));
    if (fiber* due = first.mapped().resumes) {
      mix(due->number_);
      due->resumption_.reset();
      return *(running_ = due);
    }
    in_action_ = true;
    first.mapped().work();
    in_action_ = false;
  }
  return *(running_ = &fibers_.front());
}

void timeline::give_way() noexcept {
  fiber& self = *running_;
  const thread_state left;
  if (fiber& next = next_fiber(); &next != &self) self.context_.switch_to(next.context_);
  operating_system::use_on_this_thread(self.system_);
  left.restore();
}

bool timeline::has_fibers() const noexcept {
  return fibers_.size() > (ended_ != nullptr ? 2 : 1);
}

void timeline::abandon() const noexcept {
  for (const fiber& each : fibers_) each.context_.abandon();
}

void timeline::mix(std::uint64_t word) noexcept {
  digest_ = (digest_ ^ word) * 0x9e37'79b9'7f4a'7c15U;
  digest_ ^= digest_ >> 29U;
}

void timeline::record(std::string_view what, std::int64_t number, std::string_view bytes) noexcept {
  const std::hash<std::string_view> hash;
  mix(hash(what));
  mix(static_cast<std::uint64_t>(number));
  if (!bytes.empty()) mix(hash(bytes));
  if (!traces_) return;
  trace(fmt::format("{} {}{}", what, number,
                    bytes.empty() ? "" : fmt::format(", {} bytes", bytes.size())));
}

void timeline::trace(std::string_view line) const noexcept {
  if (!traces_) return;
  const std::string text =
      fmt::format("{:4}.{:09}  {:<20} {}\n", elapsed() / 1s, (elapsed() % 1s).count(),
                  in_action_ ? "the network" : running_->name_, line);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace pinshard::detail::simulation
