// Connects to Unix sockets, and clears their files away.
#include "unix_socket.hpp"

#include "../socket_address.hpp"

#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/time.hpp>

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace pinshard::detail::kernel {
namespace {

constexpr duration shortest_pause = 1ms;
constexpr duration longest_pause = 50ms;

/// Gives 0 or an errno.
int try_to_connect(const descriptor& socket, const address& peer) noexcept {
  socket_address raw(peer);
  int nonblocking = 1;
  if (ioctl(socket.number(), FIONBIO, &nonblocking) != 0) return errno;
  if (::connect(socket.number(), raw.get(), raw.size) != 0) return errno;
  nonblocking = 0;
  return ioctl(socket.number(), FIONBIO, &nonblocking) == 0 ? 0 : errno;
}

std::optional<std::pair<dev_t, ino_t>> socket_at(const std::string& path) noexcept {
  struct stat status{};
  if (path.empty() || path.starts_with('@')) return {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) return {};
  return std::pair(status.st_dev, status.st_ino);
}

}  // namespace

// No event tells of room in a backlog. epoll would fail at once, and a ring would block a thread.
task<> connect_unix_socket(const descriptor& socket, address peer) {
  co_await check_cancelled().or_fail();
  for (duration pause = shortest_pause;; pause = std::min(2 * pause, longest_pause)) {
    const int number = try_to_connect(socket, peer);
    if (number == 0) co_return;
    if (number != EAGAIN) co_await fail(error::from_errno(number));
    co_await sleep_for(pause).or_fail();
  }
}

void remove_if_abandoned(const address& local) noexcept {
  if (!socket_at(local.path())) return;
  const descriptor probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (try_to_connect(probe, local) == ECONNREFUSED) unlink(local.path().c_str());
}

socket_file::socket_file(const address& local) : path_(local.path()), identity_(socket_at(path_)) {}

void socket_file::remove() const noexcept {
  if (identity_ && socket_at(path_) == identity_) unlink(path_.c_str());
}

}  // namespace pinshard::detail::kernel
