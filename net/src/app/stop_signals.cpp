// A signal handler, and the thread that does what a handler may not.
#include "stop_signals.hpp"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

namespace pinshard::detail {
namespace {

sem_t wake_watcher;
std::atomic<bool> signalled = false;

void on_signal(int number) {
  if (signalled.exchange(true)) _exit(128 + number);
  const int interrupted_errno = errno;
  sem_post(&wake_watcher);
  errno = interrupted_errno;
}

}  // namespace

stop_signals::stop_signals() {
  sem_init(&wake_watcher, 0, 0);
  signalled = false;
  watcher_ = std::thread([this] {
    pthread_setname_np(pthread_self(), "signals");
    while (sem_wait(&wake_watcher) != 0) continue;
    if (!signalled) return;
    stop_.request_stop();
    // Stays until it is joined: after a second signal, TSan calls a finished thread a leak.
    while (sem_wait(&wake_watcher) != 0) continue;
  });

  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &old_interrupt_);
  sigaction(SIGTERM, &action, &old_terminate_);
}

stop_signals::~stop_signals() {
  sigaction(SIGINT, &old_interrupt_, nullptr);
  sigaction(SIGTERM, &old_terminate_, nullptr);
  sem_post(&wake_watcher);
  watcher_.join();
}

}  // namespace pinshard::detail
