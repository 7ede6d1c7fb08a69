// Terminal modes, escape sequences, keys and job control.
#include "screen.hpp"

#include <pinshard/net/units.hpp>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace top {
namespace {

using namespace pinshard;

// The alternate screen, no cursor, and no wrapping of a frame that was made for a wider window.
constexpr std::string_view enter_codes = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave_codes = "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l";

constexpr std::int64_t max_columns = 10'000;
constexpr std::size_t usual_rows = 24;
// What the heading and the other fixed lines take.
constexpr std::size_t rows_without_shards = 6;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Zeros if there is no terminal, or it does not know.
winsize terminal_size() {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size;
}

bool in_foreground() {
  const pid_t front = tcgetpgrp(STDOUT_FILENO);
  // A terminal that does not control this process has no background for it to be in.
  return front < 0 || front == getpgrp();
}

/// A terminal that has gone is noticed by its signal or by its keyboard.
void emit(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room{.fd = STDOUT_FILENO, .events = POLLOUT, .revents = 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

std::string_view attributes_of(style look, bool coloured) {
  constexpr std::array<std::string_view, 5> codes{"", "1", "4", "2", "1;7"};
  return look == style::alarm && coloured ? "1;7;31" : codes.at(static_cast<std::size_t>(look));
}

sigset_t set_of(std::initializer_list<int> numbers) {
  sigset_t set{};
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

/// One byte, or an escape sequence up to its final one.
std::size_t key_length(std::string_view keys) {
  if (!keys.starts_with("\x1b[") && !keys.starts_with("\x1bO")) return 1;
  return std::min(keys.find_first_not_of("0123456789;", 2), keys.size() - 1) + 1;
}

}  // namespace

std::size_t output_width() {
  if (const winsize size = terminal_size(); size.ws_col != 0) return size.ws_col;
  return static_cast<std::size_t>(parse_integer(variable("COLUMNS"), 1, max_columns).value_or(80));
}

bool screen::available() {
  const std::string_view kind = variable("TERM");
  return isatty(STDOUT_FILENO) != 0 && !kind.empty() && kind != "dumb" && in_foreground();
}

screen::screen(const view& seen) : seen_(&seen), coloured_(variable("NO_COLOR").empty()) {
  const sigset_t taken = set_of(
      {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH});
  signals_ = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
  if (signals_ < 0) throw std::system_error(errno, std::system_category(), "watching for signals");
  pthread_sigmask(SIG_BLOCK, &taken, &users_signals_);
  tcgetattr(STDOUT_FILENO, &users_modes_);
}

screen::~screen() {
  give_back();
  close(signals_);
  pthread_sigmask(SIG_SETMASK, &users_signals_, nullptr);
}

void screen::take_over() {
  termios modes = users_modes_;
  modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  modes.c_cc[VMIN] = 1;
  modes.c_cc[VTIME] = 0;
  tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
  emit(enter_codes);
  held_ = true;
}

void screen::give_back() {
  if (!std::exchange(held_, false)) return;
  emit(leave_codes);
  tcsetattr(STDOUT_FILENO, TCSANOW, &users_modes_);
}

void screen::suspend() {
  give_back();
  const sigset_t stop = set_of({SIGTSTP});
  raise(SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);  // returns when the process is continued
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
}

void screen::draw() {
  if (!in_foreground()) return;
  if (!held_) take_over();
  const std::size_t rows = terminal_size().ws_row;
  room_.columns = output_width();
  room_.rows = rows != 0 ? rows : usual_rows;
  std::vector<line> lines = compose(*seen_, room_);
  lines.resize(*room_.rows);
  std::string picture;
  for (std::size_t row = 0; row != lines.size(); ++row) {
    picture += fmt::format("\x1b[{}H\x1b[2K\x1b[{}m{}\x1b[m", row + 1,
                           attributes_of(lines[row].look, coloured_), lines[row].text);
  }
  emit(picture);
}

bool screen::obey_signal() {
  signalfd_siginfo signal{};
  if (read(signals_, &signal, sizeof(signal)) < 0) return true;
  if (signal.ssi_signo == SIGTSTP) {
    suspend();
  } else if (signal.ssi_signo == SIGCONT) {
    // After a SIGSTOP, which cannot be caught, the shell has put its own modes back.
    held_ = false;
  } else if (signal.ssi_signo != SIGWINCH) {
    return false;
  }
  return true;
}

void screen::scroll_by(std::string_view key) {
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, key) != names.end();
  };
  const std::size_t page =
      std::max(room_.rows.value_or(0), rows_without_shards + 1) - rows_without_shards;
  std::size_t& skipped = room_.skipped;
  if (is({"j", "\x1b[B", "\x1bOB"})) skipped += 1;
  if (is({"k", "\x1b[A", "\x1bOA"})) skipped -= std::min(skipped, 1UZ);
  if (is({" ", "\x1b[6~"})) skipped += page;
  if (is({"b", "\x1b[5~"})) skipped -= std::min(skipped, page);
}

bool screen::obey_keys() {
  std::array<char, 256> typed{};
  const ssize_t got = read(STDIN_FILENO, typed.data(), typed.size());
  if (got <= 0) return got < 0 && (errno == EINTR || errno == EAGAIN);
  for (std::string_view keys(typed.data(), static_cast<std::size_t>(got)); !keys.empty();) {
    const std::string_view key = keys.substr(0, key_length(keys));
    if (key == "q" || key == "Q") return false;
    scroll_by(key);
    keys.remove_prefix(key.size());
  }
  return true;
}

result<> screen::wait(pollfd wanted, admin_client::deadline limit) {
  for (;;) {
    const int keyboard = held_ && isatty(STDIN_FILENO) != 0 ? STDIN_FILENO : -1;
    std::array<pollfd, 3> watched{{{signals_, POLLIN, 0}, {keyboard, POLLIN, 0}, wanted}};
    const duration left = std::max<duration>(limit - std::chrono::steady_clock::now(), 0ns);
    const timespec span{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
    if (ppoll(watched.data(), watched.size(), &span, nullptr) < 0) {
      if (errno == EINTR) continue;
      return error::from_errno(errno, "waiting");
    }
    const auto& [signals, keys, other] = watched;
    // One at a time, since a signal may change who has the keyboard.
    if (signals.revents != 0 || keys.revents != 0) {
      if (!(signals.revents != 0 ? obey_signal() : obey_keys())) return errc::cancelled;
      draw();
    }
    if (other.revents != 0) return {};
    if (left == 0ns) return errc::timed_out;
  }
}

}  // namespace top
