// Keeps what arrives after a gap, and describes it for SACK (RFC 2018).
#pragma once

#include "../wire/segment.hpp"

#include <pinshard/reactor/buffer.hpp>

#include <vector>

namespace pinshard::detail::native {

/// It copies, so that a gap holds none of the device's packets.
class reassembly {
 public:
  static constexpr std::size_t max_pieces = 256;
  /// What a piece is charged besides its bytes.
  static constexpr std::size_t piece_overhead = 64;

  /// `allowance` is how many more bytes all of a shard's connections may keep.
  explicit reassembly(std::size_t& allowance) noexcept : allowance_(&allowance) {}
  reassembly(reassembly&&) = delete;
  reassembly& operator=(reassembly&&) = delete;
  ~reassembly() { clear(); }

  [[nodiscard]] bool empty() const noexcept { return pieces_.empty() && !stream_end_; }

  /// False if a limit made it drop some of the bytes. Of those that it has, it keeps the first
  /// copy.
  bool add(sequence begin, std::span<const std::byte> bytes, bool ends_stream);
  /// The bytes that begin at `next`, or none if the gap is still there.
  buffer take(sequence next) noexcept;
  /// Whether the peer's FIN stands at `next`. It is forgotten once that has been reached.
  bool take_end(sequence next) noexcept;
  void clear() noexcept;

  /// Adds the SACK blocks, the newest first.
  void describe(segment& ack) const noexcept;

 private:
  struct piece {
    sequence begin;
    buffer data;

    [[nodiscard]] sequence end() const noexcept {
      return begin + static_cast<std::uint32_t>(data.size());
    }
  };
  using place = std::vector<piece>::const_iterator;

  [[nodiscard]] place first_ending_after(sequence number) const noexcept;
  bool insert(place before, sequence begin, std::span<const std::byte> bytes);
  [[nodiscard]] std::optional<sequence_range> run_around(sequence number) const noexcept;
  void note_newest(sequence number);

  std::size_t* allowance_;
  std::vector<piece> pieces_;     // in order, and without overlap
  std::vector<sequence> newest_;  // a byte of each of the runs that grew last
  std::optional<sequence> stream_end_;
};

}  // namespace pinshard::detail::native
