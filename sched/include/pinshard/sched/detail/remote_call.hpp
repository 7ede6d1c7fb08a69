// A task that runs on one shard while its caller waits on another, or on a plain thread.
#pragma once

#include <pinshard/sched/detail/invoke.hpp>
#include <pinshard/sched/detail/strand.hpp>

#include <tuple>
#include <utility>

namespace pinshard::detail {

class shard;

/// Lives with the caller, and travels as two messages: the request and, perhaps, its cancellation.
/// Each is answered, and the caller keeps this alive until it has every answer, so neither side
/// needs an atomic of its own.
class remote_call {
 public:
  remote_call() = default;
  /// Only before it is sent.
  remote_call(remote_call&& /*unsent*/) noexcept {}
  remote_call& operator=(remote_call&&) = delete;

  [[nodiscard]] continuation& request() noexcept { return request_; }
  [[nodiscard]] continuation& cancellation() noexcept { return cancellation_; }

 protected:
  enum class message : bool { request, cancellation };

  ~remote_call() = default;

  /// Once the request has been answered.
  error take_failure() noexcept { return std::move(failure_); }

 private:
  // These run on the callee's shard, which must not touch the call after an answer.
  virtual unstarted_task make_task() = 0;
  virtual void answer(message answered) noexcept = 0;

  struct request_message final : strand {
    explicit request_message(remote_call& whole) noexcept : call(&whole) {}
    unstarted_task make_task() override { return call->make_task(); }
    void on_finished(error outcome) noexcept override {
      call->failure_ = std::move(outcome);
      call->answer(message::request);
    }
    remote_call* call;
  };

  struct cancellation_message final : continuation {
    explicit cancellation_message(remote_call& whole) noexcept : call(&whole) {}
    void run() noexcept override {
      call->request_.cancel();
      call->answer(message::cancellation);
    }
    remote_call* call;
  };

  request_message request_{*this};
  cancellation_message cancellation_{*this};
  error failure_;
};

/// A function and its arguments, on their way to the shard that will call it.
template <class Function, class... Args>
class packaged_call {
  static_assert(std::invocable<Function&, Args...>,
                "this function cannot be called with these arguments; they are passed as copies, "
                "so a reference parameter needs std::ref(argument)");

 public:
  using value_type = value_of_call<Function, Args...>;

  explicit packaged_call(Function function, Args... args)
      : parts_(std::move(function), std::move(args)...) {}

  unstarted_task make_task(value_slot<value_type>& slot) {
    const auto call = [](auto&... parts) { return call_as_task(std::move(parts)...); };
    unstarted_task made = std::apply(call, parts_).release();
    made.deliver_to(slot);
    return made;
  }

 private:
  std::tuple<Function, Args...> parts_;
};

}  // namespace pinshard::detail
