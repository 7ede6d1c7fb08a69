// The jobs that no shard holds: those that overflowed, and those from other threads.
#pragma once

#include <pinshard/reactor/detail/intrusive_list.hpp>
#include <pinshard/sched/detail/mailbox.hpp>

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <span>

namespace pinshard::detail {

/// For any thread. It needs no limit of its own, since a job's links live in whoever awaits it.
template <class Platform>
class alignas(cache_line) global_queue {
 public:
  using job = typename Platform::job;

  void push(job& added) noexcept {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(added);
    size_.store(size_.load() + 1);
  }

  /// Takes the oldest: a fair share for one of `takers`, as far as it fits. Says how many.
  std::size_t take_share(std::span<job*> into, std::size_t takers) noexcept {
    if (size() == 0) return 0;
    const std::scoped_lock lock(mutex_);
    const std::size_t queued = size_.load();
    const std::size_t count = std::min((queued + takers - 1) / takers, into.size());
    for (job*& taken : into.first(count)) taken = &jobs_.pop_front();
    size_.store(queued - count);
    return count;
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_.load(); }

 private:
  typename Platform::template atomic<std::size_t> size_{0};  // written under the mutex
  typename Platform::mutex mutex_;
  intrusive_list<job, typename Platform::job_links> jobs_;
};

}  // namespace pinshard::detail
