// One shard's bounded queue of jobs, from which other shards steal.
#pragma once

#include <pinshard/sched/detail/mailbox.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace pinshard::detail {

/// A ring that only its owner adds to, at the tail, and that anyone takes from, at the head.
///
/// A taker reads the slots first and then claims them by moving the head. If the owner has reused
/// a slot meanwhile, the head has moved too, so the claim fails and the reading is thrown away.
/// Positions count every job ever queued and never wrap, so a head cannot come back.
///
/// `Platform` supplies the job, the atomics and the capacity, so that a model checker can run this
/// very code.
template <class Platform>
class job_queue {
 public:
  using job = typename Platform::job;
  using position = std::uint64_t;
  static constexpr std::size_t capacity = Platform::queue_capacity;

  /// Only the owner. False if the queue is full.
  [[nodiscard]] bool push(job& added) noexcept {
    const position tail = tail_.load(std::memory_order_relaxed);
    if (tail - head_.load(std::memory_order_acquire) == capacity) return false;
    slots_[tail % capacity].store(&added, std::memory_order_relaxed);
    // In the single order of all that parking shards do: see job_dealer.
    tail_.store(tail + 1, std::memory_order_seq_cst);
    return true;
  }

  /// Any thread. Takes the older half, rounded up and as far as it fits, and says how many.
  std::size_t take_half(std::span<job*> into) noexcept {
    for (position head = head_.load(std::memory_order_acquire);;) {
      const position queued = tail_.load(std::memory_order_acquire) - head;
      const std::size_t count = std::min<position>(queued - (queued / 2), into.size());
      if (count == 0) return 0;
      for (std::size_t i = 0; i != count; ++i) {
        into[i] = slots_[(head + i) % capacity].load(std::memory_order_relaxed);
      }
      if (head_.compare_exchange_strong(head, head + count, std::memory_order_acq_rel))
        return count;
    }
  }

  /// Any thread. The oldest job, or null.
  [[nodiscard]] job* pop() noexcept {
    job* oldest = nullptr;
    return take_half({&oldest, 1}) != 0 ? oldest : nullptr;
  }

  // Any thread. They may be out of date by the time they return.

  [[nodiscard]] position head() const noexcept { return head_.load(); }
  [[nodiscard]] position tail() const noexcept { return tail_.load(); }
  [[nodiscard]] std::size_t size() const noexcept {
    const position first = head();  // before the tail, so that it cannot be past it
    return std::min<position>(tail() - first, capacity);
  }

 private:
  template <class T>
  using atomic = typename Platform::template atomic<T>;

  alignas(cache_line) atomic<position> head_{0};
  atomic<position> tail_{0};
  alignas(cache_line) std::array<atomic<job*>, capacity> slots_{};
};

}  // namespace pinshard::detail
