// Lends, opens, keeps and closes a client's connections.
#include "connection_pool.hpp"

#include "../../tcp/stream.hpp"
#include "stage.hpp"

#include <pinshard/net/tls.hpp>
#include <pinshard/sched/scope.hpp>

#include <fmt/format.h>

namespace pinshard::detail::http1 {
namespace {

/// A stream receives whether or not anybody reads, so it knows what the server has done meanwhile.
/// Bytes that no request asked for would pass for the next response.
bool is_quiet(const tcp::connection& peer) noexcept {
  const stream& link = stream_of(peer);
  return link.input_open() && !link.has_unread_input() && !link.failure();
}

}  // namespace

connection_pool::connection_pool(http::client_options settings) noexcept
    : settings_(std::move(settings)),
      home_(&shard::current()),
      places_(settings_.max_connections) {}

void connection_pool::require_home() const noexcept {
  home_->require_current(
      "an http::client or its response was used off its shard: give each shard a copy");
}

void connection_pool::close() noexcept {
  require_home();
  closed_ = true;
  disarm();
  while (!idle_.empty()) close_oldest();
}

std::size_t connection_pool::waiting() const noexcept {
  std::size_t count = places_.waiting();
  for (const auto& [name, origin] : origins_) count += origin.places.waiting();
  return count;
}

/// The newest, which the server is least likely to be closing just now.
std::optional<tcp::connection> connection_pool::take_idle(origin_state& origin) noexcept {
  while (!origin.idle.empty()) {
    tcp::connection peer = std::move(origin.idle.back()->peer);
    idle_.erase(origin.idle.back());
    origin.idle.pop_back();
    if (is_quiet(peer)) return peer;
    peer.abort();
  }
  return std::nullopt;
}

void connection_pool::keep(tcp::connection peer, origin_map::iterator origin) {
  const time_point expiry = later_by(home_->turn_time(), settings_.idle_timeout);
  if (idle_.empty()) home_->timers().arm(*this, expiry);
  idle_.push_back({.peer = std::move(peer), .origin = origin, .expiry = expiry});
  origin->second.idle.push_back(std::prev(idle_.end()));
}

void connection_pool::close_oldest() noexcept {
  const origin_map::iterator origin = idle_.front().origin;
  origin->second.idle.erase(origin->second.idle.begin());
  idle_.pop_front();
  forget_if_unused(origin);
}

void connection_pool::forget_if_unused(origin_map::iterator origin) noexcept {
  if (origin->second.leases == 0 && origin->second.idle.empty()) origins_.erase(origin);
}

void connection_pool::on_deadline() noexcept {
  while (!idle_.empty() && idle_.front().expiry <= home_->turn_time()) close_oldest();
  if (!idle_.empty()) home_->timers().arm(*this, idle_.front().expiry);
}

connection_pool::lease::lease(std::shared_ptr<connection_pool> pool, const url& place)
    : pool_(std::move(pool)) {
  pool_->require_home();
  origin_ =
      pool_->origins_.try_emplace(place.origin(), settings().max_connections_per_origin).first;
  ++origin_->second.leases;
}

task<> connection_pool::lease::take_place() {
  const auto try_permit = [](semaphore& places, semaphore::permit& into) {
    std::optional<semaphore::permit> granted = places.try_acquire();
    if (!granted) return false;
    into = *std::move(granted);
    return true;
  };
  const bool has_origin_permit = try_permit(origin_->second.places, of_origin_);
  if (!has_origin_permit || !try_permit(pool_->places_, of_pool_)) {
    const duration patience = settings().wait_timeout;
    const result<> waited = co_await within(patience, join_queue(has_origin_permit));
    if (!waited) co_await fail(at_stage(waited.error(), "waiting for a connection", patience));
  }
  has_place_ = true;
  ++pool_->in_use_;
  peer_ = pool_->take_idle(origin_->second);
  if (pool_->in_use_ + pool_->idle_.size() > settings().max_connections) pool_->close_oldest();
}

/// No other task may run between counting the queue and joining it.
task<> connection_pool::lease::join_queue(bool has_origin_permit) {
  const http::client_options& limits = settings();
  if (pool_->waiting() >= limits.max_waiters) {
    const std::string in_use = has_origin_permit ? fmt::format("{} in use", limits.max_connections)
                                                 : fmt::format("{} in use for this origin",
                                                               limits.max_connections_per_origin);
    co_await fail({errc::limit_exceeded, fmt::format("the pool has {} and its queue of {} is full",
                                                     in_use, limits.max_waiters)});
  }
  home().tally().add(shard_counter::client_waits);
  if (!has_origin_permit) of_origin_ = co_await origin_->second.places.acquire().or_fail();
  of_pool_ = co_await pool_->places_.acquire().or_fail();
}

task<> connection_pool::lease::connect(const url& place) {
  if (peer_) peer_->abort();
  peer_.reset();
  const http::client_options& own = settings();
  const time_point deadline = later_by(now(), own.connect_timeout);
  task<tcp::connection> dial = own.connect_to ? tcp::connect(*own.connect_to, own.connection)
                                              : tcp::connect(place.host_and_port(), own.connection);
  result<tcp::connection> made = co_await within(deadline, std::move(dial));
  if (!made) co_await fail(at_stage(made.error(), "opening a connection", own.connect_timeout));
  peer_ = *std::move(made);
  if (!place.secure) co_return;
  const result<> secured =
      co_await within(deadline, pinshard::tls::start_as_client(*peer_, place.host, own.tls));
  if (!secured) co_await fail(at_stage(secured.error(), "starting TLS", own.connect_timeout));
}

void connection_pool::lease::end(fate of_connection) noexcept {
  pool_->require_home();
  if (std::exchange(ended_, true)) return;
  if (peer_) {
    // A mere close would go on receiving a body that nobody wants.
    if (of_connection == fate::reset) peer_->abort();
    if (of_connection == fate::reuse && !pool_->closed_ && is_quiet(*peer_)) {
      pool_->keep(*std::move(peer_), origin_);
    }
    peer_.reset();
  }
  if (has_place_) --pool_->in_use_;
  of_pool_.release();
  of_origin_.release();
  --origin_->second.leases;
  pool_->forget_if_unused(origin_);
}

}  // namespace pinshard::detail::http1
