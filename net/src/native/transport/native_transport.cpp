// Joins a host to its shard's loop, and opens its listeners and connections.
#include "native_transport.hpp"

#include "addresses.hpp"
#include "native_acceptor.hpp"
#include "native_stream.hpp"

#include <pinshard/sched/event.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/shards.hpp>

#include <cerrno>

namespace pinshard::detail::native {
namespace {

/// A connection's user until it has opened.
struct handshake final : socket_user {
  [[nodiscard]] bool wants_data() const noexcept override { return false; }
  void on_data(buffer /*data*/) noexcept override {}
  void on_change() noexcept override { ended.set(); }

  event ended;
};

/// Gives 0 if the port is taken, or if all are.
std::uint16_t claim_port(flow_directory& flows, std::uint16_t wanted) {
  if (wanted != 0) return flows.claim_port(wanted, this_shard()) ? wanted : 0;
  constexpr std::uint64_t choices = 65'536 - host::first_free_port;
  const std::uint64_t start = random_bits() % choices;
  for (std::uint64_t step = 0; step != choices; ++step) {
    const auto port =
        static_cast<std::uint16_t>(host::first_free_port + ((start + step) % choices));
    if (flows.claim_port(port, this_shard())) return port;
  }
  return 0;
}

}  // namespace

shared_stack::shared_stack(std::unique_ptr<device> port, unsigned shards,
                           const native_network& given, const secrets& keys,
                           const native_limits& limits)
    : network(given),
      machine(std::move(port), shards,
              subnet(host_of(given.ip), given.prefix, host_of(given.gateway.value_or(address()))),
              keys, limits) {}

task<> start_on(std::unique_ptr<device> port, native_network network, secrets keys,
                native_limits limits) {
  const auto shared =
      std::make_shared<shared_stack>(std::move(port), shard_count(), network, keys, limits);
  co_await shielded(on_every_shard([&] { native_transport::local().start(shared); })).or_fail();
}

socket_settings socket_settings_of(const tcp::options& settings) noexcept {
  const auto size_of = [](std::optional<std::size_t> asked) {
    return std::max(static_cast<std::uint32_t>(asked.value_or(socket_settings::usual_buffer)),
                    socket_settings::min_buffer);
  };
  return {.receive_buffer = size_of(settings.kernel_receive_buffer),
          .send_buffer = size_of(settings.kernel_send_buffer),
          .keepalive_seconds = static_cast<std::uint16_t>(settings.keepalive.value_or(0s) / 1s),
          .no_delay = settings.no_delay};
}

void native_transport::start(std::shared_ptr<shared_stack> shared) {
  shared_ = std::move(shared);
  last_busy_ = home().turn_time();
  host_ = std::make_unique<host>(shared_->machine, home().index(), home().timers(), home().tally(),
                                 home().queue_memory(), last_busy_);
  ++shared_->shards_at_work;
  at_work_ = true;
  home().attach(*this);
}

bool native_transport::has_address(const address& local) const noexcept {
  return running() && host_->addresses().is_ours(host_of(local));
}

bool native_transport::can_listen_on(const address& local) const noexcept {
  const bool any = local.family() != address_family::ipv6 && host_of(local) == 0;
  return has_address(local) || (running() && any);
}

bool native_transport::is_neighbour(const address& peer) const noexcept {
  return running() && shared_->network.has_host(peer);
}

result<std::shared_ptr<acceptor>> native_transport::listen(const address& local,
                                                           const tcp::options& settings) {
  if (!can_listen_on(local)) return error::from_errno(EADDRNOTAVAIL);
  const std::uint16_t port = claim_port(shared_->machine.flows, local.port());
  if (port == 0) return error::from_errno(EADDRINUSE);
  return std::make_shared<native_acceptor>(local.with_port(port), settings);
}

task<tcp::connection> native_transport::connect(address peer, tcp::options settings) {
  const address source = settings.source.value_or(shared_->network.ip);
  if (peer.family() != address_family::ipv4 || source.family() != address_family::ipv4) {
    co_return error(errc::invalid_argument, "the native stack has only IP version 4");
  }
  if (peer.is_loopback()) {
    co_return error(errc::invalid_argument, "the native stack cannot reach loopback");
  }
  const flow path{.local = host_of(source),
                  .remote = host_of(peer),
                  .local_port = source.port(),
                  .remote_port = peer.port()};
  if (path.local_port != 0) {
    // The host knows of its own flows and of strays, but not of those on their owner's shard.
    const auto is_taken = [path] { return local().stack().tcp().find(path) != nullptr; };
    const bool taken = co_await call_on(shared_->machine.flows.owner_of(path), is_taken).or_fail();
    if (taken) co_return error::from_errno(EADDRINUSE);
  }
  handshake opening;
  const auto made = host_->connect(path, socket_settings_of(settings), opening);
  if (!made) {
    const error cause = error::from_errno(made.error());
    const bool lacks_gateway = made.error() == ENETUNREACH && !shared_->network.gateway;
    co_return lacks_gateway ? error(cause.code(), "it is beyond --ip's subnet: give --gateway")
                            : cause;
  }

  control_block& socket = **made;
  const result<> waited = co_await opening.ended.wait();
  if (!socket.opening() && socket.failure() == 0) co_return adopt(socket, settings);
  const error failure = socket.opening() ? waited.error() : error::from_errno(socket.failure());
  socket.abort();
  co_return failure;
}

tcp::connection native_transport::adopt(control_block& socket, const tcp::options& settings) {
  return own(*new native_stream(home(), socket, settings));
}

void native_transport::poll() noexcept {
  if (host_->poll(home().turn_time())) last_busy_ = home().turn_time();
}

void native_transport::flush() noexcept {
  // If the turn's tasks took long, its segments would otherwise time out as soon as they left.
  if (host_->tcp().has_output()) host_->tcp().set_time(home().io().now());
  if (host_->flush()) last_busy_ = home().turn_time();
  if (host_->tcp().stopping() && at_work_ && transport::wound_down() && host_->at_rest()) {
    at_work_ = false;
    --shared_->shards_at_work;
  }
}

void native_transport::wind_down(time_point deadline) noexcept {
  if (!running()) return;
  require(!host_->tcp().has_listeners(), "a listener outlived its runtime: destroy it in a task");
  host_->tcp().begin_stop();
  transport::wind_down(deadline);
}

void native_transport::on_deadline() noexcept {
  transport::on_deadline();
  host_->tcp().reset_all();
}

}  // namespace pinshard::detail::native
