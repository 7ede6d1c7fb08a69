// The two control sockets of a relayed memif port: the user's, and the driver's own.
#include "sockets.hpp"

#include "../../../socket_address.hpp"
#include "../../../text.hpp"

#include <pinshard/reactor/clock.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

namespace pinshard::detail::native::dpdk::memif {
namespace {

constexpr auto wait_for_server = 2s;

std::string last_error() {
  return std::generic_category().message(errno);
}

std::string path_through(const descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.number());
}

/// `join` is bind() or connect().
descriptor socket_at(const socket_name& name, int type, decltype(connect)* join) noexcept {
  socket_address raw = socket_address::of_unix_socket(name.path, name.abstract);
  descriptor made(socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (made && join(made.number(), raw.get(), raw.size) != 0) {
    const int number = errno;
    made.close();
    errno = number;
  }
  return made;
}

/// Asks with the wrong type of socket, which a live server never gets to see.
bool is_left_over(const socket_name& name) noexcept {
  struct stat status{};
  return !name.abstract && lstat(name.path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) &&
         !socket_at(name, SOCK_DGRAM, connect) && errno == ECONNREFUSED;
}

error bad_setting(std::string_view setting, std::string_view remedy) {
  return {errc::invalid_argument,
          fmt::format("DPDK's net_memif cannot use {}: {}", in_quotes(setting), remedy)};
}

}  // namespace

descriptor socket_name::listen() const noexcept {
  descriptor bound = socket_at(*this, SOCK_SEQPACKET, bind);
  if (bound && ::listen(bound.number(), SOMAXCONN) != 0) return {};
  return bound;
}

descriptor socket_name::dial() const noexcept {
  return socket_at(*this, SOCK_SEQPACKET, connect);
}

result<std::unique_ptr<sockets>> sockets::divert(word_list& arguments) {
  const auto device = std::ranges::find_if(
      arguments, [](const std::string& word) { return word.starts_with("net_memif"); });
  if (device == arguments.end()) return nullptr;

  word_list settings = split(*device, ",");
  std::string diverted = settings.front();
  settings.erase(settings.begin());
  auto made = std::make_unique<sockets>();
  const result<word_list> for_driver = made->take_settings(settings);
  if (!for_driver) return for_driver.error();
  if (result<> folder = made->make_folder(); !folder) return folder.error();
  for (const std::string& setting : *for_driver) diverted += "," + setting;
  *device = fmt::format("{},role={},socket-abstract=no,socket={}", diverted,
                        made->serves_ ? "server" : "client", made->inner_.path);
  return made;
}

/// Gives the ones that are left for the driver. That would ignore them all if one were unknown.
result<word_list> sockets::take_settings(const word_list& settings) {
  static constexpr std::array others{"id=", "bsize=", "rsize=", "mac=", "zero-copy=", "secret="};
  word_list left;
  for (const std::string& setting : settings) {
    if (setting == "role=server" || setting == "role=client") {
      serves_ = setting == "role=server";
    } else if (setting == "socket-abstract=yes" || setting == "socket-abstract=no") {
      outer_.abstract = setting == "socket-abstract=yes";
    } else if (setting.starts_with("socket=")) {
      outer_.path = setting.substr(setting.find('=') + 1);
      if (outer_.path.empty() || outer_.path.size() > address::max_path_size) {
        return bad_setting(setting,
                           fmt::format("give a name of 1 to {} bytes", address::max_path_size));
      }
    } else if (std::ranges::any_of(others, [&](auto* key) { return setting.starts_with(key); })) {
      left.push_back(setting);
    } else {
      return bad_setting(setting,
                         "it takes role=server|client, socket, socket-abstract=yes|no, id, bsize, "
                         "rsize, mac, zero-copy and secret");
    }
  }
  return left;
}

result<> sockets::make_folder() {
  const char* given = std::getenv("TMPDIR");
  const std::string parent = given != nullptr && *given != '\0' ? given : "/tmp";
  std::string folder = parent + "/pinshard-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return error(errc::failed,
                 fmt::format("DPDK's net_memif cannot make a folder in {} ({}): set TMPDIR to one "
                             "that can be written",
                             in_quotes(parent), last_error()));
  }
  folder_ = std::move(folder);
  // Through a descriptor the name is short, and cannot come to mean another file, which the driver
  // would remove when it closes.
  opened_folder_ = descriptor(::open(folder_.c_str(), O_PATH | O_CLOEXEC));
  inner_.path = path_through(opened_folder_) + "/memif";
  return {};
}

sockets::~sockets() {
  hide();
  if (owns_outer_file_) unlink(outer_.path.c_str());
}

void sockets::hide() noexcept {
  if (folder_.empty()) return;
  hidden_ = descriptor(::open(inner_.path.c_str(), O_PATH | O_CLOEXEC));
  unlink(inner_.path.c_str());
  rmdir(std::exchange(folder_, {}).c_str());
}

result<descriptor> sockets::listen_for_peers() {
  if (is_left_over(outer_)) unlink(outer_.path.c_str());
  descriptor listener = outer_.listen();
  if (!listener) {
    const std::string cause = last_error();
    return error(errc::failed,
                 fmt::format("DPDK's net_memif cannot listen at {} ({}): give another socket=",
                             in_quotes(outer_.path), cause));
  }
  owns_outer_file_ = !outer_.abstract;
  return listener;
}

descriptor sockets::dial_driver() const noexcept {
  return socket_name{.path = path_through(hidden_)}.dial();
}

result<descriptor> sockets::listen_for_driver() const {
  descriptor listener = inner_.listen();
  if (!listener) return error::from_errno(errno, "making a socket for DPDK's net_memif");
  return listener;
}

result<descriptor> sockets::dial_peer() const {
  constexpr auto pause = 10ms;
  for (auto waited = 0ms;; waited += pause) {
    if (descriptor peer = outer_.dial()) return peer;
    if (waited >= wait_for_server || (errno != ENOENT && errno != ECONNREFUSED)) break;
    std::this_thread::sleep_for(pause);
  }
  const std::string cause = last_error();
  return error(
      errc::failed,
      fmt::format("DPDK's net_memif finds no server at {} ({}): start one with role=server "
                  "and the same socket= and socket-abstract=",
                  in_quotes(outer_.path), cause));
}

}  // namespace pinshard::detail::native::dpdk::memif
