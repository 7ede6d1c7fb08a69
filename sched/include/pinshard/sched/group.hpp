// Runs tasks side by side, and waits for all of them.
#pragma once

#include <pinshard/reactor/detail/pool.hpp>
#include <pinshard/sched/detail/invoke.hpp>
#include <pinshard/sched/detail/strand.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

namespace pinshard {

class group;

namespace detail {

class shard;
class group_join;

template <class Function, class... Args>
consteval void check_spawnable() {
  static_assert(!awaitable<Function>,
                "spawn takes a function and its arguments, so that it can keep them alive: "
                "write spawn(work, a, b) in place of spawn(work(a, b))");
  static_assert(std::invocable<Function&, Args...>,
                "spawn cannot call this function with these arguments; it passes copies, so a "
                "reference parameter needs std::ref(argument)");
  static_assert(std::is_void_v<value_of_call<Function, Args...>>,
                "nobody would get this function's value: spawn a task<> that stores it");
}

/// One task of a group. It deletes itself when the task has ended.
class group_member : public strand, public list_node<group>, public pooled {
 public:
  explicit group_member(group& owner) noexcept : owner_(&owner) {}
  group_member(group_member&&) = delete;
  group_member& operator=(group_member&&) = delete;
  virtual ~group_member() = default;

 private:
  void on_finished(error outcome) noexcept final;

  group* owner_;
};

template <class Function>
class group_member_of final : public group_member {
 public:
  group_member_of(group& owner, Function&& function)
      : group_member(owner), function_(std::move(function)) {}

 private:
  unstarted_task make_task() override {
    if constexpr (std::same_as<std::invoke_result_t<Function&>, task<>>) {
      return function_().release();
    } else {
      return call_as_task(std::ref(function_)).release();
    }
  }

  [[no_unique_address]] Function function_;
};

}  // namespace detail

/// The tasks that a with_group() waits for. Only for the shard on which it was made.
class group {
 public:
  group(group&&) = delete;
  group& operator=(group&&) = delete;
  ~group() = default;

  /// Queues `function(args...)` as a task of this group, and keeps copies of the function and the
  /// arguments until it has ended. Whatever it refers to, by a capture or std::ref, must outlive
  /// the with_group(). The body's own locals do not: they go when the body ends.
  template <class Function, class... Args>
  void spawn(Function function, Args... args) {
    detail::check_spawnable<Function, Args...>();
    if constexpr (sizeof...(Args) == 0) {
      add(*new detail::group_member_of<Function>(*this, std::move(function)));
    } else {
      spawn([call = detail::call_as_task(std::move(function), std::move(args)...)]() mutable {
        return std::move(call);
      });
    }
  }

  /// Cancels the body and every task, present and future. That alone is no failure of the group.
  void cancel() noexcept;

  /// How many tasks have not ended yet, the body among them.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  friend class detail::group_member;
  friend class detail::group_join;
  template <class Body>
  friend task<> with_group(Body body);

  group() noexcept;
  void add(detail::group_member& member) noexcept;
  void remove(error outcome) noexcept;

  detail::intrusive_list<detail::group_member, group> members_;
  std::size_t size_ = 0;
  detail::shard* home_;
  detail::group_join* join_ = nullptr;
  error first_failure_;
  bool cancelled_ = false;
  bool cut_short_ = false;  // a member ended because the group was cancelled
};

namespace detail {

/// Waits for a group's last member, even in a cancelled scope.
class group_join final : public awaiter<group_join, void> {
 public:
  explicit group_join(group& joined) noexcept : joined_(&joined) {}
  void finish() noexcept;

 private:
  [[nodiscard]] bool starts_when_cancelled() const noexcept override { return true; }
  progress start() override;
  void interrupt() noexcept override { joined_->cancel(); }

  group* joined_;
};

}  // namespace detail

/// Runs `body(group&)`, a task<> or a plain function, and ends when it and all that was spawned
/// have ended. The first failure cancels the rest and is the result. Cancellation reaches them all.
template <class Body>
task<> with_group(Body body) {
  static_assert(std::invocable<Body&, group&>, "the body of with_group takes a group&");
  group members;
  members.spawn([&] { return body(members); });
  co_await detail::group_join(members).or_fail();
}

}  // namespace pinshard
