// Virtual time, and the simulated threads that take turns in it.
//
// Each shard, blocking call and main thread is a *fiber*: ordinary code on a stack of its own. It
// runs until it pauses or sleeps, and then whatever is next in time runs. So fibers are busy side
// by side in virtual time, and their order follows from how long each takes, which the seed
// decides.
#pragma once

#include "context.hpp"

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/detail/operating_system.hpp>

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace pinshard::detail::simulation {

/// What a fiber may do to the timeline it does on that fiber. An action may run on any.
class timeline {
 public:
  class fiber;
  using action = std::move_only_function<void()>;

  struct limits {
    time_point latest = never;
    std::uint64_t max_events = UINT64_MAX;
  };

  /// Why the fiber that made the timeline has been resumed.
  enum class halt : std::uint8_t { none, nothing_left, too_late, too_many_events, asked };

  /// The caller becomes its first fiber, and the only one that may destroy it.
  timeline(time_point start, bool traces);
  timeline(timeline&&) = delete;
  timeline& operator=(timeline&&) = delete;
  ~timeline();

  [[nodiscard]] time_point now() const noexcept { return now_; }
  [[nodiscard]] duration elapsed() const noexcept { return now_ - start_; }
  [[nodiscard]] fiber& running() const noexcept { return *running_; }
  void set_limits(const limits& wanted) noexcept { limits_ = wanted; }

  /// `work` must not pause or sleep, nor use the thread's shard.
  void after(duration span, action work);
  /// The fiber is gone when `work` has returned. `system` is its os().
  fiber& start(std::string name, operating_system* system, duration delay, action work);

  /// Time passes for the running fiber, and nothing else gets a turn.
  void spend(duration span) noexcept { now_ = later_by(now_, span); }
  /// The running fiber is busy for `span`, while the others go on.
  void pause(duration span) noexcept;
  /// The same, but wake() ends it sooner.
  void sleep(duration timeout) noexcept;
  /// Does nothing unless the fiber is in sleep().
  void wake(fiber& sleeper, duration delay) noexcept;

  /// For the first fiber: lets the others run until one of them halts the run, or nothing is left
  /// to happen, or a limit is passed. It may be called again.
  halt run() noexcept;
  /// For any other fiber, which never runs again.
  [[noreturn]] void halt_now() noexcept;
  [[nodiscard]] bool halted_for_good() const noexcept { return halted_for_good_; }
  /// When the running fiber next gives way, or ends.
  void halt_soon() noexcept { halted_ = halt::asked; }
  /// Whether any fiber but the first has not ended.
  [[nodiscard]] bool has_fibers() const noexcept;
  /// In place of destruction, if it has_fibers().
  void abandon() const noexcept;

  /// Adds to the digest and to the trace.
  void record(std::string_view what, std::int64_t number = 0, std::string_view bytes = {}) noexcept;
  [[nodiscard]] std::uint64_t digest() const noexcept { return digest_; }
  [[nodiscard]] std::uint64_t events() const noexcept { return events_; }
  [[nodiscard]] bool traces() const noexcept { return traces_; }
  void trace(std::string_view line) const noexcept;

 private:
  struct event {
    fiber* resumes = nullptr;
    action work{};
  };
  /// Those of one time keep their order.
  using agenda = std::multimap<time_point, event>;

  static void enter_fiber();
  void resume_at(time_point time, fiber& waiting) noexcept;
  [[nodiscard]] fiber& next_fiber() noexcept;
  [[nodiscard]] halt reason_to_halt() const noexcept;
  void give_way() noexcept;
  void mix(std::uint64_t word) noexcept;

  time_point start_;
  time_point now_;
  agenda agenda_;
  std::list<fiber> fibers_;
  fiber* running_;
  fiber* ended_ = nullptr;  // it cannot free the stack that it stands on
  bool in_action_ = false;
  halt halted_ = halt::none;
  bool halted_for_good_ = false;
  limits limits_;
  std::uint64_t fibers_started_ = 0;
  std::uint64_t events_ = 0;
  std::uint64_t digest_ = 0;
  bool traces_;
};

class timeline::fiber {
 public:
  fiber() = default;
  fiber(std::string name, std::uint64_t number, operating_system* system, action work)
      : context_(enter_fiber),
        name_(std::move(name)),
        number_(number),
        system_(system),
        work_(std::move(work)) {}

  void set_system(operating_system* system) noexcept { system_ = system; }

 private:
  friend class timeline;

  context context_;
  std::string name_ = "the test";
  std::uint64_t number_ = 0;
  operating_system* system_ = nullptr;
  action work_;
  std::optional<agenda::iterator> resumption_;
  bool asleep_ = false;
};

}  // namespace pinshard::detail::simulation
