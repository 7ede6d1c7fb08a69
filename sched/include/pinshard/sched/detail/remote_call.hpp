// A task that runs on one shard while its caller waits on another, or on a plain thread.
#pragma once

#include <pinshard/sched/detail/invoke.hpp>
#include <pinshard/sched/detail/remote_work.hpp>
#include <pinshard/sched/detail/stays_home.hpp>
#include <pinshard/sched/detail/strand.hpp>
#include <pinshard/sched/detail/task_source.hpp>

#include <tuple>
#include <utility>

namespace pinshard::detail {

/// The strand is the request.
class remote_call_base : public remote_work, protected strand, protected task_source {
 public:
  [[nodiscard]] bool cancel() noexcept final;
  [[nodiscard]] wait_purpose purpose() const noexcept final {
    return {.what = "a shard", .elsewhere = this};
  }

 protected:
  explicit remote_call_base(unsigned callee) noexcept : callee_index_(callee) {}
  remote_call_base(remote_call_base&&) noexcept = default;
  ~remote_call_base() = default;

 private:
  void send(shard& entrance) noexcept final;
  void on_cancellation() noexcept final { strand::cancel(); }
  void on_finished(error outcome) noexcept final;
  void report_to(census& taking) const final;

  unsigned callee_index_;
  shard* callee_ = nullptr;
};

template <class Function, class... Args>
consteval void check_callable_elsewhere() {
  static_assert(!awaitable<Function>,
                "call_on takes a function and its arguments: write call_on(shard, work, a, b) in "
                "place of call_on(shard, work(a, b))");
  static_assert(std::invocable<Function&, Args...>,
                "this function cannot be called with these arguments; they are passed as copies, "
                "so a reference parameter needs std::ref(argument)");
  check_none_belongs_to_a_shard<value_of_call<Function, Args...>, Args...>();
}

/// A function and its arguments, on their way to the shard that will call it.
template <class Function, class... Args>
class remote_call final : public remote_call_base {
 public:
  using value_type = value_of_call<Function, Args...>;

  remote_call(unsigned callee, Function function, Args... args)
      : remote_call_base(callee), parts_(std::move(function), std::move(args)...) {
    check_callable_elsewhere<Function, Args...>();
  }

  void deliver_to(value_slot<value_type>& slot) noexcept { slot_ = &slot; }

 private:
  unstarted_task make_task() override {
    enrol();
    const auto call = [](auto&... parts) { return call_as_task(std::move(parts)...); };
    unstarted_task made = frame_of(std::apply(call, parts_));
    made.deliver_to(*slot_);
    return made;
  }

  std::tuple<Function, Args...> parts_;
  value_slot<value_type>* slot_ = nullptr;
};

}  // namespace pinshard::detail
