// Passes control messages between the memif driver and its peer, and works the gates.
#include "relay.hpp"

#include "../../../affinity.hpp"

#include "../../../text.hpp"
#include "control.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/detail/signal_mask.hpp>

#include <poll.h>
#include <pthread.h>
#include <rte_ethdev.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

namespace pinshard::detail::native::dpdk::memif {
namespace {

/// For each step of a handshake.
constexpr std::chrono::milliseconds patience = 5s;
constexpr std::chrono::milliseconds for_ever{-1};

/// The first of them that can be read, or null if time runs out.
template <std::size_t Count>
const descriptor* first_ready(const descriptor* const (&all)[Count],
                              std::chrono::milliseconds limit) noexcept {
  std::array<pollfd, Count> polled{};
  for (std::size_t i = 0; i != Count; ++i) polled[i] = {all[i]->number(), POLLIN, 0};
  while (poll(polled.data(), Count, static_cast<int>(limit.count())) < 0 && errno == EINTR) {
  }
  for (std::size_t i = 0; i != Count; ++i) {
    if (polled[i].revents != 0) return all[i];
  }
  return nullptr;
}

descriptor accept_from(const descriptor& listener) noexcept {
  descriptor accepted(accept4(listener.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  // Without a descriptor to spare, the listener would stay readable and the relay would spin.
  if (!accepted) std::this_thread::sleep_for(10ms);
  return accepted;
}

template <class Body>
std::thread in_background(Body body) {
  const signals_blocked inherited;
  return std::thread([body = std::move(body)]() mutable {
    pthread_setname_np(pthread_self(), "memif-relay");
    // It comes from a shard, whose core it would otherwise share.
    unpin_this_thread();
    body();
  });
}

}  // namespace

/// One peer's stay. When it is destroyed, the driver has let go of that peer.
class relay::session {
 public:
  session(relay& owner, descriptor driver, descriptor peer) noexcept
      : owner_(owner), driver_(std::move(driver)), peer_(std::move(peer)) {}
  session(session&&) = delete;
  session& operator=(session&&) = delete;
  ~session();

  /// Opens the gates, or gives the reason why not.
  result<> shake_hands();
  /// Until the peer leaves, which gives true, or the relay stops.
  bool await_end() const noexcept;

 private:
  result<> count_ring(const message& added);
  result<> open_gates();

  relay& owner_;
  descriptor driver_;
  descriptor peer_;
  std::uint16_t rings_to_server_ = 0;
  std::uint16_t rings_to_client_ = 0;
  bool asked_to_connect_ = false;
};

relay::session::~session() {
  owner_.gates_.receiving.shut();
  owner_.gates_.sending.shut();
  // A server's driver closes a client's memory only if it has got as far as mapping it.
  if (owner_.ends_->serves() && !asked_to_connect_) {
    message::blank(message::kind::connect).send(driver_);
  }
  // Only half, since the driver must always be able to send. It closes its end last of all.
  shutdown(driver_.number(), SHUT_WR);
  while (first_ready({&driver_}, patience) != nullptr && message::receive(driver_)) {
  }
}

result<> relay::session::shake_hands() {
  for (;;) {
    const descriptor* from = first_ready({&owner_.stopping_, &driver_, &peer_}, patience);
    if (from == nullptr) return error(errc::timed_out, "it does not answer");
    if (from == &owner_.stopping_) return errc::closed;
    const std::optional<message> next = message::receive(*from);
    if (!next) return error(errc::closed, "it hung up");
    if (next->type() == message::kind::add_ring) {
      if (result<> counted = count_ring(*next); !counted) return counted;
    }
    if (next->type() == message::kind::connect) asked_to_connect_ = true;
    const bool passed = next->send(from == &peer_ ? driver_ : peer_);
    if (next->type() == message::kind::disconnect) return error(errc::failed, next->reason());
    // If the other end has gone, its last words are still to be read.
    if (!passed && errno != EPIPE) return error(errc::closed, "it hung up");
    if (next->type() == message::kind::connected) return open_gates();
  }
}

result<> relay::session::count_ring(const message& added) {
  std::uint16_t& count = added.ring_leads_to_server() ? rings_to_server_ : rings_to_client_;
  if (added.ring_index() == count && count < owner_.queues_) {
    ++count;
    return {};
  }
  const std::string reason =
      added.ring_index() != count
          ? "the client's rings are out of order"
          : fmt::format("the client has more queues than the server's {}", owner_.queues_);
  message::farewell(reason).send(peer_);
  return error(errc::failed, reason);
}

result<> relay::session::open_gates() {
  // A client's driver has yet to act on the last message.
  constexpr auto pause = 100us;
  rte_eth_link link{};
  for (auto waited = 0us;
       rte_eth_link_get_nowait(owner_.port_, &link) != 0 || link.link_status == RTE_ETH_LINK_DOWN;
       waited += pause) {
    if (waited >= patience) return error(errc::timed_out, "the link stays down");
    std::this_thread::sleep_for(pause);
  }
  const bool serves = owner_.ends_->serves();
  // In this order, or the answer to the first frame could be lost.
  owner_.gates_.sending.open(serves ? rings_to_client_ : rings_to_server_);
  owner_.gates_.receiving.open(serves ? rings_to_server_ : rings_to_client_);
  return {};
}

bool relay::session::await_end() const noexcept {
  for (;;) {
    // After the handshake, the only message that is left is the one that ends it all.
    const descriptor* from =
        first_ready({&owner_.stopping_, &peer_, &driver_, &owner_.listener_}, for_ever);
    if (from != &owner_.listener_) return from != &owner_.stopping_;
    message::farewell("the server already has a client").send(accept_from(owner_.listener_));
  }
}

relay::relay(std::unique_ptr<sockets> ends, std::uint16_t port, unsigned queues)
    : ends_(std::move(ends)), port_(port), queues_(queues), gates_(queues) {}

result<> relay::prepare() {
  stopping_ = descriptor(eventfd(0, EFD_CLOEXEC));
  if (!stopping_) return error::from_errno(errno, "starting the relay for DPDK's net_memif");
  result<descriptor> listener =
      ends_->serves() ? ends_->listen_for_peers() : ends_->listen_for_driver();
  if (!listener) return listener.error();
  listener_ = std::move(*listener);
  return {};
}

result<> relay::start() {
  ends_->hide();
  if (!ends_->serves()) return start_client();
  thread_ = in_background([this] { serve(); });
  return {};
}

void relay::stop() noexcept {
  if (!thread_.joinable()) return;
  eventfd_write(stopping_.number(), 1);
  thread_.join();
}

void relay::serve() {
  while (first_ready({&stopping_, &listener_}, for_ever) == &listener_) {
    descriptor peer = accept_from(listener_);
    if (!peer) continue;
    descriptor driver = ends_->dial_driver();
    if (!driver) {
      log_warning("a memif client was turned away: {}", error::from_errno(errno));
      continue;
    }
    session visit(*this, std::move(driver), std::move(peer));
    if (const result<> greeted = visit.shake_hands()) {
      log_debug("a memif client has come");
      if (visit.await_end()) log_debug("the memif client has gone");
    } else if (greeted.error() != errc::closed) {
      log_warning("a memif client was turned away: {}", greeted.error());
    }
  }
}

result<> relay::start_client() {
  descriptor driver = accept_from(std::exchange(listener_, {}));
  result<descriptor> peer = ends_->dial_peer();
  // Even without a peer, so that the driver has let go before the port stops.
  auto visit =
      std::make_unique<session>(*this, std::move(driver), peer ? std::move(*peer) : descriptor());
  if (!peer) return peer.error();
  if (const result<> greeted = visit->shake_hands(); !greeted) {
    return error(errc::failed,
                 fmt::format("DPDK's net_memif cannot join the server at {} ({}): a server takes "
                             "one client, with the same id= and secret= and no more shards",
                             in_quotes(ends_->name()), greeted.error()));
  }
  thread_ = in_background([visit = std::move(visit)]() mutable {
    if (visit->await_end()) log_warning("the memif server has gone, and the link stays down");
    visit.reset();
  });
  return {};
}

}  // namespace pinshard::detail::native::dpdk::memif
