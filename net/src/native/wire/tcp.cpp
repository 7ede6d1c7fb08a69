// Reads and writes TCP headers.
#include "tcp.hpp"

#include "checksum.hpp"

#include <utility>

namespace pinshard::detail::native {
namespace {

enum class option : std::uint8_t {
  end = 0,
  nothing = 1,
  mss = 2,
  window_scale = 3,
  sack_permitted = 4,
  sack = 5,
  timestamps = 8,
};

constexpr std::size_t sack_block_size = 8;

/// An option's kind and size, after two bytes of padding.
constexpr std::uint32_t padded(option kind, std::size_t value_size) noexcept {
  return 0x0101'0000U | (std::uint32_t{std::to_underlying(kind)} << 8U) |
         static_cast<std::uint32_t>(value_size + 2);
}

checksum pseudo_header(ipv4 one, ipv4 other, std::size_t size) noexcept {
  const auto protocol_and_size =
      static_cast<std::uint32_t>(std::to_underlying(ip_protocol::tcp) + size);
  return checksum().add(one).add(other).add(protocol_and_size);
}

timestamps timestamps_at(const std::byte* from) noexcept {
  return {.value = {load<std::uint32_t>(from)}, .echo = {load<std::uint32_t>(from + 4)}};
}

/// A known option of the wrong size is skipped like an unknown one.
void read_option(option kind, bytes_view value, segment& into) noexcept {
  if (kind == option::mss && value.size() == 2) {
    into.offer.mss = load<std::uint16_t>(value.data());
  } else if (kind == option::window_scale && value.size() == 1) {
    into.offer.window_scale = load<std::uint8_t>(value.data());
  } else if (kind == option::sack_permitted && value.empty()) {
    into.offer.sack_permitted = true;
  } else if (kind == option::timestamps && value.size() == 8) {
    into.stamps = timestamps_at(value.data());
  } else if (kind == option::sack && value.size() % sack_block_size == 0) {
    // Options take at most 40 bytes, so there are at most four blocks.
    for (into.sack_count = 0; !value.empty(); value = value.subspan(sack_block_size)) {
      into.sack_blocks[into.sack_count++] = {.begin = {load<std::uint32_t>(&value[0])},
                                             .end = {load<std::uint32_t>(&value[4])}};
    }
  }
}

bool read_options(bytes_view options, segment& into) noexcept {
  // Nearly every segment has just this, in the layout of RFC 7323, appendix A.
  if (options.size() == timestamps_size &&
      load<std::uint32_t>(options.data()) == padded(option::timestamps, 8)) {
    into.stamps = timestamps_at(&options[4]);
    return true;
  }
  while (!options.empty()) {
    const auto kind = static_cast<option>(options[0]);
    if (kind == option::end) break;
    std::size_t size = 1;
    if (kind != option::nothing) {
      size = options.size() < 2 ? 0 : load<std::uint8_t>(&options[1]);
      if (size < 2 || size > options.size()) return false;
      read_option(kind, options.subspan(2, size - 2), into);
    }
    options = options.subspan(size);
  }
  return true;
}

std::byte* write_options(std::byte* to, const segment& header) noexcept {
  const auto put = [&](std::uint32_t word) {
    store<std::uint32_t>(std::exchange(to, to + 4), word);
  };
  if (header.has(segment::syn)) {
    const syn_options& offer = header.offer;
    if (offer.mss != 0) put((padded(option::mss, 2) << 16U) | offer.mss);
    if (offer.window_scale) put((padded(option::window_scale, 1) << 8U) | *offer.window_scale);
    if (offer.sack_permitted) put(padded(option::sack_permitted, 0));
  }
  if (header.stamps) {
    put(padded(option::timestamps, 8));
    put(header.stamps->value.value);
    put(header.stamps->echo.value);
  }
  if (header.sack_count != 0) put(padded(option::sack, header.sack_count * sack_block_size));
  for (const sequence_range& block : header.sacks()) {
    put(block.begin.value);
    put(block.end.value);
  }
  return to;
}

}  // namespace

reading<segment> read_tcp(const ip_packet& packet, bool checksum_offloaded) noexcept {
  const bytes_view whole = packet.payload;
  const std::size_t header_size =
      whole.size() < tcp_header_size ? 0 : std::size_t{4} * (load<std::uint8_t>(&whole[12]) >> 4U);
  // One result on every path, so that it is built in place.
  reading<segment> found;
  if (header_size < tcp_header_size || header_size > whole.size() ||
      !read_options(whole.first(header_size).subspan(tcp_header_size), *found)) {
    found = std::unexpected(shard_counter::malformed_packets);
  } else if (!checksum_offloaded &&
             !pseudo_header(packet.source, packet.destination, whole.size()).add(whole).holds()) {
    found = std::unexpected(shard_counter::bad_checksums);
  } else {
    found->path = {.local = packet.destination,
                   .remote = packet.source,
                   .local_port = load<std::uint16_t>(&whole[2]),
                   .remote_port = load<std::uint16_t>(&whole[0])};
    found->number = {load<std::uint32_t>(&whole[4])};
    found->acknowledges = {load<std::uint32_t>(&whole[8])};
    found->flags = load<std::uint8_t>(&whole[13]);
    found->window = load<std::uint16_t>(&whole[14]);
    found->payload = whole.subspan(header_size);
  }
  return found;
}

std::byte* write_tcp(std::byte* to, const segment& header) noexcept {
  std::byte* end = write_options(to + tcp_header_size, header);
  const auto words = static_cast<std::uint32_t>(end - to) / 4;
  const flow& path = header.path;
  store<std::uint32_t>(to, (std::uint32_t{path.local_port} << 16U) | path.remote_port);
  store<std::uint32_t>(to + 4, header.number.value);
  store<std::uint32_t>(to + 8, header.acknowledges.value);
  store<std::uint32_t>(to + 12,
                       (words << 28U) | (std::uint32_t{header.flags} << 16U) | header.window);
  store<std::uint32_t>(to + 16, 0);
  return end;
}

void seal_tcp(std::span<std::byte> whole, const flow& path, bool checksum_offloaded) noexcept {
  checksum sum = pseudo_header(path.local, path.remote, whole.size());
  store<std::uint16_t>(&whole[16], checksum_offloaded ? sum.sum() : sum.add(whole).field());
}

}  // namespace pinshard::detail::native
