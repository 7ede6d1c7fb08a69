// The handler, and the semaphore by which it wakes a watcher's thread.
#include "signal_watcher.hpp"

#include "../bell.hpp"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace pinshard::detail {

struct signal_inbox {
  sem_t bell{};
  std::atomic<bool> repeat_exits = false;
  std::atomic<bool> counted_one = false;
  std::atomic<bool> ever_signalled = false;
  std::atomic<bool> unread = false;
};

namespace {

constexpr int passed_on_mark = 0x70696e;

// Static, since a handler may still be running on some thread when its watcher goes. A watcher uses
// the inbox of its first signal.
std::array<signal_inbox, NSIG> inboxes;
std::array<std::atomic<signal_inbox*>, NSIG> inbox_for;

void on_signal(int number, siginfo_t* origin, void* /*context*/) {
  signal_inbox& inbox = *inbox_for[static_cast<std::size_t>(number)];
  const bool counts = origin->si_code != SI_QUEUE || origin->si_value.sival_int != passed_on_mark;
  if (counts && inbox.counted_one.exchange(true) && inbox.repeat_exits) _exit(128 + number);
  inbox.ever_signalled = true;
  inbox.unread = true;
  const int interrupted_errno = errno;
  sem_post(&inbox.bell);
  errno = interrupted_errno;
}

}  // namespace

signal_disposition::signal_disposition(int number, signal_handler handler) noexcept
    : number_(number) {
  struct sigaction action{};
  if (handler == ignore_signal) {
    action.sa_handler = SIG_IGN;
  } else {
    action.sa_sigaction = handler;
    action.sa_flags = SA_RESTART | SA_SIGINFO;
  }
  sigaction(number_, &action, &before_);
}

signal_disposition::~signal_disposition() {
  sigaction(number_, &before_, nullptr);
}

signal_watcher::signal_watcher(const char* thread_name, std::initializer_list<int> numbers,
                               on_repeat policy, reaction react)
    : inbox_(&inboxes[static_cast<std::size_t>(*numbers.begin())]) {
  sem_init(&inbox_->bell, 0, 0);
  inbox_->repeat_exits = policy == on_repeat::exit;
  inbox_->counted_one = false;
  inbox_->ever_signalled = false;
  inbox_->unread = false;

  for (const int number : numbers) {
    inbox_for[static_cast<std::size_t>(number)] = inbox_;
    handlers_.emplace_back(number, on_signal);
  }
  thread_ = std::thread([this, thread_name, react = std::move(react)] {
    pthread_setname_np(pthread_self(), thread_name);
    watch(react);
  });
}

signal_watcher::~signal_watcher() {
  ending_ = true;
  wake();
  thread_.join();
}

void signal_watcher::wake() noexcept {
  sem_post(&inbox_->bell);
}

bool signal_watcher::take_signal() noexcept {
  return inbox_->unread.exchange(false);
}

bool signal_watcher::ever_signalled() const noexcept {
  return inbox_->ever_signalled;
}

void signal_watcher::watch(const reaction& react) {
  for (moment next = moment::max();; next = react(take_signal())) {
    await_bell(inbox_->bell, next);
    if (ending_) return;
  }
}

void pass_signal_on(pid_t receiver, int number) noexcept {
  sigqueue(receiver, number, {.sival_int = passed_on_mark});
}

}  // namespace pinshard::detail
