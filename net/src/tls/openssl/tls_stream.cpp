// The handshake, and then the records each way.
#include "tls_stream.hpp"

#include "failures.hpp"

#include <pinshard/net/units.hpp>

#include <openssl/err.h>

#include <algorithm>
#include <array>

namespace pinshard::detail::tls {
namespace {

constexpr std::size_t largest_record = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr const char* cut_short =
    "the TLS stream was cut short: the connection ended without the peer's goodbye";
constexpr duration time_left_in_a_drain = 2s;

struct packed_tls final : packed_layer {
  explicit packed_tls(tls_state taken) noexcept : state(std::move(taken)) {}

  tcp::connection cover(tcp::connection below) override {
    return tcp::connection(*new tls_stream(std::move(below), std::move(state)));
  }

  tls_state state;
};

}  // namespace

result<> cover(tcp::connection& peer, std::shared_ptr<setup> side, const std::string& host) {
  if (const error obstacle = layered_stream::obstacle_on(stream_of(peer))) {
    return obstacle.during("starting TLS");
  }
  auto wanted = std::make_unique<counterpart>(host);
  if (!host.empty()) wanted->port = peer.peer_address().value_or(address()).port();
  auto link = side->open(*wanted);
  if (!link) return link.error();
  tls_state fresh{.side = std::move(side), .wanted = std::move(wanted), .link = *std::move(link)};
  peer = tcp::connection(*new tls_stream(std::move(peer), std::move(fresh)));
  return {};
}

task<> await_handshake(tcp::connection& peer) {
  stream_of(peer).require_home();
  return tls_stream::of(peer).await_handshake();
}

tls_stream::tls_stream(tcp::connection below, tls_state state)
    : layered_stream(std::move(below)), state_(std::move(state)) {
  BIO* pipe = BIO_new(method_to_below());
  require(pipe != nullptr, "there is no memory for a TLS connection");
  BIO_set_data(pipe, this);
  BIO_set_init(pipe, 1);
  SSL_set_bio(ssl(), pipe, pipe);
  if (state_.established) {
    handshake_.over.set();
    fed_ = largest_record;
    return;
  }
  handshake_.deadline = later_by(home().io().now(), state_.side->handshake_timeout());
  home().timers().arm(handshake_, handshake_.deadline);
  if (SSL_is_server(ssl()) == 0) queue_step();
}

/// It never shows OpenSSL the end of the input, since what that means is decided here.
const BIO_METHOD* tls_stream::method_to_below() {
  static const BIO_METHOD* const only = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "pinshard");
    BIO_meth_set_read_ex(made, [](BIO* pipe, char* into, std::size_t size, std::size_t* taken) {
      auto& self = *static_cast<tls_stream*>(BIO_get_data(pipe));
      *taken = self.give_to_openssl(std::as_writable_bytes(std::span(into, size)));
      BIO_clear_retry_flags(pipe);
      if (*taken == 0) BIO_set_retry_read(pipe);
      return *taken != 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(
        made, [](BIO* pipe, const char* bytes, std::size_t size, std::size_t* taken) noexcept {
          auto& self = *static_cast<tls_stream*>(BIO_get_data(pipe));
          self.take_from_openssl(std::as_bytes(std::span(bytes, size)));
          *taken = size;
          return 1;
        });
    BIO_meth_set_ctrl(made, [](BIO* /*pipe*/, int command, long /*number*/, void* /*data*/) {
      return command == BIO_CTRL_FLUSH ? 1L : 0L;
    });
    return made;
  }();
  return only;
}

std::size_t tls_stream::give_to_openssl(std::span<std::byte> into) noexcept {
  const std::size_t size = answered_while_reading_ ? 0 : take_from_below(into);
  // A slow record keeps a connection open, and a stream of empty ones does not.
  if (size != 0 && fed_in_vain_ < SSL3_RT_MAX_PACKET_SIZE) note_progress();
  fed_ += size;
  fed_in_vain_ += size;
  return size;
}

/// In TLS 1.2 a read writes only to fail, or to decline a new handshake. It would do that for ever,
/// whether or not the peer reads the answers, so the first is the last.
void tls_stream::take_from_openssl(std::span<const std::byte> bytes) noexcept {
  if (answered_while_reading_) return;
  answered_while_reading_ = reading_ && SSL_version(ssl()) == TLS1_2_VERSION;
  send_below(bytes);
}

/// OpenSSL cannot write while it has half of a message that came after the handshake.
bool tls_stream::needs_input() const noexcept {
  return !state_.established || SSL_in_init(ssl()) != 0;
}

std::unique_ptr<packed_layer> tls_stream::pack_layer() {
  return std::make_unique<packed_tls>(std::move(state_));
}

void tls_stream::break_with_openssls_reason() noexcept {
  on_broken(take_failure(*ssl(), state_.wanted->host));
}

// The handshake.

task<> tls_stream::await_handshake() {
  co_await handshake_.over.wait().or_fail();
  if (state_.established) co_return;
  const error why = failure() ? failure() : error(errc::closed);
  co_await pinshard::fail(why.during("in the TLS handshake"));
}

void tls_stream::advance() noexcept {
  if (opening()) [[unlikely]] {
    if (closed() && output().empty()) {
      on_broken(errc::closed);
    } else if (draining()) {
      handshake_.deadline = std::min(handshake_.deadline, turn_time() + time_left_in_a_drain);
      home().timers().arm(handshake_, handshake_.deadline);
    }
    if (input_over()) end_handshake(false);
  }
  layered_stream::advance();
}

void tls_stream::queue_step() noexcept {
  if (!std::exchange(handshake_.queued, true)) home().schedule(handshake_);
}

void tls_stream::take_step() noexcept {
  handshake_.queued = false;
  request_advance();
  if (input_over()) return;
  ERR_clear_error();
  const int outcome = SSL_do_handshake(ssl());
  if (outcome == 1) {
    end_handshake(true);
  } else if (SSL_get_error(ssl(), outcome) != SSL_ERROR_WANT_READ) {
    break_with_openssls_reason();
  } else if (exhausted_below()) {
    on_broken({errc::unexpected_end, "the peer closed the connection"});
  }
}

void tls_stream::give_up() noexcept {
  if (draining()) return on_broken(errc::shutting_down);
  on_broken({errc::timed_out, "the peer had not finished it after " +
                                  format_duration(state_.side->handshake_timeout())});
}

void tls_stream::end_handshake(bool succeeded) noexcept {
  handshake_.disarm();
  state_.established = succeeded;
  handshake_.over.set();
  shard_counters& tally = home().tally();
  tally.add(succeeded ? shard_counter::tls_handshakes : shard_counter::tls_failures);
  if (!succeeded) return;
  fed_in_vain_ = 0;
  if (SSL_session_reused(ssl()) == 1) {
    tally.add(shard_counter::tls_resumptions);
  } else if (SSL_is_server(ssl()) != 0) {
    end_session_with_certificate(ssl());
  }
}

// Records.

void tls_stream::decode() noexcept {
  if (opening()) [[unlikely]] {
    if (waiting_below() != 0 || exhausted_below()) queue_step();
    return;
  }
  while (input_room() != 0) {
    if (read_record()) continue;
    if (input_over() || !exhausted_below()) return;
    if (needs_input()) {
      on_broken({errc::unexpected_end, cut_short});
    } else {
      on_cut_short({errc::unexpected_end, cut_short});
    }
    return;
  }
}

/// Says whether there was one.
bool tls_stream::read_record() noexcept {
  if (SSL_has_pending(ssl()) == 0) {
    fed_ = 0;
    if (waiting_below() == 0) return false;
  }
  buffer data = buffer::uninitialized(std::min(fed_ + waiting_below() + 1, largest_record));
  std::size_t size = 0;
  ERR_clear_error();
  reading_ = true;
  const int outcome = SSL_read_ex(ssl(), data.bytes().data(), data.size(), &size);
  reading_ = false;
  const int why = SSL_get_error(ssl(), outcome);
  if (answered_while_reading_ && why != SSL_ERROR_SSL) {
    on_broken({errc::protocol_error, "the peer tried to renegotiate TLS"});
    return false;
  }
  if (outcome == 1) {
    fed_in_vain_ = 0;
    data.remove_suffix(data.size() - size);
    on_input(std::move(data));
    return true;
  }
  if (why == SSL_ERROR_ZERO_RETURN) {
    on_end_decoded();
  } else if (why != SSL_ERROR_WANT_READ) {
    break_with_openssls_reason();
  }
  return false;
}

bool tls_stream::write_record(std::span<const std::byte> bytes) noexcept {
  std::size_t taken = 0;
  if (SSL_write_ex(ssl(), bytes.data(), bytes.size(), &taken) == 1) return true;
  break_with_openssls_reason();
  return false;
}

/// A record has a price of its own, so small pieces are gathered into one.
std::size_t tls_stream::encode(std::size_t most) noexcept {
  if (needs_input()) return 0;
  const std::size_t total = std::min(most, output().size());
  std::array<std::byte, largest_record> gathered;  // NOLINT(*-member-init): filled before use
  std::size_t held = 0;
  std::size_t left = total;
  output().for_each_piece([&](std::span<const std::byte> piece) {
    while (!piece.empty() && left != 0) {
      const auto part = piece.first(std::min({piece.size(), left, largest_record - held}));
      piece = piece.subspan(part.size());
      left -= part.size();
      const bool ends_record = left == 0 || held + part.size() == largest_record;
      if (ends_record && held == 0) {
        if (!write_record(part)) return false;
        continue;
      }
      std::ranges::copy(part, gathered.begin() + held);
      held += part.size();
      if (ends_record && !write_record({gathered.data(), std::exchange(held, 0)})) return false;
    }
    return left != 0;
  });
  return total;
}

bool tls_stream::encode_end() noexcept {
  if (needs_input()) return false;
  if (SSL_shutdown(ssl()) < 0) ERR_clear_error();
  return true;
}

}  // namespace pinshard::detail::tls
