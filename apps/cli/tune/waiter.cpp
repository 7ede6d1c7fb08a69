// Polls the children and the signals.
#include "waiter.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>

#include <csignal>
#include <vector>

namespace tune {
namespace {

using namespace pinshard;

constexpr int tick_ms = 100;

/// Otherwise a child's pipe could take the number of a standard stream.
void occupy_closed_standard_streams() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

cli::owned_fd take_over_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Under nohup it is ignored, and blocking it would bring it back.
  struct sigaction on_hang_up{};
  sigaction(SIGHUP, nullptr, &on_hang_up);
  if (on_hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  cli::owned_fd source(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  // Without it a signal just kills the tuner, and the keepers clean up.
  if (source) sigprocmask(SIG_BLOCK, &signals, nullptr);
  return source;
}

}  // namespace

waiter::waiter(duration budget, std::function<void(duration)> on_tick)
    : budget_(budget), on_tick_(std::move(on_tick)) {
  occupy_closed_standard_streams();
  // If this was inherited as ignored, no child could be waited for.
  std::signal(SIGCHLD, SIG_DFL);
  signals_ = take_over_stop_signals();
}

result<bool> waiter::wait(std::initializer_list<child*> children, const std::function<bool()>& done,
                          duration patience) {
  for (const duration began = elapsed();;) {
    if (signalfd_siginfo caught; read(signals_.number(), &caught, sizeof caught) > 0) {
      signal_received_ = static_cast<int>(caught.ssi_signo);
      return error(errc::cancelled, "interrupted: nothing was written");
    }
    std::vector<pollfd> watched{{.fd = signals_.number(), .events = POLLIN, .revents = 0}};
    for (child* each : children) {
      each->take_in();
      for (const pollfd& source : each->descriptors()) watched.push_back(source);
    }
    if (done()) return true;
    if (elapsed() - began >= patience) return false;
    if (elapsed() >= budget_) return errc::timed_out;
    on_tick_(elapsed());
    poll(watched.data(), watched.size(), tick_ms);
  }
}

duration waiter::elapsed() const {
  return std::chrono::steady_clock::now() - began_;
}

}  // namespace tune
