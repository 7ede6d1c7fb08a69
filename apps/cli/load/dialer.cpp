// Chooses source addresses, and shakes hands.
#include "dialer.hpp"

#include <pinshard/net/native.hpp>
#include <pinshard/net/tls.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>

#include <algorithm>

namespace load {
namespace {

using namespace pinshard;

// The kernel's search for a free port gets slow once half of its 28,000 are taken.
constexpr std::size_t comfortable_per_source = 10'000;
constexpr std::size_t loopback_sources = 60'000;

// So that a reply which is a little too long is still read, and can be described.
constexpr std::size_t message_slack = std::size_t{64} * 1024;

websocket::client_options websocket_options(const plan& wanted) {
  websocket::client_options settings{
      .handshake_timeout = wanted.timeout,
      .message_limit = wanted.payload_size().value_or(0) + message_slack};
  for (const auto& [name, value] : wanted.http.headers) settings.headers.emplace_back(name, value);
  return settings;
}

}  // namespace

task<tls::client_context> load_trust(const plan& wanted) {
  if (!wanted.target.secure) co_return tls::client_context();
  tls::client_options settings{.authorities_file = wanted.ca_file,
                               .verify = !wanted.insecure,
                               .handshake_timeout = wanted.timeout};
  if (wanted.target.kind != scheme::echo) settings.protocols = {"http/1.1"};
  co_return co_await run_blocking(tls::client_context::load, std::move(settings));
}

task<line> dialer::open(std::size_t number) {
  const url& target = plan_->target;
  tcp::connection made = co_await connect(number).or_fail();
  if (target.secure) co_await tls::start_as_client(made, target.host(), trust_).or_fail();
  if (target.kind != scheme::websocket) co_return line(std::move(made));
  auto upgrading =
      websocket::start_as_client(std::move(made), target.to_string(), websocket_options(*plan_));
  co_return line(co_await std::move(upgrading).or_fail());
}

std::size_t dialer::source_count() const noexcept {
  if (!plan_->sources.empty()) return plan_->sources.size();
  const address& target = plan_->target.server;
  return target.family() == address_family::ipv4 && target.is_loopback() ? loopback_sources : 1;
}

/// All of 127.0.0.0/8 is this machine, with nothing to set up.
std::optional<address> dialer::source(std::size_t index) const {
  if (!plan_->sources.empty()) return plan_->sources[index];
  if (index == 0) return std::nullopt;
  const std::size_t host = index + 1;
  return address::ipv4(
      {127, 0, static_cast<std::uint8_t>(host >> 8U), static_cast<std::uint8_t>(host)}, 0);
}

task<tcp::connection> dialer::connect(std::size_t number) {
  const std::size_t in_use =
      std::min(source_count(), ((plan_->connections - 1) / comfortable_per_source) + 1);
  // Every shard goes round all sources, since the native stack divides each one's ports among them.
  const std::size_t turn = ((number / shard_count()) + this_shard()) % in_use;
  for (std::size_t index = std::max(turn, exhausted_sources_);;) {
    const tcp::options settings{.source = source(index)};
    auto made = co_await within(plan_->timeout, tcp::connect(plan_->target.server, settings));
    if (made.error() == errc::timed_out) {
      co_return made.error().during("connecting to " + plan_->target.server.to_string());
    }
    if (made.error() != std::errc::address_not_available) co_return made;
    if (index + 1 == source_count()) {
      const char* remedy =
          running_native_network()
              ? "; no source has a port left: give more addresses with --source"
              : "; the source has no port left or is not this machine's: give more "
                "addresses with --source, or widen net.ipv4.ip_local_port_range";
      co_return error(made.error().code(), made.error().message() + remedy);
    }
    index = exhausted_sources_ = std::max(exhausted_sources_, index + 1);
  }
}

}  // namespace load
