// One io_uring instance: its set-up, its queues and the system call that drives them.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/counters.hpp>
#include <pinshard/reactor/driver_options.hpp>
#include <pinshard/reactor/result.hpp>

#include <liburing.h>

namespace pinshard::detail::uring {

/// The cause and the remedy, for an errno from setting up a driver.
error explain_failure_to_start(int number);

/// Belongs to the thread that opens it.
class ring {
 public:
  explicit ring(shard_counters& tally) noexcept : tally_(&tally) {}
  ring(ring&&) = delete;
  ring& operator=(ring&&) = delete;
  ~ring() { close(); }

  result<> open(unsigned entries, const uring_features& wanted);
  void close() noexcept;

  /// Lends the kernel `buffers` as buffer group 0.
  result<> register_buffers(io_uring_buf_ring* buffers, unsigned entries);

  /// Makes an empty table of direct descriptors, if the kernel is fit for it, and gives its size.
  unsigned register_descriptor_table() noexcept;

  /// Bounds the kernel's threads that make this ring's blocking calls, and says where they may run.
  void confine_workers() noexcept;

  /// The next free submission. If the queue is full, what it holds is submitted first.
  io_uring_sqe& next_submission() noexcept {
    io_uring_sqe* free = io_uring_get_sqe(&ring_);
    if (free == nullptr) [[unlikely]] {
      submit_all();
      free = io_uring_get_sqe(&ring_);
    }
    return *free;
  }

  /// Hands every queued submission to the kernel, and takes no completions.
  void submit_all() noexcept;
  /// Submits, and lets the kernel post completions. With none, sleeps for up to `timeout`.
  void enter(duration timeout) noexcept;

  [[nodiscard]] bool has_submissions() const noexcept { return io_uring_sq_ready(&ring_) != 0; }
  [[nodiscard]] bool has_completions() const noexcept {
    constexpr unsigned held_back = IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW;
    return (IO_URING_READ_ONCE(*ring_.sq.kflags) & held_back) != 0 ||
           io_uring_cq_ready(&ring_) != 0;
  }

  /// Right after enter(): whether the kernel says that it has work, and yet has posted nothing.
  [[nodiscard]] bool announces_in_vain() const noexcept {
    return io_uring_cq_ready(&ring_) == 0 && has_completions();
  }

  /// Shows and removes each posted completion. `visit` may submit.
  template <class Visitor>
  void consume_completions(Visitor visit) noexcept {
    const unsigned first = *ring_.cq.khead;
    const unsigned count = io_uring_cq_ready(&ring_);
    for (unsigned i = 0; i != count; ++i) visit(ring_.cq.cqes[(first + i) & ring_.cq.ring_mask]);
    io_uring_cq_advance(&ring_, count);
  }

 private:
  void call_kernel(unsigned wait_for, unsigned flags, io_uring_getevents_arg* timeout) noexcept;

  io_uring ring_{};
  shard_counters* tally_;
  unsigned enter_flags_ = 0;
  bool open_ = false;
  bool has_buffers_ = false;
};

}  // namespace pinshard::detail::uring
