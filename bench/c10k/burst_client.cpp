// A closed-loop client, for echo or HTTP, that holds its connections open and runs a timed burst on
// demand.
//
// It makes one exchange on every connection and prints `ready`. Then each line of standard input, a
// number of milliseconds, runs one burst and prints `REQUESTS ELAPSED_NANOSECONDS`.

#include <unistd.h>

#include <array>
#include <chrono>
#include <iostream>
#include <vector>

#include "../peers/bare_uring.hpp"
#include "burst_script.hpp"

namespace {

using bare::operation;
using std::chrono::steady_clock;

constexpr unsigned max_connections = 25'000;  // One source address has about 28,000 ports.
constexpr unsigned max_message_bytes = 16U << 20U;
constexpr unsigned max_pipeline = 1024;
constexpr unsigned max_burst_ms = 60'000;
constexpr unsigned stall_limit_seconds = 10;
constexpr unsigned buffer_count = 256;

struct options {
  std::uint16_t port = 0;
  unsigned connections = 100;
  unsigned message_bytes = 64;
  unsigned http_pipeline = 0;  // 0 for echo
};

int connect_to_loopback(std::uint16_t port) {
  const int fd = bare::open_no_delay_socket();
  // Closing with a reset leaves no TIME_WAIT entries to use up the next run's ports.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  bare::check_errno(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "SO_LINGER");
  const timeval limit{.tv_sec = stall_limit_seconds, .tv_usec = 0};
  bare::check_errno(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit), "SO_SNDTIMEO");
  bare::check_errno(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), "SO_RCVTIMEO");
  const sockaddr_in address = bare::loopback_address(port);
  bare::check_errno(connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address),
                    "cannot connect");
  return fd;
}

/// Asks once, on a connection of its own, to learn how this server words its reply.
std::string sample_plaintext_reply(std::uint16_t port) {
  constexpr std::string_view request = burst::script::plaintext_request;
  const int fd = connect_to_loopback(port);
  bare::check_errno(static_cast<int>(send(fd, request.data(), request.size(), MSG_NOSIGNAL)),
                    "send");
  std::string reply;
  for (std::array<char, 1024> piece{}; !reply.ends_with(burst::script::plaintext_ending);) {
    const ssize_t size = recv(fd, piece.data(), piece.size(), 0);
    if (size <= 0) break;
    reply.append(piece.data(), static_cast<std::size_t>(size));
  }
  close(fd);
  return reply;
}

burst::script script_for(const options& settings) {
  if (settings.http_pipeline == 0) return burst::script::echo(settings.message_bytes);
  return burst::script::plaintext(sample_plaintext_reply(settings.port), settings.http_pipeline);
}

class client {
 public:
  explicit client(const options& settings)
      : script_(script_for(settings)), connections_(settings.connections) {
    std::vector<int> sockets(settings.connections);
    for (int& fd : sockets) fd = connect_to_loopback(settings.port);
    bare::check_result(io_uring_register_files(ring_.get(), sockets.data(), settings.connections),
                       "cannot register the sockets");
    for (unsigned socket = 0; socket < settings.connections; ++socket) {
      connections_[socket].window = script_.window_after(socket);
      bare::arm_receive(ring_, socket);
    }
  }

  /// Keeps one exchange in flight on each connection for `length`, waits for the last replies, and
  /// returns how many requests there were.
  std::uint64_t burst(std::chrono::milliseconds length) {
    const auto deadline = steady_clock::now() + length;
    requests_ = 0;
    for (unsigned socket = 0; socket < connections_.size(); ++socket) send_request(socket);
    while (in_flight_ > 0) {
      submit_and_wait();
      sending_ = steady_clock::now() < deadline;
      ring_.for_each_completion([this](const io_uring_cqe& cqe) { on_completion(cqe); });
    }
    return requests_;
  }

 private:
  struct connection {
    unsigned window = 0;
    std::string_view awaited;
  };

  void submit_and_wait() {
    __kernel_timespec limit{.tv_sec = stall_limit_seconds, .tv_nsec = 0};
    io_uring_cqe* first = nullptr;
    const int result = io_uring_submit_and_wait_timeout(ring_.get(), &first, 1, &limit, nullptr);
    if (result == -ETIME) throw std::runtime_error("the server has stopped answering");
    if (result != -EINTR) bare::check_result(result, "io_uring_enter");
  }

  // The script never changes and the reply proves that the send ended, so only a failed send needs
  // a completion. MSG_WAITALL has the kernel finish short ones.
  void send_request(unsigned socket) {
    connection& peer = connections_[socket];
    peer.window = script_.window_after(peer.window);
    peer.awaited = script_.expected(peer.window);
    const std::string_view sent = script_.sent(peer.window);
    io_uring_sqe* sqe = ring_.next_entry({.kind = operation::send, .socket = socket});
    io_uring_prep_send(sqe, static_cast<int>(socket), sent.data(), sent.size(),
                       MSG_WAITALL | MSG_NOSIGNAL);
    sqe->flags = IOSQE_FIXED_FILE | IOSQE_CQE_SKIP_SUCCESS;
    ++in_flight_;
    requests_ += script_.requests_per_exchange();
  }

  void on_completion(const io_uring_cqe& cqe) {
    const auto [kind, socket] = bare::tag::of(cqe);
    if (kind == operation::send) {
      bare::check_result(cqe.res, "send");
      throw std::runtime_error("a connection failed in the middle of a send");
    }
    if (cqe.res == 0) throw std::runtime_error("the server closed a connection");
    if (cqe.res != -ENOBUFS) {
      const auto bytes = static_cast<unsigned>(bare::check_result(cqe.res, "receive"));
      const std::uint16_t id = bare::buffer_ring::id_of(cqe);
      on_reply(socket, {buffers_.data(id), bytes});
      buffers_.give_back(id);
    }
    if (!bare::has_more(cqe)) bare::arm_receive(ring_, socket);
  }

  void on_reply(unsigned socket, std::string_view received) {
    std::string_view& awaited = connections_[socket].awaited;
    if (received.size() > awaited.size()) throw std::runtime_error("the server sent too much");
    if (!script_.matches(awaited, received))
      throw std::runtime_error("the server sent a wrong byte");
    awaited.remove_prefix(received.size());
    if (!awaited.empty()) return;
    --in_flight_;
    if (sending_) send_request(socket);
  }

  burst::script script_;
  std::vector<connection> connections_;
  bare::ring ring_;
  bare::buffer_ring buffers_{ring_, buffer_count};
  std::uint64_t requests_ = 0;
  unsigned in_flight_ = 0;
  bool sending_ = false;
};

/// Reads the options, and pins this thread if they ask for it.
options apply_arguments(std::span<char*> arguments) {
  constexpr const char* usage =
      "usage: --port N [--connections N] [--size BYTES | --http-pipeline N] [--cpu N]";
  options settings;
  for (; arguments.size() >= 2; arguments = arguments.subspan(2)) {
    const std::string_view flag = arguments[0];
    const std::string_view value = arguments[1];
    if (flag == "--port") {
      settings.port = static_cast<std::uint16_t>(bare::parse_number(flag, value, 1, UINT16_MAX));
    } else if (flag == "--connections") {
      settings.connections = bare::parse_number(flag, value, 1, max_connections);
    } else if (flag == "--size") {
      settings.message_bytes = bare::parse_number(flag, value, 1, max_message_bytes);
    } else if (flag == "--http-pipeline") {
      settings.http_pipeline = bare::parse_number(flag, value, 1, max_pipeline);
    } else if (flag == "--cpu") {
      bare::pin_to_cpu(bare::parse_number(flag, value, 0, CPU_SETSIZE - 1));
    } else {
      throw std::invalid_argument(usage);
    }
  }
  if (!arguments.empty() || settings.port == 0) throw std::invalid_argument(usage);
  return settings;
}

void serve_bursts(std::span<char*> arguments) {
  bare::raise_open_file_limit();
  client load(apply_arguments(arguments));
  load.burst(std::chrono::milliseconds{0});
  std::cout << "ready\n" << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    const unsigned length_ms = bare::parse_number("a burst's milliseconds", line, 0, max_burst_ms);
    const auto start = steady_clock::now();
    const std::uint64_t requests = load.burst(std::chrono::milliseconds{length_ms});
    const std::chrono::nanoseconds elapsed = steady_clock::now() - start;
    std::cout << requests << ' ' << elapsed.count() << '\n' << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) {
  return bare::run_main(serve_bursts, argc, argv);
}
