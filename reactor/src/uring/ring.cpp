// Opens a ring, explains why it could not be opened, and enters the kernel.
#include "ring.hpp"

#include "../kernel_driver.hpp"

#include <pinshard/reactor/detail/require.hpp>

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <numeric>
#include <string>
#include <thread>

namespace pinshard::detail::uring {
namespace {

// From Linux 6.14 and 6.15, and missing from older headers.
constexpr unsigned feature_rw_attributes = 1U << 16U;
constexpr unsigned feature_no_iowait = 1U << 17U;
constexpr unsigned enter_no_iowait = 1U << 7U;

// A multishot posts many completions for one submission, and an overflow ends it.
constexpr unsigned completions_per_entry = 4;

// liburing maps rings by raw system calls, so TSan does not see an address pass from one thread's
// closed ring to another's new one. This counter shows it that order.
std::atomic<unsigned> rings_closed = 0;

std::string cause_and_remedy(int number) {
  switch (number) {
    case ENOSYS:
      return "this kernel has no io_uring, or seccomp hides it: run on Linux 6.1 or later, and in "
             "a container allow io_uring_setup, io_uring_enter and io_uring_register";
    case EPERM:
    case EACCES:
      return "io_uring is forbidden here: allow io_uring_setup, io_uring_enter and "
             "io_uring_register in the seccomp profile, and set sysctl kernel.io_uring_disabled=0";
    case EINVAL:
      return "this kernel's io_uring is too old: run on Linux 6.1 or later";
    case ENOMEM:
      return "there is no memory for io_uring, with the limit on locked memory (memlock) at " +
             soft_limit(RLIMIT_MEMLOCK, 1024) +
             " KiB: raise it with ulimit -l, or use fewer shards or ring entries";
    case EMFILE:
      return too_few_open_files();
    default:
      return "setting up io_uring: " + std::system_category().message(number);
  }
}

/// The kernel frees a closed ring's locked memory some milliseconds later, so a runtime that
/// follows another closely may have to wait for it.
template <class Attempt>
result<> with_patience_for_memory(Attempt attempt) {
  int outcome = attempt();
  for (duration pause = 1ms; outcome == -ENOMEM && pause < 200ms; pause *= 2) {
    std::this_thread::sleep_for(pause);
    outcome = attempt();
  }
  if (outcome >= 0) return {};
  return explain_failure_to_start(-outcome);
}

}  // namespace

error explain_failure_to_start(int number) {
  return {{number, std::system_category()}, cause_and_remedy(number)};
}

result<> ring::open(unsigned entries, const uring_features& wanted) {
  result<> opened = with_patience_for_memory([&] {
    io_uring_params parameters{};
    parameters.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                       IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE;
    parameters.cq_entries = entries * completions_per_entry;
    return io_uring_queue_init_params(entries, &ring_, &parameters);
  });
  if (!opened) return opened;
  open_ = true;
  (void)rings_closed.load(std::memory_order_acquire);
  // A seccomp profile may forbid this call alone, and later there is no way back.
  const int entered = io_uring_enter2(static_cast<unsigned>(ring_.ring_fd), 0, 0, 0, nullptr, 0);
  if (entered < 0) return explain_failure_to_start(-entered);

  // Submissions are used in order, so the kernel's table of indices never changes.
  if (ring_.sq.array != nullptr) {
    std::iota(ring_.sq.array, ring_.sq.array + ring_.sq.ring_entries, 0U);
  }
  if (wanted.registered_ring && io_uring_register_ring_fd(&ring_) == 1) {
    enter_flags_ |= IORING_ENTER_REGISTERED_RING;
  }
  if (wanted.no_iowait && (ring_.features & feature_no_iowait) != 0) {
    enter_flags_ |= enter_no_iowait;
  }
  return {};
}

void ring::close() noexcept {
  if (std::exchange(has_buffers_, false)) io_uring_unregister_buf_ring(&ring_, 0);
  rings_closed.fetch_add(1, std::memory_order_release);
  if (std::exchange(open_, false)) io_uring_queue_exit(&ring_);
}

result<> ring::register_buffers(io_uring_buf_ring* buffers, unsigned entries) {
  io_uring_buf_reg registration{};
  registration.ring_addr = reinterpret_cast<std::uintptr_t>(buffers);
  registration.ring_entries = entries;
  result<> registered = with_patience_for_memory(
      [&] { return io_uring_register_buf_ring(&ring_, &registration, 0); });
  has_buffers_ = static_cast<bool>(registered);
  return registered;
}

// Before Linux 6.13 a removed entry stays open until every older request that used the table has
// ended, so one stalled send would keep other connections from closing. No flag announces the
// change, so this asks for one from the next release.
unsigned ring::register_descriptor_table() noexcept {
  constexpr rlim_t largest_table = 65'536;
  if ((ring_.features & feature_rw_attributes) == 0) return 0;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const auto size = static_cast<unsigned>(std::min(files.rlim_cur, largest_table));
  return io_uring_register_files_sparse(&ring_, size) == 0 ? size : 0;
}

// Left alone, every ring has up to four for each CPU of the machine, and newer kernels keep them
// all on the CPU to which the shard is pinned. They do so with any mask that includes that CPU, so
// this one has the process's others. If the kernel refuses, its defaults still work.
void ring::confine_workers() noexcept {
  constexpr unsigned most_for_files = 4;
  constexpr unsigned unchanged = 0;
  std::array<unsigned, 2> most{most_for_files, unchanged};
  io_uring_register_iowq_max_workers(&ring_, most.data());

  std::array<cpu_set_t, 8> allowed{};  // Linux has at most 8,192 CPUs
  if (sched_getaffinity(getpid(), sizeof allowed, allowed.data()) != 0) return;
  if (CPU_COUNT_S(sizeof allowed, allowed.data()) > 1) {
    CPU_CLR_S(static_cast<std::size_t>(sched_getcpu()), sizeof allowed, allowed.data());
  }
  io_uring_register_iowq_aff(&ring_, sizeof allowed, allowed.data());
}

void ring::submit_all() noexcept {
  while (has_submissions()) call_kernel(0, 0, nullptr);
}

void ring::enter(duration timeout) noexcept {
  if (timeout <= 0ns || timeout == forever) {
    call_kernel(timeout == forever ? 1 : 0, IORING_ENTER_GETEVENTS, nullptr);
    return;
  }
  __kernel_timespec span{.tv_sec = timeout / 1s, .tv_nsec = (timeout % 1s).count()};
  io_uring_getevents_arg argument{};
  argument.ts = reinterpret_cast<std::uintptr_t>(&span);
  call_kernel(1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &argument);
}

// liburing's own calls cannot pass the no-iowait flag before version 2.10.
void ring::call_kernel(unsigned wait_for, unsigned flags,
                       io_uring_getevents_arg* timeout) noexcept {
  ring_.sq.sqe_head = ring_.sq.sqe_tail;
  io_uring_smp_store_release(ring_.sq.ktail, ring_.sq.sqe_tail);

  tally_->add(shard_counter::kernel_entries);
  const int outcome =
      io_uring_enter2(static_cast<unsigned>(ring_.enter_ring_fd), io_uring_sq_ready(&ring_),
                      wait_for, flags | enter_flags_, reinterpret_cast<sigset_t*>(timeout),
                      timeout != nullptr ? sizeof(*timeout) : 0);
  if (outcome >= 0) [[likely]] {
    return;
  }
  // After any of these, what was not submitted is still queued and goes with the next call.
  const int number = -outcome;
  if (number == ETIME || number == EINTR || number == EAGAIN || number == EBUSY) return;
  panic("io_uring_enter failed", std::system_category().message(number).c_str());
}

}  // namespace pinshard::detail::uring
