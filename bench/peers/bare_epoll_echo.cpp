// A single-threaded echo server on bare epoll: the yardstick for the epoll driver.
//
// A request costs one recv and one send, through one buffer that stays in the cache. Sockets are
// level-triggered, so no recv is spent on finding one empty, and epoll_ctl is called again only for
// a peer that is slow to read.

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <unordered_map>

#include "peer.hpp"

namespace {

constexpr int max_events = 128;
constexpr std::size_t buffer_bytes = std::size_t{20} * 1024;

class server {
 public:
  explicit server(int listener) : listener_(listener) {
    bare::check_errno(fcntl(listener_, F_SETFL, O_NONBLOCK), "fcntl");
    watch(EPOLL_CTL_ADD, listener_, EPOLLIN);
  }

  [[noreturn]] void run() {
    for (std::array<epoll_event, max_events> events{};;) {
      const int count = epoll_wait(epoll_, events.data(), max_events, -1);
      if (count < 0 && errno == EINTR) continue;
      bare::check_errno(count, "epoll_wait");
      for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(count))) {
        serve(event.data.fd);
      }
    }
  }

 private:
  void serve(int socket) {
    if (socket == listener_) {
      accept_all();
    } else if (!unsent_.empty() && unsent_.contains(socket)) {
      send_the_rest(socket);
    } else {
      echo(socket);
    }
  }

  void accept_all() {
    for (;;) {
      const int socket = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK);
      if (socket < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
      watch(EPOLL_CTL_ADD, bare::check_errno(socket, "accept"), EPOLLIN);
    }
  }

  void echo(int socket) {
    const ssize_t size = recv(socket, buffer_.data(), buffer_.size(), 0);
    if (size <= 0) {
      if (size == 0 || errno != EAGAIN) close(socket);
      return;
    }
    const std::string_view rest =
        send_some(socket, {buffer_.data(), static_cast<std::size_t>(size)});
    if (rest.empty()) return;
    unsent_.emplace(socket, rest);
    watch(EPOLL_CTL_MOD, socket, EPOLLOUT);
  }

  void send_the_rest(int socket) {
    std::string& rest = unsent_.at(socket);
    rest.erase(0, rest.size() - send_some(socket, rest).size());
    if (!rest.empty()) return;
    unsent_.erase(socket);
    watch(EPOLL_CTL_MOD, socket, EPOLLIN);
  }

  /// Returns what is left. After a failure that is nothing, and the next recv ends the connection.
  static std::string_view send_some(int socket, std::string_view data) {
    const ssize_t sent = send(socket, data.data(), data.size(), MSG_NOSIGNAL);
    if (sent >= 0) return data.substr(static_cast<std::size_t>(sent));
    return errno == EAGAIN ? data : std::string_view();
  }

  void watch(int change, int socket, std::uint32_t events) const {
    epoll_event wanted{.events = events, .data = {.fd = socket}};
    bare::check_errno(epoll_ctl(epoll_, change, socket, &wanted), "epoll_ctl");
  }

  int listener_;
  int epoll_ = bare::check_errno(epoll_create1(0), "epoll_create1");
  std::array<char, buffer_bytes> buffer_{};
  std::unordered_map<int, std::string> unsent_;  // Such a socket is watched only for room.
};

std::string version() {
  utsname system{};
  bare::check_errno(uname(&system), "uname");
  return std::string("epoll of Linux ") + system.release;
}

void serve(std::span<char*> arguments) {
  peer::serve<server>(arguments, {.version = version()});
}

}  // namespace

int main(int argc, char** argv) {
  return bare::run_main(serve, argc, argv);
}
