// Binding, listening, and the handshake.
#include "socket.hpp"

#include <poll.h>

#include <algorithm>
#include <cerrno>

namespace pinshard::detail::simulation {
namespace {

// Linux's defaults.
constexpr unsigned first_free_port = 32'768;
constexpr unsigned free_ports = 28'232;
constexpr std::size_t max_backlog = 4096;
constexpr duration first_retry = 1s;
constexpr duration patience_for_a_handshake = 127s;

/// Linux sizes the buffers by itself, so a program may count on very little.
std::size_t size_of_a_buffer(dice& lots) noexcept {
  return std::size_t{4096} << lots.between(0, 6);
}

bool is_wildcard(const address& name) noexcept {
  return std::ranges::all_of(name.host_bytes(), [](std::uint8_t each) { return each == 0; });
}

}  // namespace

std::optional<unsigned> host_at(const address& name) noexcept {
  if (name.family() != address_family::ipv4) return std::nullopt;
  const unsigned host = name.host_bytes().back();
  const bool exists = host >= 1 && host <= sim::max_hosts;
  return exists && sim::address_of(host, name.port()) == name ? std::optional(host) : std::nullopt;
}

socket* ports::listener_for(const tcp_end::place& called) const noexcept {
  const auto [first, last] = listeners_.equal_range({called.host, called.name.port()});
  const auto found = std::find_if(first, last, [&](const auto& each) {
    const address& own = each.second->where().name;
    return own == called.name || is_wildcard(own) || is_wildcard(called.name);
  });
  return found != last ? found->second : nullptr;
}

std::uint16_t ports::pick_free(unsigned host) noexcept {
  for (;;) {
    const auto port = static_cast<std::uint16_t>(first_free_port + (picked_[host]++ % free_ports));
    if (!listeners_.contains({host, port})) return port;
  }
}

void ports::add(socket& listener) {
  listeners_.emplace(std::pair(listener.where().host, listener.where().name.port()), &listener);
}

void ports::remove(const socket& listener) noexcept {
  std::erase_if(listeners_, [&](const auto& each) { return each.second == &listener; });
}

/// Three packets. The caller is connected after the second, and can be accepted after the third. A
/// listener whose queue is full ignores the first and the third, which are then sent again.
class socket::handshake {
 public:
  handshake(world& around, ports& directory, std::shared_ptr<tcp_end> caller) noexcept
      : world_(&around), ports_(&directory), caller_(std::move(caller)) {}

  void call() const { send(&handshake::on_call); }

 private:
  using step = void (handshake::*)() const;

  void send(step arrival) const {
    caller_->send_packet(patience_for_a_handshake - waited_,
                         [self = *this, arrival] { (self.*arrival)(); });
  }

  void send_again(step arrival) const {
    handshake later = *this;
    later.waited_ += waited_ + first_retry;
    world_->time.after(waited_ + first_retry, [later, arrival] {
      if (later.waited_ < patience_for_a_handshake) {
        later.send(arrival);
      } else {
        later.caller_->break_down(ETIMEDOUT);
      }
    });
  }

  [[nodiscard]] socket* listener() const noexcept {
    return ports_->listener_for(caller_->peer()->where());
  }

  void on_call() const {
    const socket* called = listener();
    if (called == nullptr) {
      send(&handshake::on_refusal);
    } else if (called->queue_is_full()) {
      send_again(&handshake::on_call);
    } else {
      caller_->peer()->set_buffers(called->buffers);
      send(&handshake::on_answer);
    }
  }

  void on_refusal() const { caller_->break_down(ECONNREFUSED); }

  void on_answer() const {
    caller_->establish();
    send(&handshake::on_confirmation);
  }

  void on_confirmation() const {
    socket* called = listener();
    if (called != nullptr && called->queue_is_full()) {
      send_again(&handshake::on_confirmation);
      return;
    }
    const std::shared_ptr<tcp_end> taken = caller_->peer();
    taken->establish();
    if (called == nullptr) {
      taken->close(/*resets=*/true);
      return;
    }
    world_->time.record("a connection is queued on port", called->place_.name.port());
    called->callers_.push_back(taken);
    called->waiting.tell();
  }

  world* world_;
  ports* ports_;
  std::shared_ptr<tcp_end> caller_;
  duration waited_{};
};

socket::socket(world& around, ports& directory, unsigned host) noexcept
    : buffers{.receive = size_of_a_buffer(around.lots), .send = size_of_a_buffer(around.lots)},
      world_(&around),
      ports_(&directory),
      place_{.host = host, .name = address::ipv4({}, 0)} {}

socket::~socket() {
  stop_listening();
  if (end_) end_->close(resets_on_close);
}

int socket::bind(const address& wanted) {
  if (!is_wildcard(wanted) && !wanted.is_loopback() && host_at(wanted) != place_.host) {
    return -EADDRNOTAVAIL;
  }
  if (ports_->listener_for({place_.host, wanted}) != nullptr) return -EADDRINUSE;
  place_.name = wanted.port() != 0 ? wanted : wanted.with_port(ports_->pick_free(place_.host));
  return 0;
}

int socket::listen(int backlog) {
  if (!listening()) {
    if (const int bound = bind(place_.name); bound != 0) return bound;
    ports_->add(*this);
  }
  backlog_ = std::min(static_cast<std::size_t>(backlog), max_backlog);
  return 0;
}

void socket::stop_listening() {
  if (!std::exchange(backlog_, std::nullopt)) return;
  ports_->remove(*this);
  for (const auto& each : std::exchange(callers_, {})) each->close(/*resets=*/true);
  waiting.tell();
}

void socket::take(std::shared_ptr<tcp_end> end) noexcept {
  end_ = std::move(end);
  place_ = end_->where();
  end_->report_to(waiting);
}

std::shared_ptr<socket> socket::accept() {
  auto made = std::make_shared<socket>(*world_, *ports_, place_.host);
  made->take(std::move(callers_.front()));
  callers_.pop_front();
  return made;
}

int socket::connect(const address& asked) {
  if (end_) return -EISCONN;
  const address peer = is_wildcard(asked) ? address::loopback(asked.port()) : asked;
  const std::optional<unsigned> host = peer.is_loopback() ? place_.host : host_at(peer);
  if (!host) return -ENETUNREACH;
  tcp_end::place from = place_;
  if (is_wildcard(from.name)) {
    from.name = (peer.is_loopback() ? address::loopback(0) : sim::address_of(from.host))
                    .with_port(from.name.port());
  }
  if (from.name.port() == 0) from.name = from.name.with_port(ports_->pick_free(from.host));
  take(tcp_end::make_pair(*world_, from, {*host, peer}));
  end_->set_buffers(buffers);
  handshake(*world_, *ports_, end_).call();
  return 0;
}

int socket::events() const noexcept {
  if (listening()) return has_callers() ? POLLIN : 0;
  return end_ ? end_->events() : POLLOUT | POLLHUP;
}

}  // namespace pinshard::detail::simulation
