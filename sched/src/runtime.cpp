// The runtime object, and calls into it from plain threads.
#include <pinshard/sched/runtime.hpp>

#include "shard_threads.hpp"

#include <condition_variable>
#include <mutex>

namespace pinshard {
namespace detail {

struct blocking_call_base::answers {
  void expect_one() {
    const std::scoped_lock lock(mutex);
    ++due;
  }

  void await_all() {
    std::unique_lock lock(mutex);
    arrived.wait(lock, [this] { return due == 0; });
  }

  std::mutex mutex;
  std::condition_variable arrived;
  unsigned due = 0;
};

error blocking_call_base::run_on(shard& callee, const std::stop_token& stop) {
  require(shard::current_or_null() == nullptr,
          "runtime::run() would block a shard: from a task, use co_await call_on()");
  answers awaited;
  answers_ = &awaited;
  const auto send = [&](continuation& sent) {
    awaited.expect_one();
    callee.post_from_outside(sent);
  };
  send(request());
  {
    const std::stop_callback forward(stop, [&] { send(cancellation()); });
    awaited.await_all();
  }
  // A stop request may have come between the last answer and the callback's end.
  awaited.await_all();
  answers_ = nullptr;
  return take_failure();
}

void blocking_call_base::answer(message /*answered*/) noexcept {
  // Notifying under the lock keeps the caller from destroying the variable under us.
  const std::scoped_lock lock(answers_->mutex);
  --answers_->due;
  answers_->arrived.notify_one();
}

}  // namespace detail

result<runtime> runtime::start(const runtime_options& options) {
  auto machine = detail::topology::of_this_machine();
  if (!machine) return std::move(machine).error();
  auto plan = (*machine)->place(options, (*machine)->allowance());
  if (!plan) return std::move(plan).error();

  auto threads = std::make_unique<detail::shard_threads>(*std::move(plan));
  if (result<> started = threads->start(**machine, options); !started) return started.error();
  return runtime(std::move(threads));
}

runtime::runtime(std::unique_ptr<detail::shard_threads> threads) noexcept
    : threads_(std::move(threads)) {}

runtime::runtime(runtime&& other) noexcept = default;

runtime& runtime::operator=(runtime&& other) noexcept {
  runtime taken(std::move(other));
  std::swap(threads_, taken.threads_);
  return *this;
}

runtime::~runtime() {
  stop();
}

void runtime::stop(duration grace) noexcept {
  if (threads_) threads_->stop(grace);
}

unsigned runtime::shard_count() const noexcept {
  return static_cast<unsigned>(threads_->plan().seats.size());
}

unsigned runtime::cpu_of(unsigned shard) const noexcept {
  return threads_->plan().seats[threads_->at(shard).index()].cpu;
}

const counters& runtime::counters_of(unsigned shard) const noexcept {
  return threads_->at(shard).tally();
}

const std::vector<std::string>& runtime::warnings() const noexcept {
  return threads_->plan().warnings;
}

detail::shard& runtime::first_shard() const noexcept {
  detail::require(threads_ && threads_->running(), "run() was called on a stopped runtime");
  return threads_->at(0);
}

}  // namespace pinshard
