// Starts TLS on connections.
#include <pinshard/net/tls.hpp>

#include "../tcp/layered_stream.hpp"
#include "credentials.hpp"

#include <pinshard/sched/blocking.hpp>

#include <atomic>

namespace pinshard::tls {
namespace {

/// The system's authorities take a tenth of a second to read, so no shard does that.
task<client_context> default_context() {
  static std::atomic<const client_context*> only = nullptr;
  const auto load_once = []() -> result<> {
    static std::mutex loading;
    const std::scoped_lock lock(loading);
    if (only != nullptr) return {};
    auto loaded = client_context::load({});
    if (loaded) only = new client_context(*loaded);
    return loaded.error();
  };
  if (only == nullptr) co_await run_blocking_in(detail::lane::framework, load_once).or_fail();
  co_return *only;
}

task<> shake_hands(tcp::connection& peer, const detail::tls::credentials& side, std::string host) {
  co_await detail::tls::cover(peer, side.current(), host).or_fail();
  result<> outcome = co_await detail::tls::await_handshake(peer);
  if (outcome.error() == errc::cancelled) peer.abort();
  co_await std::move(outcome).or_fail();
}

std::string host_in(std::string_view host_and_port) {
  const std::string_view host = host_and_port.substr(0, host_and_port.rfind(':'));
  if (!host.starts_with('[')) return std::string(host);
  return std::string(host.substr(1, host.find_first_of("%]") - 1));
}

}  // namespace

task<tcp::connection> connect(std::string host_and_port, client_context context,
                              tcp::options settings) {
  if (host_and_port.starts_with("unix:")) {
    co_return error(errc::invalid_argument,
                    "a Unix socket has no host's name to verify: use tls::start_as_client()");
  }
  if (!credentials_of(context)) context = co_await default_context().or_fail();
  tcp::connection peer = co_await tcp::connect(host_and_port, std::move(settings)).or_fail();
  const result<> secured = co_await start_as_client(peer, host_in(host_and_port), context);
  if (secured) co_return peer;
  if (secured.error() == errc::cancelled) co_return secured.error();
  co_return secured.error().during("connecting to " + host_and_port);
}

task<> start_as_client(tcp::connection& peer, std::string host, client_context context) {
  if (!credentials_of(context)) context = co_await default_context().or_fail();
  co_await shake_hands(peer, *credentials_of(context), std::move(host)).or_fail();
}

task<> start_as_server(tcp::connection& peer, server_context context) {
  detail::require(static_cast<bool>(context), "TLS needs a server_context that has been loaded");
  co_await shake_hands(peer, *credentials_of(context), {}).or_fail();
}

bool in_use(const tcp::connection& peer) noexcept {
  return dynamic_cast<const detail::layered_stream*>(&stream_of(peer)) != nullptr;
}

task<session> session_of(tcp::connection& peer) {
  if (!in_use(peer)) co_return error(errc::invalid_argument, "the connection has no TLS");
  co_await detail::tls::await_handshake(peer).or_fail();
  co_return detail::tls::describe_session(peer);
}

}  // namespace pinshard::tls
