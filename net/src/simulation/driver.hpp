// The simulated driver: a ring whose timing, order and races the seed decides.
#pragma once

#include "request.hpp"

#include <pinshard/sched/detail/shard.hpp>

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

namespace pinshard::detail::simulation {

/// As under DEFER_TASKRUN, nothing is submitted or completed except in wait().
///
/// It is also where a shard gives way to the others: in wait(), in the wake() of a sibling, and at
/// each look at the clock between two steps. None of a program's own code is on the stack with a
/// lock then.
class simulated_driver final : public driver {
 public:
  simulated_driver(world& around, kernel& system, shard_counters& tally) noexcept
      : world_(&around), system_(&system), tally_(&tally) {}

  void serve(shard& home, duration slice) noexcept;
  void set_between_steps(bool between) noexcept { between_steps_ = between; }
  /// See doze.hpp.
  void set_dozing(bool dozing) noexcept;

  [[nodiscard]] std::string_view name() const noexcept override { return "a simulated ring"; }
  [[nodiscard]] time_point now() const noexcept override;

  void accept(operation& owner, int listener, bool many) noexcept override;
  void connect(operation& owner, int number, std::span<const std::byte> peer) noexcept override;
  void receive(operation& owner, int number, std::size_t wanted) noexcept override;
  void send(operation& owner, int number, const buffer_queue& data) noexcept override;
  void forget_socket(operation& owner) noexcept override;
  void poll(operation& owner, int number, readiness wanted) noexcept override;
  void cancel(operation& owner) noexcept override;

  void wait(duration timeout) noexcept override;
  void deliver() noexcept override;
  [[nodiscard]] bool has_work() noexcept override;
  void wake() noexcept override;
  void finish() noexcept override;

  /// Those that it was never told to forget.
  [[nodiscard]] std::size_t sockets_held() const noexcept { return held_.size(); }

 private:
  struct entry final : watcher {
    entry(simulated_driver& whole, operation& asking, std::unique_ptr<request> asked) noexcept
        : ring(&whole), owner(&asking), work(std::move(asked)) {}
    void on_change() noexcept override;

    simulated_driver* ring;
    operation* owner;
    std::unique_ptr<request> work;
    std::shared_ptr<socket> target;
    bool ready = false;
    bool ended = false;
    /// It settles when its own end and that of its cancellation have been delivered.
    unsigned ends_due = 1;
  };
  using entry_list = std::vector<entry*>;

  struct completion {
    entry* of;
    std::optional<request::answer> answer;  // or else it is an end
  };

  void track(operation& owner, std::shared_ptr<socket> target, std::unique_ptr<request> work);
  void enter_kernel();
  void attempt_ready();
  void attempt(entry& due);
  void try_to_cancel(entry& doomed);
  void end(entry& due);
  void settle_if_free(entry& due) noexcept;
  void shuffle(entry_list& entries) noexcept;
  void end_sleep() noexcept;

  world* world_;
  kernel* system_;
  shard_counters* tally_;
  shard* home_ = nullptr;
  duration slice_{};
  bool between_steps_ = false;
  bool dozing_ = false;

  std::unordered_map<const operation*, entry> entries_;  // never walked, since addresses vary
  entry_list submitted_;
  entry_list ready_;
  entry_list cancelling_;
  std::vector<completion> completions_;
  /// As direct descriptors do, these keep a busy socket open after its descriptor is closed.
  std::unordered_map<int, std::shared_ptr<socket>> held_;
  int next_slot_ = 0;
  timeline::fiber* sleeper_ = nullptr;
  bool woken_ = false;
};

}  // namespace pinshard::detail::simulation
