// The formats on the wire, and what a host does with frames that break them.
#include "native/wire/checksum.hpp"
#include "native/wire/tcp.hpp"
#include "network.hpp"

#include <gtest/gtest.h>

#include <random>

namespace pinshard::detail::native::test {
namespace {

// Where things are in a frame.
constexpr std::size_t ip_at = ethernet_header_size;
constexpr std::size_t tcp_at = ip_at + ip_header_size;

constexpr ethernet_header any_link{{2, 0, 0, 0, 0, 1}, {2, 0, 0, 0, 0, 99}, ether_type::ip};
constexpr flow inward{neighbour(99), neighbour(1), 40'000, 80};

/// Without checking the checksum.
reading<segment> read_with_options(std::string_view options) {
  frame_bytes whole = from_hex(std::string(40, '0').append(options));
  whole[12] = static_cast<std::byte>(whole.size() / 4 << 4U);
  return read_tcp({{}, whole}, true);
}

TEST(wire, the_checksum_gives_the_sum_in_rfc_1071) {
  EXPECT_EQ(checksum().add(from_hex("0001 f203 f4f5 f6f7")).sum(), 0xddf2);
}

TEST(wire, the_checksum_agrees_with_a_plain_one_at_every_size_and_alignment) {
  const buffer bytes = stream_from(1, 80);
  for (std::size_t size = 0; size != 70; ++size) {
    const bytes_view part = bytes.bytes().subspan(size % 7, size);
    std::uint32_t sum = 0;
    for (std::size_t at = 0; at != size; ++at) {
      sum += std::to_integer<std::uint32_t>(part[at]) << (at % 2 == 0 ? 8U : 0U);
      sum = (sum & 0xffffU) + (sum >> 16U);
    }
    EXPECT_EQ(checksum().add(part).sum(), sum) << size;
  }
  EXPECT_EQ(checksum().add(frame_bytes(65'534, std::byte{0xff})).sum(), 0xffff);
}

TEST(wire, siphash_gives_the_reference_vectors) {
  constexpr secret_key counting{0x0706'0504'0302'0100, 0x0f0e'0d0c'0b0a'0908};
  EXPECT_EQ(siphash(counting, {}), 0x726f'db47'dd0e'0e31U);
  EXPECT_EQ(siphash(counting, std::span(counting).first(1)), 0x93f5'f579'9a93'2462U);
  EXPECT_EQ(siphash(counting, counting), 0x3f2a'cc7f'57c2'9bdbU);
}

TEST(wire, the_rss_hash_is_toeplitz_and_the_same_both_ways) {
  const frame_bytes input = from_hex("42099501 a18e6450 0aea 06e6");
  std::uint32_t window = 0x6d5a'6d5a;
  std::uint32_t hash = 0;
  for (std::size_t bit = 0; bit != 96; ++bit, window = std::rotl(window, 1)) {
    if ((input[bit / 8] & (std::byte{0x80} >> (bit % 8))) != std::byte{}) hash ^= window;
  }
  EXPECT_EQ(rss_hash(0x42099501, 0xa18e6450, 0x0aea, 0x06e6), hash & 0xffffU);
  EXPECT_EQ(rss_hash(0xa18e6450, 0x42099501, 0x06e6, 0x0aea), hash & 0xffffU);
}

// The layout is that of Linux, and the checksums were worked out apart from this code.
TEST(wire, a_syn_with_every_option_is_read) {
  const frame_bytes bytes = from_hex(
      "020000000001 020000000063 0800 4500003c 1c464000 40069a11 c0000263 c0000201"
      "9c400050 12345678 00000000 a002faf0 61630000 020405b4 0402080a 00bc614e 00000000 01030307");
  const reading<segment> found = segment_in(bytes);
  ASSERT_TRUE(found);
  EXPECT_EQ(found->path, (flow{neighbour(1), neighbour(99), 80, 40'000}));
  EXPECT_EQ(found->number.value, 0x12345678);
  EXPECT_EQ(found->flags, segment::syn);
  EXPECT_EQ(found->window, 64'240);
  EXPECT_EQ(found->offer.mss, 1460);
  EXPECT_EQ(found->offer.window_scale, 7);
  EXPECT_TRUE(found->offer.sack_permitted);
  EXPECT_EQ(found->stamps.value_or(timestamps{}).value.value, 12'345'678);
  EXPECT_TRUE(found->payload.empty());
}

TEST(wire, a_syn_with_every_option_is_written) {
  const segment header{.path = inward,
                       .number = {0x12345678},
                       .window = 64'240,
                       .flags = segment::syn,
                       .offer = {.mss = 1460, .window_scale = 7, .sack_permitted = true},
                       .stamps = timestamps{{12'345'678}, {}}};
  EXPECT_EQ(tcp_frame(any_link, header),
            from_hex("020000000001 020000000063 0800 45000040 00004000 4006b653 c0000263 c0000201"
                     "9c400050 12345678 00000000 b002faf0 4f5d0000"
                     "020405b4 01030307 01010402 0101080a 00bc614e 00000000"));
}

TEST(wire, a_segment_with_sacks_and_an_odd_payload_survives_a_round_trip) {
  const segment header{.path = inward,
                       .acknowledges = {0xfedc'ba98},
                       .flags = segment::ack | segment::fin,
                       .sack_count = 3,
                       .stamps = timestamps{{1}, {2}},
                       .sack_blocks = {{{{3}, {4}}, {{5}, {6}}, {{0xffff'ffff}, {8}}}}};
  const frame_bytes bytes = tcp_frame(any_link, header, from_hex("aabbcc"));
  const reading<segment> found = segment_in(bytes);
  ASSERT_TRUE(found);
  EXPECT_EQ(found->acknowledges, header.acknowledges);
  EXPECT_EQ(found->sack_blocks, header.sack_blocks);
  EXPECT_EQ(found->stamps.value_or(timestamps{}).echo.value, 2);
  EXPECT_EQ(found->length(), 4);
}

TEST(wire, a_device_that_sums_from_the_pseudo_header_on_gets_the_right_checksum) {
  const frame_bytes expected = tcp_frame(any_link, {.path = inward}, from_hex("aabbcc"));
  frame_bytes bytes = expected;
  const std::span<std::byte> tcp = std::span(bytes).subspan(tcp_at);
  seal_tcp(tcp, inward, true);
  store<std::uint16_t>(&tcp[16], checksum().add(tcp).field());
  EXPECT_EQ(bytes, expected);
}

TEST(wire, an_option_with_an_impossible_length_spoils_the_segment) {
  for (const char* options :
       {"02000000", "02010000", "02050000", "01010102", "0101080a 00000000"}) {
    const reading<segment> found = read_with_options(options);
    EXPECT_TRUE(!found && found.error() == shard_counter::malformed_packets) << options;
  }
}

TEST(wire, options_that_are_unknown_or_of_the_wrong_size_or_after_the_end_are_skipped) {
  const segment found =
      read_with_options("fe03aa 020305 0302 0804aaaa 0506aaaaaaaa 0402 00ff 020405b4 0000").value();
  EXPECT_TRUE(found.offer.sack_permitted);
  EXPECT_FALSE(found.offer.mss != 0 || found.offer.window_scale || found.stamps);
  EXPECT_EQ(found.sack_count, 0);
}

class wire_at_a_host : public testing::Test {
 protected:
  wire_at_a_host() { net.run_for(1ms); }

  /// The name of the counter that it is dropped under, or else whether it is answered.
  std::string fate_of(const frame_bytes& bytes) {
    std::array<std::uint64_t, detail::counter_count> before{};
    for (std::size_t at = 0; at != detail::counter_count; ++at)
      before[at] = own.count(shard_counter(at));
    net.link->inject(bytes);
    net.run_for(1ms);
    const auto grew = [&](shard_counter which) {
      return own.count(which) != before[std::size_t(which)];
    };
    std::string fate = grew(shard_counter::packets_sent) ? "answered" : "";
    for (const shard_counter each : {shard_counter::malformed_packets, shard_counter::bad_checksums,
                                     shard_counter::ipv6_packets, shard_counter::ip_fragments,
                                     shard_counter::unwanted_packets}) {
      if (grew(each)) fate += name_of(each);
    }
    return fate;
  }

  /// Gives the IP header the size that the frame has, and the right checksum.
  static frame_bytes mended(frame_bytes bytes) {
    const std::size_t header_size = std::size_t{4} * (load<std::uint8_t>(&bytes[ip_at]) & 0xfU);
    store<std::uint16_t>(&bytes[ip_at + 2], static_cast<std::uint16_t>(bytes.size() - ip_at));
    store<std::uint16_t>(&bytes[ip_at + 10], 0);
    store<std::uint16_t>(&bytes[ip_at + 10], checksum().add({&bytes[ip_at], header_size}).field());
    return bytes;
  }

  static frame_bytes changed(frame_bytes bytes, std::size_t at, std::string_view hex) {
    std::ranges::copy(from_hex(hex), &bytes[at]);
    return bytes;
  }

  static frame_bytes cut(frame_bytes bytes, std::size_t size) {
    bytes.resize(size);
    return bytes;
  }

  static frame_bytes icmp(std::string_view hex) {
    return icmp_frame(any_link, inward.local, inward.remote, from_hex(hex));
  }

  network net;
  machine& own = net.add_machine();
  const frame_bytes tcp = tcp_frame(
      any_link, {.path = inward, .flags = segment::syn, .offer = {.mss = 1460}}, from_hex("aa"));
  const frame_bytes ping = icmp("08000000 00010002 aabbcc");
  const frame_bytes arp =
      arp_frame(broadcast_mac, {true, any_link.source, inward.local, {}, inward.remote});
  const std::string report =
      "03040000 00000400 45000028000040004006 0000 c0000201 c0000263 "
      "00509c40 00000001";
};

TEST_F(wire_at_a_host, every_truncation_of_every_kind_of_frame_is_malformed) {
  for (const frame_bytes& whole : {tcp, ping, arp, icmp(report)}) {
    EXPECT_EQ(fate_of(whole), whole == icmp(report) ? "" : "answered");
    for (std::size_t size = 0; size != whole.size(); ++size) {
      EXPECT_EQ(fate_of(cut(whole, size)), "malformed_packets") << size;
    }
  }
}

TEST_F(wire_at_a_host, a_whole_ip_packet_with_part_of_a_header_in_it_is_malformed) {
  for (std::size_t size = 0; size != 24; ++size) {
    EXPECT_EQ(fate_of(mended(cut(tcp, tcp_at + size))), "malformed_packets") << size;
  }
  for (std::size_t size = 0; size != 8; ++size) {
    EXPECT_EQ(fate_of(mended(cut(ping, tcp_at + size))), "malformed_packets") << size;
  }
  const frame_bytes message = from_hex(report);
  for (std::size_t size = 8; size != message.size(); ++size) {
    EXPECT_EQ(fate_of(icmp_frame(any_link, inward.local, inward.remote, cut(message, size))),
              "malformed_packets");
  }
}

TEST_F(wire_at_a_host, any_flipped_bit_is_caught) {
  for (const frame_bytes& whole : {tcp, ping}) {
    for (std::size_t bit = ip_at * 8; bit != whole.size() * 8; ++bit) {
      frame_bytes bytes = whole;
      const std::size_t at = bit / 8;
      bytes[at] ^= std::byte{1} << (bit % 8);
      const std::string fate = fate_of(bytes);
      const bool is_size = at == ip_at || at == tcp_at + 12 || at >= tcp_at + tcp_header_size;
      EXPECT_TRUE(fate == "bad_checksums" || (is_size && fate == "malformed_packets")) << bit;
    }
  }
}

TEST_F(wire_at_a_host, impossible_versions_and_header_sizes_are_malformed) {
  EXPECT_EQ(fate_of(mended(changed(tcp, ip_at, "65"))), "malformed_packets");
  EXPECT_EQ(fate_of(mended(changed(tcp, ip_at, "44"))), "malformed_packets");
  EXPECT_EQ(fate_of(changed(tcp, tcp_at + 12, "40")), "malformed_packets");
  // The identification makes up for the size in the checksum.
  EXPECT_EQ(fate_of(changed(tcp, ip_at + 2, "0013 001a")), "malformed_packets");
}

TEST_F(wire_at_a_host, ip_options_and_the_links_padding_are_skipped) {
  frame_bytes bytes = changed(tcp, ip_at, "46");
  bytes.insert(bytes.begin() + tcp_at, 4, std::byte{1});
  bytes = mended(bytes);
  bytes.insert(bytes.end(), 9, std::byte{0xee});
  EXPECT_EQ(fate_of(bytes), "answered");
  EXPECT_EQ(segment_in(bytes).value().payload.size(), 1);
  EXPECT_EQ(fate_of(cut(arp, 60)), "answered");
}

TEST_F(wire_at_a_host, ipv6_and_fragments_are_counted) {
  EXPECT_EQ(fate_of(changed(tcp, 12, "86dd")), "ipv6_packets");
  EXPECT_EQ(fate_of(mended(changed(tcp, ip_at + 6, "2000"))), "ip_fragments");
  EXPECT_EQ(fate_of(mended(changed(tcp, ip_at + 6, "0001"))), "ip_fragments");
}

TEST_F(wire_at_a_host, what_is_for_another_host_or_protocol_is_unwanted) {
  EXPECT_EQ(fate_of(changed(tcp, 12, "88cc")), "unwanted_packets");
  EXPECT_EQ(fate_of(changed(tcp, 0, "ffffffffffff")), "unwanted_packets");
  EXPECT_EQ(fate_of(mended(changed(tcp, ip_at + 9, "11"))), "unwanted_packets");
  EXPECT_EQ(fate_of(icmp("0d000000 00000000")), "unwanted_packets");
  EXPECT_EQ(fate_of(changed(arp, ip_at + 6, "0003")), "unwanted_packets");
  EXPECT_EQ(fate_of(changed(arp, ip_at + 8, "01")), "unwanted_packets");
  for (const ipv4 other : {neighbour(2), neighbour(255)}) {
    EXPECT_EQ(fate_of(tcp_frame(any_link, {.path = {inward.local, other, 1, 2}})),
              "unwanted_packets");
  }
}

TEST_F(wire_at_a_host, a_source_that_is_not_one_machine_gets_no_answer) {
  for (const ipv4 source : {0U, 0x7f00'0001U, 0xe000'0001U, 0xffff'ffffU, neighbour(255)}) {
    EXPECT_EQ(fate_of(tcp_frame(any_link, {.path = {source, inward.remote, 1, 2}})),
              "unwanted_packets");
    EXPECT_EQ(fate_of(icmp_frame(any_link, source, inward.remote, from_hex("08000000 00000000"))),
              "unwanted_packets");
  }
}

TEST(wire, random_options_are_never_read_beyond_their_end) {
  std::mt19937 random(1);
  for (int round = 0; round != 20'000; ++round) {
    frame_bytes whole(20 + (4 * (random() % 11)));
    for (std::byte& each : whole)
      each = static_cast<std::byte>(random() % (round % 2 == 0 ? 11 : 40));
    whole[12] = static_cast<std::byte>(whole.size() / 4 << 4U);
    const reading<segment> found = read_tcp({{}, whole}, true);
    ASSERT_TRUE(!found || found->sack_count <= 4);
  }
}

}  // namespace
}  // namespace pinshard::detail::native::test
