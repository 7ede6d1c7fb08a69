// Starts dnsmasq, writes scripted answers, and holds ports.
#include "servers.hpp"

#include "socket_address.hpp"

#include <pinshard/sched/group.hpp>
#include <pinshard/sched/time.hpp>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <thread>

namespace pinshard::test {
namespace {

using detail::descriptor;
using detail::require;
using namespace std::string_literals;

descriptor socket_for(const address& where, int type) {
  const int family = where.family() == address_family::ipv4 ? AF_INET : AF_INET6;
  descriptor made(socket(family, type | SOCK_CLOEXEC, 0));
  require(static_cast<bool>(made), "cannot open a socket: the tests need IPv4 and IPv6");
  return made;
}

/// Empty if the port is taken. It fills in a port of 0.
descriptor hold(address& where, int type) {
  descriptor made = socket_for(where, type);
  detail::socket_address raw(where);
  if (bind(made.number(), raw.get(), raw.size) != 0) {
    require(errno == EADDRINUSE, "cannot bind: the tests need 127.0.0.0/8 and ::1");
    return {};
  }
  getsockname(made.number(), raw.get(), &raw.size);
  where = raw.to_address();
  // Only now, so that the port was free, and yet dnsmasq can bind it too.
  const int on = 1;
  setsockopt(made.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return made;
}

bool has_line_with(const std::string& path, std::string_view words) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.contains(words)) return true;
  }
  return false;
}

}  // namespace

address ip(const std::string& host, std::uint16_t port) {
  return address::parse(host.contains(':') ? "[" + host + "]:0" : host + ":0")
      .value()
      .with_port(port);
}

scratch_file::scratch_file(const std::string& contents)
    : path_(std::filesystem::temp_directory_path() / "pinshard-dns-XXXXXX") {
  const descriptor made(mkstemp(path_.data()));
  require(static_cast<bool>(made), "cannot make a temporary file");
  std::ofstream(path_) << contents;
}

scratch_file::~scratch_file() {
  unlink(path_.c_str());
}

dnsmasq::dnsmasq(std::vector<std::string> flags) {
  descriptor for_udp;
  descriptor for_tcp;
  while (!for_udp || !for_tcp) {
    where_ = address::loopback(0);
    for_udp = hold(where_, SOCK_DGRAM);
    for_tcp = hold(where_, SOCK_STREAM);
  }
  // With --no-daemon it keeps its user, and so the signal that ends it if the test crashes.
  flags.insert(flags.begin(),
               {"setpriv", "--pdeathsig", "KILL", "/usr/sbin/dnsmasq", "--no-daemon", "--no-resolv",
                "--no-hosts", "--conf-file=/dev/null", "--log-facility=-", "--bind-interfaces",
                "--listen-address=127.0.0.1", "--port=" + std::to_string(where_.port())});
  std::vector<char*> words(flags.size() + 1);
  std::ranges::transform(flags, words.begin(), [](std::string& each) { return each.data(); });
  posix_spawn_file_actions_t to_log;
  posix_spawn_file_actions_init(&to_log);
  posix_spawn_file_actions_addopen(&to_log, STDERR_FILENO, log_.path().c_str(), O_WRONLY, 0);
  const int failure = posix_spawnp(&process_, words[0], &to_log, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&to_log);
  require(failure == 0, "cannot run setpriv");
  while (!has_line_with(log_.path(), "started")) {
    require(waitpid(process_, nullptr, WNOHANG) == 0, "dnsmasq is missing, or did not start");
    std::this_thread::sleep_for(1ms);
  }
}

dnsmasq::~dnsmasq() {
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

scripted_server::scripted_server() : socket_(udp::bind(address::loopback(0)).value()) {}

dns::options scripted_server::options() const {
  return {.name_servers = {socket_.local_address()}, .timeout = 1min, .attempts = 10};
}

task<> scripted_server::run() {
  return with_group([this](task_group& answers) -> task<> {
    for (;;) {
      udp::datagram asked = co_await socket_.receive().or_fail();
      // RFC 1035, section 4.1: a header of 12 bytes, a name, a type and a class.
      const std::size_t end = asked.data.text().find('\0', 12) + 5;
      asked.data.remove_suffix(asked.data.size() - end);
      const bool about_ipv4 = asked.data.text()[end - 3] == 1;
      if (about_ipv4) ++ipv4_questions;
      answers.spawn(&scripted_server::answer, this, std::move(asked), about_ipv4);
    }
  });
}

task<> scripted_server::answer(udp::datagram asked, bool about_ipv4) {
  const script given = about_ipv4 ? ipv4 : ipv6;
  if (given.silent) co_return;
  if (given.delay > 0ns) co_await sleep_for(given.delay).or_fail();
  std::string reply(asked.data.text());
  reply.replace(2, 10, "\x81\x80\0\1\0"s + static_cast<char>(given.hosts.size()) + "\0\0\0\0"s);
  for (const std::string& host : given.hosts) {
    const address record = ip(host);
    reply += "\xc0\x0c\0"s + (about_ipv4 ? '\1' : '\x1c') + "\0\1\0\0\0"s +
             static_cast<char>(given.time_to_live_s) + '\0' +
             static_cast<char>(record.host_bytes().size());
    reply.append(record.host_bytes().begin(), record.host_bytes().end());
  }
  co_await socket_.send(reply, asked.peer).or_fail();
}

site::site() {
  const auto is_held = [](const auto& each) { return static_cast<bool>(each.second); };
  do {
    port_ = 0;
    for (const char* host : {"127.0.0.1", "127.0.0.2", "::1"}) {
      address where = at(host);
      sockets_[host] = hold(where, SOCK_STREAM);
      port_ = where.port();
    }
  } while (!std::ranges::all_of(sockets_, is_held));
}

void site::open(const std::string& host) {
  require(listen(sockets_.at(host).number(), 64) == 0, "cannot listen");
}

void site::deaden(const std::string& host) {
  pollfd listener{.fd = sockets_.at(host).number(), .events = POLLIN, .revents = 0};
  detail::socket_address raw(at(host));
  const int filler = fillers_.emplace_back(socket_for(at(host), SOCK_STREAM)).number();
  require(listen(listener.fd, 0) == 0 && connect(filler, raw.get(), raw.size) == 0,
          "cannot fill a backlog");
  while (poll(&listener, 1, -1) != 1) continue;
}

std::string site::named(const std::string& name) const {
  return name + ":" + std::to_string(port_);
}

}  // namespace pinshard::test
