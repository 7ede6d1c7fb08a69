// The system call behind each kind of request.
#include "performer.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>

namespace pinshard::detail::epoll {
namespace {

/// For accept and connect, which have no flag like MSG_DONTWAIT.
bool make_nonblocking(int socket) noexcept {
  int on = 1;
  return ioctl(socket, FIONBIO, &on) == 0;
}

}  // namespace

progress performer::finish(operation& owner) noexcept {
  completions_.push_back({.owner = &owner, .last = true});
  return progress::finished;
}

std::size_t performer::deliver() noexcept {
  std::size_t settled = 0;
  for (completion& each : completions_) {
    operation& owner = *each.owner;
    if (!each.data.empty()) owner.on_data(std::move(each.data));
    if (each.has_value) owner.on_result(each.value);
    if (!each.last) continue;
    owner.state.busy = false;
    owner.state.cancelled = false;
    ++settled;
    owner.on_settled();
  }
  completions_.clear();
  return settled;
}

progress performer::blocked_or_failed(const order& asked, int number) noexcept {
  return number == EAGAIN || number == EINTR ? progress::blocked : finish(*asked.owner, -number);
}

/// Another process that has the listener may take the connection first. It shares the mode too, and
/// may have changed it, so that is set every time. A ring's accept works in either mode.
progress performer::accept(const order& asked) noexcept {
  if (!make_nonblocking(asked.target)) return finish(*asked.owner, -errno);
  for (unsigned count = 0; count != max_accepts; ++count) {
    const int socket = accept4(asked.target, nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0) return blocked_or_failed(asked, errno);
    tally_->add(shard_counter::accepts);
    if (asked.what == action::accept_one) return finish(*asked.owner, socket);
    completions_.push_back({.owner = asked.owner, .value = socket, .has_value = true});
  }
  return progress::paused;
}

progress performer::connect(order& asked) noexcept {
  const auto* peer = static_cast<const sockaddr*>(asked.data);
  if (make_nonblocking(asked.target) &&
      ::connect(asked.target, peer, static_cast<socklen_t>(asked.size)) == 0) {
    return finish(*asked.owner, 0);
  }
  if (errno != EINPROGRESS) return finish(*asked.owner, -errno);
  asked.what = action::finish_connecting;
  return progress::blocked;
}

/// Connecting again tells a handshake that goes on from one that is done, which SO_ERROR does not.
progress performer::finish_connecting(const order& asked) noexcept {
  const auto* peer = static_cast<const sockaddr*>(asked.data);
  if (::connect(asked.target, peer, static_cast<socklen_t>(asked.size)) == 0 || errno == EISCONN) {
    return finish(*asked.owner, 0);
  }
  return errno == EALREADY ? progress::blocked : finish(*asked.owner, -errno);
}

ssize_t performer::send_pieces(int socket, const buffer_queue& data) noexcept {
  msghdr message{};
  message.msg_iov = pieces_.data();
  data.for_each_piece([&](std::span<std::byte> piece) {
    pieces_[message.msg_iovlen++] = {.iov_base = piece.data(), .iov_len = piece.size()};
    return message.msg_iovlen < pieces_.size();
  });
  return or_negated_errno(sendmsg(socket, &message, send_flags));
}

/// Unlike epoll, poll(2) also answers for a regular file, and for the file that has the number now.
progress performer::poll(const order& asked) noexcept {
  const short wanted = asked.writes() ? POLLOUT : POLLIN;
  pollfd question{.fd = asked.target, .events = wanted, .revents = 0};
  if (::poll(&question, 1, 0) < 0) return blocked_or_failed(asked, errno);
  if (asked.target < 0 || (question.revents & POLLNVAL) != 0) return finish(*asked.owner, -EBADF);
  return question.revents != 0 ? finish(*asked.owner, question.revents) : progress::blocked;
}

}  // namespace pinshard::detail::epoll
