// The command line and the listening sockets that all the C++ peers share.
#pragma once

#include "bare.hpp"

#include <arpa/inet.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

namespace peer {

/// Linux cuts it down to net.core.somaxconn.
constexpr int backlog = 65'535;

/// What a program is, and so which flags it takes.
struct description {
  std::string version;
  std::string_view mode = "tcp";
  bool takes_threads = false;
  bool takes_operands = false;
};

struct options {
  sockaddr_in address = bare::loopback_address(0);
  unsigned threads = 1;
  std::vector<std::string_view> operands;
};

inline sockaddr_in parse_address(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string host(text.substr(0, colon));
  sockaddr_in address{};
  if (colon == std::string_view::npos || inet_pton(AF_INET, host.c_str(), &address.sin_addr) != 1) {
    throw std::invalid_argument("--listen must be IPV4:PORT");
  }
  const unsigned port = bare::parse_number("--listen's port", text.substr(colon + 1), 0, 65'535);
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  return address;
}

inline void apply_flag(std::string_view flag, std::string_view value, const description& program,
                       options& told) {
  constexpr unsigned max_threads = 1024;
  if (flag == "--listen") {
    told.address = parse_address(value);
  } else if (flag == "--mode") {
    if (value == program.mode) return;
    throw std::invalid_argument("--mode must be " + std::string(program.mode));
  } else if (flag == "--threads") {
    if (!program.takes_threads && value != "1") throw std::invalid_argument("--threads must be 1");
    told.threads = bare::parse_number(flag, value, 1, max_threads);
  } else {
    throw std::invalid_argument(std::string(flag) + " is not supported");
  }
}

/// Reads the command line and readies the process for many sockets. Exits after --version.
inline options start(std::span<char*> arguments, const description& program) {
  options told;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string_view word = arguments[at];
    if (word == "--version") {
      std::cout << program.version << '\n';
      std::exit(0);
    }
    if (program.takes_operands && !word.starts_with("--")) {
      told.operands.push_back(word);
    } else {
      ++at;
      apply_flag(word, at < arguments.size() ? arguments[at] : "", program, told);
    }
  }
  bare::raise_open_file_limit();
  std::signal(SIGPIPE, SIG_IGN);  // libuv and h2o send with write.
  return told;
}

inline void switch_on(int socket, int option) {
  const int on = 1;
  bare::check_errno(setsockopt(socket, SOL_SOCKET, option, &on, sizeof on), "setsockopt");
}

/// Accepted sockets inherit its TCP_NODELAY, which saves a call for each.
inline int open_listener(const options& told) {
  const int listener = bare::open_no_delay_socket();
  switch_on(listener, SO_REUSEADDR);
  if (told.threads > 1) switch_on(listener, SO_REUSEPORT);
  const auto* address = reinterpret_cast<const sockaddr*>(&told.address);
  bare::check_errno(bind(listener, address, sizeof told.address), "cannot listen there");
  bare::check_errno(listen(listener, backlog), "listen");
  return listener;
}

inline sockaddr_in address_of(int listener) {
  sockaddr_in address{};
  socklen_t length = sizeof address;
  bare::check_errno(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &length),
                    "getsockname");
  return address;
}

inline void announce(int listener) {
  const sockaddr_in address = address_of(listener);
  std::array<char, INET_ADDRSTRLEN> host{};
  inet_ntop(AF_INET, &address.sin_addr, host.data(), host.size());
  // In one write, so that nobody reads half a port.
  std::cerr << "listening on " + std::string(host.data()) + ":" +
                   std::to_string(ntohs(address.sin_port)) + "\n";
}

/// Runs a `Server` on each thread until a signal ends the process. Each has a listener of its own
/// on the one port, and they share nothing.
template <typename Server>
void serve(std::span<char*> arguments, const description& program) {
  options told = start(arguments, program);
  const int listener = open_listener(told);
  told.address = address_of(listener);
  for (unsigned started = 1; started != told.threads; ++started) {
    std::thread(&Server::run, std::make_unique<Server>(open_listener(told))).detach();
  }
  Server first(listener);
  announce(listener);
  first.run();
}

}  // namespace peer
