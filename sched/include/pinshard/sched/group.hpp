// Runs tasks side by side, and waits for all of them.
#pragma once

#include <pinshard/reactor/detail/pool.hpp>
#include <pinshard/sched/detail/invoke.hpp>
#include <pinshard/sched/detail/strand.hpp>

#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

// For a function that asks for its return address, which a tail call would make its caller's.
#if __has_cpp_attribute(clang::not_tail_called)
#define PINSHARD_KNOWS_ITS_CALLER [[gnu::noinline, clang::not_tail_called]]
#else
#define PINSHARD_KNOWS_ITS_CALLER [[gnu::noinline]]
#endif

namespace pinshard {

class task_group;

namespace detail {

class app_life;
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
class group_member : public strand, public list_node<task_group>, public pooled {
 public:
  explicit group_member(task_group& owner) noexcept : owner_(&owner) {}
  group_member(group_member&&) = delete;
  group_member& operator=(group_member&&) = delete;
  virtual ~group_member() = default;

  /// The return address of the call that spawned it.
  const void* spawned_at = nullptr;

 private:
  void on_finished(error outcome) noexcept final;

  task_group* owner_;
};

/// Whether the parameters take these arguments without binding a reference to a temporary.
template <class Signature, class... Args>
inline constexpr bool needs_no_temporary = false;
template <class... Parameters, class... Args>
  requires(sizeof...(Parameters) == sizeof...(Args))
inline constexpr bool needs_no_temporary<std::function<task<>(Parameters...)>, Args...> =
    ((!std::is_reference_v<Parameters> ||
      std::same_as<std::remove_cvref_t<Parameters>,
                   std::remove_cvref_t<std::unwrap_reference_t<Args>>>) &&
     ...);

/// Such a call needs no second frame to keep things alive.
template <class Function, class... Args>
concept plain_task_call =
    needs_no_temporary<decltype(std::function(std::declval<Function>())), Args...>;

template <class Function, class... Args>
class group_member_of final : public group_member {
 public:
  group_member_of(task_group& owner, Function&& function, Args&&... args)
      : group_member(owner), function_(std::move(function)), args_(std::move(args)...) {}

 private:
  unstarted_task make_task() override {
    return std::apply([this](Args&... args) { return frame_of(call(args...)); }, args_);
  }

  task<> call(Args&... args) {
    if constexpr (plain_task_call<Function, Args...>) {
      return function_(std::move(args)...);
    } else {
      return call_as_task(std::move(function_), std::move(args)...);
    }
  }

  [[no_unique_address]] Function function_;
  [[no_unique_address]] std::tuple<Args...> args_;
};

}  // namespace detail

/// The tasks that a with_group() waits for. Only for the shard on which it was made.
class task_group : detail::shard_local {
 public:
  task_group(task_group&&) = delete;
  task_group& operator=(task_group&&) = delete;
  ~task_group() = default;

  /// Queues `function(args...)` as a task or a job of this group, and keeps copies of the function
  /// and the arguments until it has ended. Whatever it refers to, by a capture or std::ref, must
  /// outlive the with_group(). The body's own locals do not: they go when the body ends.
  template <class Function, class... Args>
  PINSHARD_KNOWS_ITS_CALLER void spawn(Function function, Args... args) {
    detail::check_spawnable<Function, Args...>();
    // No default argument can follow a pack, so std::source_location cannot tell the caller.
    spawn_from(__builtin_return_address(0), std::move(function), std::move(args)...);
  }

  /// Cancels the body and every task, present and future. That alone is no failure of the group.
  void cancel() noexcept;

  /// How many tasks have not ended yet, the body among them.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  friend class detail::app_life;
  friend class detail::group_member;
  friend class detail::group_join;
  template <class Body>
  friend task<> with_group(Body body);

  task_group() noexcept;
  template <class Function, class... Args>
  void spawn_from(const void* caller, Function function, Args... args) {
    auto* member = new detail::group_member_of<Function, Args...>(*this, std::move(function),
                                                                  std::move(args)...);
    member->spawned_at = caller;
    add(*member);
  }
  /// It cannot wait, so it needs no task of its own.
  template <class Body>
  void run_plain_body(Body& body) {
    ++size_;
    try {
      body(*this);
    } catch (...) {
      note_failure(error::from_exception(std::current_exception()));
    }
    end_plain_body();
  }
  void end_plain_body();
  void add(detail::group_member& member) noexcept;
  void note_failure(error failure) noexcept;
  void remove(error outcome) noexcept;

  detail::intrusive_list<detail::group_member, task_group> members_;
  std::size_t size_ = 0;
  detail::shard* home_;
  detail::group_join* join_ = nullptr;
  error first_failure_;
  bool serves_a_client_ = false;
  bool cancelled_ = false;
  bool cut_short_ = false;  // a member ended because the group was cancelled
};

namespace detail {

/// Waits for a group's last member, even in a cancelled scope.
class group_join final : public awaiter<group_join, void> {
 public:
  explicit group_join(task_group& joined) noexcept : joined_(&joined) {}
  void finish() noexcept;

 private:
  [[nodiscard]] bool starts_when_cancelled() const noexcept override { return true; }
  progress start() override;
  void interrupt() noexcept override { joined_->cancel(); }
  [[nodiscard]] wait_purpose purpose() const noexcept override { return {.what = "its group"}; }
  void report_members(census& taking) const override;

  task_group* joined_;
};

}  // namespace detail

/// Runs `body(task_group&)`, a task<> or a plain function, and ends when it and all that was
/// spawned have ended. The first failure cancels the rest and is the result. Cancellation reaches
/// them all.
template <class Body>
task<> with_group(Body body) {
  static_assert(std::invocable<Body&, task_group&>, "the body of with_group takes a task_group&");
  task_group members;
  if constexpr (std::is_void_v<std::invoke_result_t<Body&, task_group&>>) {
    members.run_plain_body(body);
  } else {
    members.spawn_from(nullptr, [&] { return body(members); });
  }
  co_await detail::group_join(members).or_fail();
}

}  // namespace pinshard
