// Checks the TCP engine against any sequence of segments, waits and calls by its users.
#include "../check.hpp"
#include "../input.hpp"
#include "connection_model.hpp"
#include "native/tcp/engine.hpp"

#include <cerrno>
#include <list>

namespace pinshard::fuzz {
namespace {

using namespace detail;
using namespace detail::native;
using native::test::application;

constexpr std::size_t max_steps = 400;
constexpr std::uint32_t largest_payload = 9000;
constexpr std::uint16_t service = 80;
constexpr secret_key key{1, 2};

/// The low four bits of a step's first byte. The next two choose the peer, and the highest one
/// keeps the turn open for the next step.
enum class step : std::uint8_t {
  segment,  // flags; amounts for its number, ACK, size and window
  sack,     // an amount for its ACK; a count of blocks; two amounts for each
  wait,     // an amount of milliseconds
  write,    // an amount
  read,     // 0 to stop reading
  end_output,
  close,
  abort,
  connect,
  limit_link,     // how many more segments it takes, or 255 for any number
  shift_clock,    // an amount for the peer's timestamps
  too_large,      // amounts for the number that is quoted, and for the MTU
  undeliverable,  // an amount for the number that is quoted
  delay,          // 0 for Nagle's algorithm
  lose_route,     // 0 for a search that then succeeds
  stop,
};

/// From one byte: a sign, two bits for a scale, and five for a count. Coarse steps make ranges
/// meet.
std::uint32_t take_amount(std::string_view& input) {
  constexpr std::array<std::uint32_t, 4> scales{1, 100, 2000, 1U << 26U};
  const unsigned byte = take_byte(input);
  const std::uint32_t size = (byte & 0x1fU) * scales[(byte >> 5U) & 3U];
  return (byte & 0x80U) != 0 ? -size : size;
}

/// Each bit of the input's first two bytes makes one thing unusual.
struct circumstances {
  explicit circumstances(std::uint64_t bits) {
    const auto bit = [bits](unsigned number) { return ((bits >> number) & 1U) != 0; };
    offer.sack_permitted = !bit(0);
    stamps = bit(1);
    if (bit(2)) offer.window_scale = bit(3) ? 200 : 3;
    if (bit(4)) offer.mss = bit(5) ? 1 : 0;
    if (bit(6)) settings.receive_buffer = settings.send_buffer = socket_settings::min_buffer;
    if (bit(7)) settings.keepalive_seconds = 10;
    if (bit(8)) backlog = 1;
    if (bit(9)) memory = 3000;
    if (bit(10)) limits.reassembly_limit = 2000;
    if (bit(11)) limits.max_time_wait = 0;
    if (bit(12)) limits.max_connections = 2;
  }

  syn_options offer{.mss = 1000};
  bool stamps = false;
  socket_settings settings;
  unsigned backlog = 4;
  std::size_t memory = SIZE_MAX;
  native_limits limits;
};

/// A step's numbers count from what the peer last heard, so that most make sense. They begin just
/// short of the end of the sequence space.
struct peer {
  flow path;
  sequence expected{0xffff'ff00};
  sequence heard_up_to{};
  moment echo{};
  std::uint32_t clock_shift = 0;
  std::uint16_t window = 60'000;
  /// The last that was opened, which may have closed since.
  connection_model* connection = nullptr;
};

class playground final : private carrier {
 public:
  explicit playground(const circumstances& given)
      : given_(given),
        memory_(given.memory),
        tcp_(*this, timers_, tally_, memory_, secrets(key), 1500, given.limits) {
    tcp_.set_time(now_);
    port_ =
        std::make_unique<listening_port>(tcp_, 0, service, given.settings, given.backlog, [] {});
    for (std::uint16_t number = 0; peer & each : peers_) {
      each.path = {.local = 0xc000'0201,
                   .remote = 0xc000'0202,
                   .local_port = service,
                   .remote_port = number++};
    }
  }

  void take_step(std::string_view& input) {
    const unsigned first = take_byte(input);
    peer& other = peers_[(first >> 4U) % peers_.size()];
    const auto kind = static_cast<step>(first & 0xfU);
    if (!play_network(kind, other, input)) play_user(kind, other, input);
    verify_all();
    if ((first & 0x80U) == 0) end_turn();
  }

  /// The users go and the peers fall silent.
  void verify_all_is_given_back() {
    port_.reset();
    room_ = SIZE_MAX;
    set_route(true, false);
    for (connection_model& each : connections_) {
      if (each.user.socket != nullptr) each.user.close();
    }
    end_turn();
    wait(1h);
    verify(tcp_.connections() == 0 && timers_.next_deadline() == never, "every connection ends");
    verify(memory_.used() == 0 && tcp_.reassembly_allowance() == given_.limits.reassembly_limit,
           "all memory that was charged is refunded");
  }

 private:
  struct departure {
    connection_model* connection;
    segment header;
    buffer payload;
  };

  /// False if the step is a user's.
  bool play_network(step kind, peer& other, std::string_view& input) {
    switch (kind) {
      case step::segment:
        play_segment(other, input);
        return true;
      case step::sack:
        play_sack(other, input);
        return true;
      case step::wait:
        wait(std::chrono::milliseconds(take_amount(input)));
        return true;
      case step::limit_link:
        room_ = take_byte(input);
        if (room_ == UINT8_MAX) room_ = SIZE_MAX;
        return true;
      case step::shift_clock:
        other.clock_shift += take_amount(input);
        return true;
      case step::too_large:
      case step::undeliverable:
        play_report(kind, other, input);
        return true;
      case step::lose_route:
        set_route(!has_route_, take_byte(input) != 0);
        return true;
      case step::stop:
        tcp_.begin_stop();
        return true;
      default:
        return false;
    }
  }

  void play_user(step kind, peer& other, std::string_view& input) {
    const bool has_argument = kind == step::write || kind == step::read || kind == step::delay;
    const std::uint32_t amount = has_argument ? take_amount(input) : 0;
    if (kind == step::connect) connect(other);
    if (other.connection == nullptr || other.connection->user.socket == nullptr) return;
    application& user = other.connection->user;
    if (kind == step::write) write(user, amount);
    if (kind == step::read) user.reading = amount != 0;
    if (kind == step::read && user.reading) user.read_held();
    if (kind == step::delay) user.socket->set_no_delay(amount != 0);
    if (kind == step::end_output) user.socket->end_output();
    if (kind == step::close) user.close();
    if (kind == step::abort) user.abort();
  }

  static void write(application& user, std::uint32_t wanted) {
    constexpr std::uint32_t largest_write = 64'000;
    const std::uint32_t size = std::min({wanted, largest_write, user.socket->send_room()});
    if (size != 0) user.write(size);
    if (size != wanted) user.socket->await_room();
  }

  void connect(peer& other) {
    if (tcp_.find(other.path) != nullptr || tcp_.full()) return;
    application placeholder;
    auto* opened = new control_block(tcp_, other.path, given_.settings, placeholder);
    other.connection->user.adopt(*opened);
  }

  void play_segment(peer& other, std::string_view& input) {
    segment made{.flags = take_byte(input)};
    made.number = other.expected + take_amount(input);
    made.acknowledges = other.heard_up_to + take_amount(input);
    const std::uint32_t size = std::min(take_amount(input), largest_payload);
    other.window = static_cast<std::uint16_t>(take_amount(input));
    const buffer payload = native::test::stream_from(made.number.value, size);
    made.payload = payload.bytes();
    inject(other, made);
  }

  void play_sack(peer& other, std::string_view& input) {
    segment made{.number = other.expected, .flags = segment::ack};
    made.acknowledges = other.heard_up_to + take_amount(input);
    made.sack_count = static_cast<std::uint8_t>(take_byte(input) % (made.sack_blocks.size() + 1));
    for (sequence_range& block : std::span(made.sack_blocks).first(made.sack_count)) {
      block.begin = other.heard_up_to + take_amount(input);
      block.end = block.begin + take_amount(input);
    }
    inject(other, made);
  }

  void play_report(step kind, const peer& other, std::string_view& input) {
    const sequence quoted = other.heard_up_to + take_amount(input);
    const auto mtu = static_cast<std::uint16_t>(kind == step::too_large ? take_amount(input) : 0);
    control_block* found = tcp_.find(other.path);
    if (found == nullptr) return;
    if (kind == step::too_large) {
      found->on_too_large(quoted, mtu);
    } else {
      found->on_undeliverable(quoted, EHOSTUNREACH);
    }
  }

  void inject(peer& other, segment& made) {
    made.path = other.path;
    made.window = other.window;
    if (made.has(segment::syn)) made.offer = given_.offer;
    if (given_.stamps) made.stamps = {.value = tcp_.now() + other.clock_shift, .echo = other.echo};

    const control_block* found = tcp_.find(other.path);
    if (found != nullptr && found->state() == tcp_state::syn_sent) {
      other.connection->synchronise(made.number + 1);
    }
    if (found != nullptr) other.connection->note_arriving(made);
    const connection_model* before = other.connection;
    opening_with_ = made.number + (made.has(segment::syn) ? 1 : 0);
    if (!tcp_.take(made)) tcp_.take_unclaimed(made);
    if (other.connection != before) other.connection->note_arriving(made);
  }

  void set_route(bool found, bool search_failed) {
    has_route_ = found;
    tcp_.on_search_ended([search_failed](ipv4 /*peer*/) { return search_failed; });
  }

  void wait(duration span) {
    const time_point end = now_ + span;
    do {
      now_ = std::clamp(timers_.next_deadline(), now_, end);
      tcp_.set_time(now_);
      timers_.expire(now_);
      end_turn();
    } while (now_ != end);
  }

  void end_turn() {
    while (port_ && port_->has_ready()) {
      control_block& accepted = port_->accept();
      peers_[accepted.path().remote_port].connection->user.adopt(accepted);
    }
    tcp_.flush();
    verify_all();
  }

  /// Not as the segments leave, since nothing may be thrown through the engine.
  void verify_all() {
    for (const departure& each : std::exchange(departures_, {})) {
      each.connection->verify_leaving(each.header, each.payload.text());
    }
    for (const connection_model& each : connections_) each.verify_user(given_.settings);
    verify(tcp_.connections() <= given_.limits.max_connections,
           "connections are within their limit");
  }

  void let_peer_hear(const segment& header, std::uint32_t size) noexcept {
    if (header.has(segment::rst)) return;
    peer& other = peers_[header.path.remote_port];
    const sequence end = header.number + header.length() + size;
    other.heard_up_to = header.has(segment::syn) ? end : std::max(other.heard_up_to, end);
    if (header.has(segment::ack)) other.expected = header.acknowledges;
    if (header.stamps) other.echo = header.stamps->value;
  }

  bool has_room() noexcept override { return room_ != 0; }

  send_outcome send(const segment& header, const outgoing_bytes& payload) noexcept override {
    if (!has_route_) return send_outcome::no_route;
    if (room_ == 0) return send_outcome::no_room;
    --room_;
    buffer bytes = buffer::uninitialized(payload.size);
    if (payload.size != 0) payload.queue->copy(payload.offset, bytes.bytes());
    departures_.push_back({peers_[header.path.remote_port].connection, header, std::move(bytes)});
    let_peer_hear(header, payload.size);
    return send_outcome::sent;
  }

  void reply(const segment& header) noexcept override { let_peer_hear(header, 0); }
  buffer keep(std::span<const std::byte> part) override { return buffer(part); }

  void on_opened(const flow& path) override {
    connection_model& opened =
        connections_.emplace_back(tcp_.find(path)->next_to_send(), given_.offer);
    opened.synchronise(opening_with_);
    peers_[path.remote_port].connection = &opened;
  }

  void on_closed(const flow& /*path*/) noexcept override {}

  circumstances given_;
  time_point now_{1h};
  timer_wheel timers_;
  shard_counters tally_;
  queue_budget memory_;
  engine tcp_;
  std::unique_ptr<listening_port> port_;
  std::list<connection_model> connections_;
  std::array<peer, 4> peers_{};
  std::vector<departure> departures_;
  sequence opening_with_;  // the peer's first byte, if the segment in hand opens a connection
  std::size_t room_ = SIZE_MAX;
  bool has_route_ = true;
};

/// Two bytes of circumstances, and then steps.
void check_segments(std::string_view input) {
  playground game{circumstances(take_number(input, 2))};
  for (std::size_t steps = 0; steps != max_steps && !input.empty(); ++steps) game.take_step(input);
  game.verify_all_is_given_back();
}

const registration segments("segments", check_segments);

}  // namespace
}  // namespace pinshard::fuzz
