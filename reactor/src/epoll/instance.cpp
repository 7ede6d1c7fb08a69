// Opens an epoll instance, changes what it watches, and waits on it.
#include "instance.hpp"

#include "../kernel_driver.hpp"

#include <pinshard/reactor/detail/require.hpp>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace pinshard::detail::epoll {
namespace {

// By default the kernel may add 50 microseconds to epoll's timeouts. It adds none to a ring's.
constexpr unsigned long timer_slack_ns = 1000;

error explain_failure_to_start(int number) {
  if (number != EMFILE) return error::from_errno(number, "setting up epoll");
  return {{number, std::system_category()}, too_few_open_files()};
}

}  // namespace

result<> instance::open() {
  epoll_ = descriptor(epoll_create1(EPOLL_CLOEXEC));
  if (!epoll_) return explain_failure_to_start(errno);
  doorbell_ = descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!doorbell_) return explain_failure_to_start(errno);
  // Every write is an edge, so nobody needs to read the counter back.
  epoll_event rung{.events = EPOLLIN | EPOLLET, .data = {.fd = doorbell}};
  if (epoll_ctl(epoll_.number(), EPOLL_CTL_ADD, doorbell_.number(), &rung) != 0) {
    return explain_failure_to_start(errno);
  }
  slack_before_ = prctl(PR_GET_TIMERSLACK, 0UL, 0UL, 0UL, 0UL);
  if (slack_before_ > 0) prctl(PR_SET_TIMERSLACK, timer_slack_ns, 0UL, 0UL, 0UL);
  return {};
}

void instance::close() noexcept {
  epoll_.close();
  if (const int slack = std::exchange(slack_before_, 0); slack > 0) {
    prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(slack), 0UL, 0UL, 0UL);
  }
}

/// The guess is wrong if someone closed a descriptor while it was being watched.
int instance::watch(int target, std::uint32_t events, bool known) noexcept {
  epoll_event wanted{.events = events, .data = {.fd = target}};
  const auto change = [&](bool modify) {
    return epoll_ctl(epoll_.number(), modify ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, target, &wanted) == 0;
  };
  if (change(known) || (errno == (known ? ENOENT : EEXIST) && change(!known))) return 0;
  return errno;
}

void instance::ignore(int target) noexcept {
  epoll_ctl(epoll_.number(), EPOLL_CTL_DEL, target, nullptr);
}

void instance::look(duration timeout) noexcept {
  tally_->add(shard_counter::kernel_entries);
  const int count = wait_for_events(timeout);
  if (count >= 0) [[likely]] {
    count_ = static_cast<std::size_t>(count);
  } else if (errno != EINTR) {
    panic("waiting on epoll failed", std::system_category().message(errno).c_str());
  }
}

/// epoll_wait counts in milliseconds, which is too coarse for the timers.
int instance::wait_for_events(duration timeout) noexcept {
  if (timeout <= 0ns || timeout == forever) {
    return epoll_wait(epoll_.number(), events_.data(), max_events, timeout == forever ? -1 : 0);
  }
  const timespec span{.tv_sec = timeout / 1s, .tv_nsec = (timeout % 1s).count()};
  if (has_pwait2_) {
    const long count =
        syscall(SYS_epoll_pwait2, epoll_.number(), events_.data(), max_events, &span, nullptr, 0UL);
    if (count >= 0 || errno == EINTR) return static_cast<int>(count);
    // It came with Linux 5.11, and a seccomp profile that is older may give any errno.
    has_pwait2_ = false;
  }
  pollfd self{.fd = epoll_.number(), .events = POLLIN, .revents = 0};
  const int ready = ppoll(&self, 1, &span, nullptr);
  return ready <= 0 ? ready : epoll_wait(epoll_.number(), events_.data(), max_events, 0);
}

void instance::wake() noexcept {
  eventfd_write(doorbell_.number(), 1);
}

}  // namespace pinshard::detail::epoll
