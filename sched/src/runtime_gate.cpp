// Blocks a plain thread on work that the shards do.
#include "runtime_gate.hpp"

#include "runtime_commons.hpp"

#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/runtime_handle.hpp>

namespace pinshard {
namespace detail {
namespace {

class blocked_thread final : private remote_work::requester {
 public:
  blocked_thread(remote_work& work, shard& entrance) noexcept : work_(&work) {
    work.start(*this, entrance);
  }

  /// From any thread, any number of times.
  void cancel() noexcept {
    const std::scoped_lock lock(mutex_);
    if (answers_due_ != 0 && !std::exchange(cancelled_, true) && work_->cancel()) ++answers_due_;
  }

  void await_answers() {
    std::unique_lock lock(mutex_);
    answered_.wait(lock, [this] { return answers_due_ == 0; });
  }

 private:
  void on_answer(remote_work::message /*answered*/) noexcept override {
    // Notifying under the lock keeps the caller from destroying the variable under us.
    const std::scoped_lock lock(mutex_);
    --answers_due_;
    answered_.notify_one();
  }

  remote_work* work_;
  std::mutex mutex_;
  std::condition_variable answered_;
  unsigned answers_due_ = 1;
  bool cancelled_ = false;
};

}  // namespace

void runtime_gate::open(shard& entrance) noexcept {
  const std::scoped_lock lock(mutex_);
  entrance_ = &entrance;
}

void runtime_gate::close() noexcept {
  std::unique_lock lock(mutex_);
  entrance_ = nullptr;
  closing_.request_stop();
  emptied_.wait(lock, [this] { return inside_ == 0; });
}

shard* runtime_gate::enter() noexcept {
  const std::scoped_lock lock(mutex_);
  if (entrance_ != nullptr) ++inside_;
  return entrance_;
}

void runtime_gate::leave() noexcept {
  const std::scoped_lock lock(mutex_);
  if (--inside_ == 0) emptied_.notify_all();
}

error runtime_gate::pass(remote_work& work, const std::stop_token& stop) {
  if (shard::current_or_null() != nullptr) {
    return {std::make_error_code(std::errc::resource_deadlock_would_occur),
            "waiting for a runtime would block a shard: from a task, use co_await with call_on(), "
            "offload() or run_blocking()"};
  }
  shard* entrance = enter();
  if (entrance == nullptr) return {errc::shutting_down, "the runtime has stopped"};
  {
    blocked_thread caller(work, *entrance);
    const auto cancel = [&] { caller.cancel(); };
    const std::stop_callback on_request(stop, cancel);
    const std::stop_callback on_closing(closing_.get_token(), cancel);
    caller.await_answers();
  }
  leave();
  return work.take_failure();
}

}  // namespace detail

error runtime_handle::block_on(detail::remote_work& work, const std::stop_token& stop) const {
  detail::require(gate_ != nullptr, "a runtime_handle was used after it was moved from");
  return gate_->pass(work, stop);
}

runtime_handle this_runtime() noexcept {
  return runtime_handle(detail::shard::current().commons().gate);
}

}  // namespace pinshard
