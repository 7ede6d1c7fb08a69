// Checks a host of two shards, which listens and connects, against any sequence of frames.
#include "../../native/application.hpp"
#include "../check.hpp"
#include "../input.hpp"
#include "heap_device.hpp"
#include "native/ip/host.hpp"
#include "native/wire/tcp.hpp"
#include "plain_checksums.hpp"

#include <list>

namespace pinshard::fuzz {
namespace {

using namespace detail;
using namespace detail::native;

constexpr ipv4 our_address = 0xc000'0201;  // 192.0.2.1
constexpr std::uint16_t service = 80;
constexpr flow outgoing{
    .local = our_address, .remote = our_address + 1, .local_port = 5000, .remote_port = service};

/// The bits of the byte before each frame.
namespace handling {
constexpr unsigned repaired = 0x01;
constexpr unsigned checksums_offloaded = 0x02;
/// It gets the numbers of the host's last segment, as its ACK or as what its ICMP quotes.
constexpr unsigned answers = 0x04;
constexpr unsigned on_second_shard = 0x08;
constexpr unsigned seconds_before_shift = 4;
}  // namespace handling

class machine {
 public:
  explicit machine(cable& link)
      : link_(&link),
        shared_(std::make_unique<heap_device>(link), 2, subnet(our_address, 24, 0),
                secret_key{1, 2}) {
    for (unsigned index = 0; index != 2; ++index) {
      host& added = shards_.emplace_back(shared_, index, timers_, tally_, memory_, now_);
      ports_.emplace_back(added.tcp(), 0, service, socket_settings(), 2, [] {});
    }
    shared_.flows.claim_port(service, 0);
    shared_.flows.spread_port(service);
    native::test::application& client = users_.emplace_back();
    client.socket = shards_.front().connect(outgoing, {}, client).value();
    take_turns(0);
  }

  void receive(std::string_view text, unsigned how) {
    now_ += (how >> handling::seconds_before_shift) * 1s;
    std::vector<std::byte> bytes(bytes_of(text).begin(), bytes_of(text).end());
    if ((how & handling::answers) != 0) fill_in_answer(bytes);
    if ((how & handling::repaired) != 0 && bytes.size() > ethernet_header_size &&
        ethernet_view{bytes.data()}.type() == ether_type::ip) {
      repair_packet(std::span(bytes).subspan(ethernet_header_size));
    }
    frame& arrived = link_->arriving.emplace_back(link_->make_frame(std::move(bytes)));
    arrived.checksums_offloaded = (how & handling::checksums_offloaded) != 0;
    take_turns((how & handling::on_second_shard) != 0 ? 1 : 0);
  }

 private:
  void fill_in_answer(std::span<std::byte> bytes) const {
    constexpr std::size_t protocol_at = ethernet_header_size + 9;
    constexpr std::size_t ack_at = ethernet_header_size + ip_header_size + 8;
    constexpr std::size_t quoted_number_at = ack_at + ip_header_size + 4;
    if (bytes.size() < ack_at + 4) return;
    if (static_cast<ip_protocol>(bytes[protocol_at]) == ip_protocol::tcp) {
      store<std::uint32_t>(&bytes[ack_at], last_sent_.end.value);
    } else if (bytes.size() >= quoted_number_at + 4) {
      store<std::uint32_t>(&bytes[quoted_number_at], last_sent_.begin.value);
    }
  }

  void take_turns(unsigned first_shard) {
    // A frame may go to its flow's owner, from there to its connection, and be answered to itself.
    constexpr unsigned turns = 4;
    for (unsigned turn = 0; turn != turns; ++turn) {
      host& stack = shards_[(first_shard + turn) % 2];
      stack.poll(now_);
      // The shards share the wheel, so both must know the time before it rings.
      for (host& each : shards_) each.tcp().set_time(now_);
      timers_.expire(now_);
      serve();
      stack.flush();
    }
    for (std::vector<std::byte>& each : std::exchange(link_->sent, {})) verify_sent(each);
  }

  /// Each connection is sent two segments' worth, so that a report of the path's MTU has an effect.
  void serve() {
    for (listening_port& port : ports_) {
      while (port.has_ready()) users_.emplace_back().adopt(port.accept());
    }
    for (native::test::application& user : users_) {
      if (user.written == 0 && user.socket->send_room() != 0) user.write(2000);
    }
  }

  void verify_sent(std::span<std::byte> bytes) {
    const reading<ethernet_header> link = read_ethernet(bytes);
    verify(link && link->source == heap_device::mac, "a frame leaves from our MAC address");
    const std::span<std::byte> body = bytes.subspan(ethernet_header_size);
    if (link->type == ether_type::arp) {
      const reading<arp_message> message = read_arp(body);
      verify(message && message->sender == our_address, "ARP claims only our own address");
      return;
    }
    const reading<ip_packet> packet = read_ip(body, false);
    verify(packet && packet->source == our_address, "a packet leaves from our own address");
    verify(shared_.addresses.is_unicast(packet->destination), "no answer goes to many machines");
    const std::vector<std::byte> as_sent(body.begin(), body.end());
    repair_packet(body);
    verify(std::ranges::equal(body, as_sent), "a packet's length and checksums are right");
    if (packet->protocol != ip_protocol::tcp) return;
    const reading<segment> sent = read_tcp(*packet, false);
    verify(sent.has_value(), "a segment is well formed");
    last_sent_ = {.begin = sent->number, .end = sent->number + sent->length()};
  }

  cable* link_;
  time_point now_{1h};
  timer_wheel timers_;
  shard_counters tally_;
  queue_budget memory_{SIZE_MAX};
  station shared_;
  std::deque<host> shards_;
  std::list<listening_port> ports_;
  std::list<native::test::application> users_;
  sequence_range last_sent_;
};

/// For each frame a byte of `handling`, two bytes of size, and the frame.
void check_frames(std::string_view input) {
  cable link;
  for (machine target(link); !input.empty();) {
    const unsigned how = take_byte(input);
    const std::size_t size = take_number(input, 2);
    target.receive(take_bytes(input, size), how);
  }
  verify(link.frames_in_use.empty() && link.stray_releases == 0, "every frame is released once");
}

const registration frames("frames", check_frames);

}  // namespace
}  // namespace pinshard::fuzz
