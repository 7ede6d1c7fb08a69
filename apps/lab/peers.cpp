// The least of HTTP that will do: in version 1.0 a reply simply lasts until the close.
#include "peers.hpp"

#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/scope.hpp>

#include <fmt/core.h>

namespace lab {
namespace {

using namespace pinshard;

constexpr duration patience = 60s;
constexpr std::size_t largest_reply = std::size_t{64} * 1024;

task<std::string> exchange(address peer, std::string request) {
  tcp::connection link = co_await tcp::connect(peer).or_fail();
  co_await link.write(request).or_fail();
  for (std::string reply; reply.size() <= largest_reply;) {
    const buffer more = co_await link.read().or_fail();
    if (more.empty()) co_return reply;
    reply += more.text();
  }
  co_return errc::limit_exceeded;
}

}  // namespace

task<std::string> ask_peer(address peer, std::string target) {
  const std::string request = fmt::format("GET {} HTTP/1.0\r\n\r\n", target);
  const std::string reply = co_await within(patience, exchange(peer, request)).or_fail();
  const std::size_t gap = reply.find("\r\n\r\n");
  if (!reply.starts_with("HTTP/1.1 200 ") || gap == std::string::npos) {
    co_return error(errc::failed, "it answered " + reply.substr(0, reply.find('\r')));
  }
  co_return reply.substr(gap + 4);
}

}  // namespace lab
