// The name servers that the tests ask, and the hosts that they connect to. All are on loopback.
#pragma once

#include <pinshard/net/dns.hpp>
#include <pinshard/net/udp.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace pinshard::test {

address ip(const std::string& host, std::uint16_t port = 0);

/// A file that is removed at the end.
class scratch_file {
 public:
  explicit scratch_file(const std::string& contents = {});
  scratch_file(scratch_file&&) = delete;
  scratch_file& operator=(scratch_file&&) = delete;
  ~scratch_file();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

 private:
  std::string path_;
};

/// The real program, with no upstream and no records but those that `flags` give it.
class dnsmasq {
 public:
  explicit dnsmasq(std::vector<std::string> flags);
  dnsmasq(dnsmasq&&) = delete;
  dnsmasq& operator=(dnsmasq&&) = delete;
  ~dnsmasq();

  [[nodiscard]] dns::options options() const { return {.name_servers = {where_}, .timeout = 30s}; }

 private:
  scratch_file log_;
  address where_;
  pid_t process_ = 0;
};

/// Gives the same answer for every name, while run() runs.
class scripted_server {
 public:
  struct script {
    std::vector<std::string> hosts{};
    std::uint8_t time_to_live_s = 255;
    bool silent = false;
    duration delay{};
  };

  scripted_server();
  task<> run();
  /// With these, a lookup that waits out silence outlasts a test's patience.
  [[nodiscard]] dns::options options() const;

  script ipv4{.hosts = {"127.0.0.1"}};
  script ipv6;
  unsigned ipv4_questions = 0;

 private:
  task<> answer(udp::datagram asked, bool about_ipv4);

  udp::socket socket_;
};

/// One TCP port on 127.0.0.1, 127.0.0.2 and ::1. At first each refuses connections.
class site {
 public:
  site();

  void open(const std::string& host);
  /// It then ignores every SYN, since its backlog is full.
  void deaden(const std::string& host);

  [[nodiscard]] address at(const std::string& host) const { return ip(host, port_); }
  [[nodiscard]] std::string named(const std::string& name) const;

 private:
  std::uint16_t port_ = 0;
  std::map<std::string, detail::descriptor> sockets_;
  std::vector<detail::descriptor> fillers_;
};

}  // namespace pinshard::test
