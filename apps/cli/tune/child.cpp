// The tuner's side of a keeper.
#include "child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <sstream>

namespace tune {
namespace {

using cli::owned_fd;

/// A pipe holds no more by default, so one read empties it.
constexpr std::size_t pipe_size = std::size_t{64} * 1024;
constexpr std::size_t max_kept = 4 * pipe_size;

bool open_pipe(owned_fd& ours, owned_fd& theirs) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  ours = owned_fd(ends[0]);
  theirs = owned_fd(ends[1]);
  return fcntl(ours.number(), F_SETFL, O_NONBLOCK) == 0;
}

}  // namespace

child::child(const launch& wanted) {
  if (!start(wanted)) ended_ = ending{.how = ending::cause::not_started, .number = errno};
}

bool child::start(const launch& wanted) {
  owned_fd output;
  owned_fd log;
  std::array<int, 2> ends{};
  if (!open_pipe(output_.source, output) || !open_pipe(log_.source, log) ||
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    return false;
  }
  lifeline_ = owned_fd(ends[0]);
  const owned_fd far_end(ends[1]);
  keeper_ = fork();
  if (keeper_ == 0) {
    become_keeper(wanted,
                  {.output = output.number(), .log = log.number(), .lifeline = far_end.number()});
  }
  return keeper_ > 0;
}

child::~child() {
  lifeline_ = owned_fd();
  if (keeper_ > 0) waitpid(keeper_, nullptr, 0);
}

std::array<pollfd, 3> child::descriptors() const noexcept {
  const auto readable = [](const owned_fd& source) {
    return pollfd{.fd = source.number(), .events = POLLIN, .revents = 0};
  };
  return {readable(lifeline_), readable(output_.source), readable(log_.source)};
}

void child::take_in() {
  // The ending first: all that the program wrote is then in the pipes.
  if (!ended_) {
    // If the keeper has gone without a word, the kernel has killed the program.
    ending told{.how = ending::cause::killed, .number = SIGKILL};
    if (read(lifeline_.number(), &told, sizeof told) >= 0) ended_ = told;
  }
  if (ended_) lifeline_ = owned_fd();
  output_.take_in();
  log_.take_in();
}

void child::stream::take_in() {
  if (!source) return;
  std::array<char, pipe_size> piece;
  const ssize_t size = read(source.number(), piece.data(), piece.size());
  if (size == 0) source = owned_fd();
  if (size > 0) text.append(piece.data(), static_cast<std::size_t>(size));
  if (text.size() > 2 * max_kept) text.erase(0, text.size() - max_kept);
}

std::string child::describe_end() const {
  if (!ended_) return "is still running";
  const auto [how, number] = *ended_;
  if (how == ending::cause::not_started) {
    return fmt::format("could not be started: {}", std::strerror(number));
  }
  if (how == ending::cause::exited) return fmt::format("exited with {}{}", number, last_words());
  return fmt::format("was killed by signal {} ({}){}", number, strsignal(number), last_words());
}

std::string child::last_words() const {
  constexpr std::size_t max_lines = 3;
  constexpr std::size_t longest_line = 300;
  words last;
  std::istringstream lines(log());
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) last.push_back(line.substr(0, longest_line));
    if (last.size() > max_lines) last.erase(last.begin());
  }
  if (last.empty()) return {};
  std::ranges::transform(last, last.begin(), printable);
  return fmt::format(", after writing: {}", fmt::join(last, " | "));
}

}  // namespace tune
