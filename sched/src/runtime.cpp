// The runtime object.
#include <pinshard/sched/runtime.hpp>

#include "shard_options.hpp"
#include "shard_threads.hpp"

namespace pinshard {

result<runtime> runtime::start(const runtime_options& options) {
  if (error wrong = detail::check(options)) return wrong;
  auto machine = detail::topology::of_this_machine();
  if (!machine) return std::move(machine).error();
  auto plan = (*machine)->place(options, (*machine)->allowance());
  if (!plan) return std::move(plan).error();

  auto threads = std::make_unique<detail::shard_threads>(*plan, options);
  result<> started = threads->start(**machine, options);
  if (options.driver.backend == backend::automatic && threads->uring_refusal()) {
    // All start again, so that they are alike even if locked memory ran out only for the last.
    plan->warnings.push_back("falling back to epoll, because " +
                             threads->uring_refusal().message());
    runtime_options on_epoll = options;
    on_epoll.driver.backend = backend::epoll;
    threads = std::make_unique<detail::shard_threads>(*std::move(plan), on_epoll);
    started = threads->start(**machine, on_epoll);
  } else if (const error& refusal = threads->uring_refusal()) {
    return error(refusal.code(), refusal.message() + "; or choose the epoll backend");
  }
  if (!started) return started.error();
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

const shard_counters& runtime::counters_of(unsigned shard) const noexcept {
  return threads_->at(shard).tally();
}

const std::vector<std::string>& runtime::warnings() const noexcept {
  return threads_->plan().warnings;
}

runtime_handle runtime::handle() const noexcept {
  detail::require(threads_ != nullptr, "a runtime was used after it was moved from");
  return runtime_handle(threads_->commons().gate);
}

}  // namespace pinshard
