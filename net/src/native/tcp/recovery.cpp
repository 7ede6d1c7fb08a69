// The scoreboard, and the rules that declare a loss.
#include "recovery.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace pinshard::detail::native {
namespace {

/// So many segments must overtake one before it counts as lost and not as late.
constexpr std::uint32_t duplicate_threshold = 3;

}  // namespace

recovery::recovery(sequence_range flight, bool peer_sacks) noexcept
    : acknowledged_(flight.begin),
      resent_until_(flight.begin),
      lost_until_(flight.begin),
      recovered_at_(flight.begin),
      end_at_resending_(flight.end),
      peer_sacks_(peer_sacks) {}

bool recovery::on_ack(sequence_range flight, std::span<const sequence_range> sacks, bool duplicate,
                      std::uint32_t mss) {
  const bool advanced = flight.begin != acknowledged_;
  if (advanced) advance_to(flight.begin, mss);
  if (peer_sacks_) {
    duplicate = false;
    for (const sequence_range& block : sacks) duplicate |= record(block, flight);
  }
  if (duplicate && phase_ != phase::starting_over) ++duplicates_;
  find_losses(flight, advanced, mss);

  // To lose a retransmission is a second sign of congestion (RFC 5681, section 4.3).
  const bool lost_again = find_lost_copies(flight, mss) && fast();
  if (!lost_again && (phase_ != phase::suspecting || lost_until_ == acknowledged_)) return false;
  phase_ = phase::fast;
  recovered_at_ = flight.end;
  rescued_ = false;
  return true;
}

void recovery::advance_to(sequence acknowledged, std::uint32_t mss) noexcept {
  // All but one of these segments had arrived before, each with a duplicate ACK.
  duplicates_ -= std::min(duplicates_, (acknowledged - acknowledged_ - 1) / mss);
  acknowledged_ = acknowledged;
  resent_until_ = std::max(resent_until_, acknowledged);
  lost_until_ = std::max(lost_until_, acknowledged);
  std::erase_if(sacked_, [&](const sequence_range& each) { return each.end <= acknowledged; });
  if (!sacked_.empty()) sacked_.front().begin = std::max(sacked_.front().begin, acknowledged);
  // Without SACK, what a timeout resent in vain brings duplicate ACKs for just that point, and they
  // are no sign of a new loss (RFC 6582, section 4).
  const bool must_pass = phase_ == phase::starting_over && !peer_sacks_;
  if (acknowledged >= recovered_at_ + (must_pass ? 1 : 0)) phase_ = phase::suspecting;
  if (phase_ == phase::suspecting) {
    duplicates_ = 0;
    recovered_at_ = acknowledged;
  }
}

/// Says whether the block is news. One that is not wholly in flight is stale, or a lie.
bool recovery::record(sequence_range block, sequence_range flight) {
  const std::uint32_t from = block.begin - flight.begin;
  const std::uint32_t to = block.end - flight.begin;
  if (from == 0 || from >= to || to > flight.size() || unreported(block) == 0) return false;

  const auto first =
      std::ranges::find_if(sacked_, [&](const auto& each) { return each.end >= block.begin; });
  auto last = first;
  for (; last != sacked_.end() && last->begin <= block.end; ++last) {
    block = {.begin = std::min(block.begin, last->begin), .end = std::max(block.end, last->end)};
  }
  sacked_.insert(sacked_.erase(first, last), block);
  if (sacked_.size() > max_ranges) sacked_.pop_back();
  return true;
}

void recovery::find_losses(sequence_range flight, bool advanced, std::uint32_t mss) noexcept {
  // IsLost() of RFC 6675, for all holes at once.
  std::uint32_t ranges_above = 0;
  std::uint32_t bytes_above = 0;
  for (const sequence_range& each : std::views::reverse(sacked_)) {
    bytes_above += each.size();
    if (++ranges_above == duplicate_threshold || bytes_above > (duplicate_threshold - 1) * mss) {
      lost_until_ = std::max(lost_until_, each.begin);
      break;
    }
  }

  // A partial ACK stops at the next hole. With SACK that only tells of a lost tail, and is used
  // once, because after mere reordering every ACK is partial.
  const bool partial = advanced && fast() && urgent() && sacked_.empty() && !rescued_;
  rescued_ |= partial && peer_sacks_;
  if (partial || (phase_ == phase::suspecting && duplicates_ >= duplicate_threshold)) {
    const sequence hole_end = sacked_.empty() ? flight.end : sacked_.front().begin;
    lost_until_ = std::max(lost_until_, std::min(acknowledged_ + mss, hole_end));
  }
}

/// What was sent again is lost too, if enough that left after it has arrived. Says whether any is.
bool recovery::find_lost_copies(sequence_range flight, std::uint32_t mss) noexcept {
  if (sacked_.empty() ||
      sacked_.back().end.beyond(end_at_resending_) <= (duplicate_threshold - 1) * mss) {
    return false;
  }
  end_at_resending_ = flight.end;
  return std::exchange(resent_until_, acknowledged_) != acknowledged_;
}

void recovery::start_over(sequence_range flight) noexcept {
  sacked_.clear();
  resent_until_ = flight.begin;
  lost_until_ = recovered_at_ = end_at_resending_ = flight.end;
  duplicates_ = 0;
  phase_ = phase::starting_over;
}

// The third rule of RFC 6675's NextSeg().
bool recovery::presume_holes_lost() noexcept {
  if (!fast() || sacked_.empty() || sacked_.back().begin <= lost_until_) return false;
  lost_until_ = sacked_.back().begin;
  return true;
}

std::optional<sequence_range> recovery::next_lost(std::uint32_t mss) const noexcept {
  sequence_range hole{.begin = resent_until_, .end = lost_until_};
  for (const sequence_range& each : sacked_) {
    if (each.begin > hole.begin) {
      hole.end = std::min(hole.end, each.begin);
      break;
    }
    hole.begin = std::max(hole.begin, each.end);
  }
  if (hole.begin >= hole.end) return std::nullopt;
  return sequence_range{.begin = hole.begin, .end = std::min(hole.end, hole.begin + mss)};
}

void recovery::on_resent(sequence_range sent, sequence flight_end) noexcept {
  resent_until_ = sent.end;
  end_at_resending_ = flight_end;
}

std::uint32_t recovery::pipe(sequence flight_end, std::uint32_t mss) const noexcept {
  std::uint32_t originals = unreported({.begin = lost_until_, .end = flight_end});
  // Without SACK, each duplicate ACK stands for a segment that has left the network.
  if (!peer_sacks_) originals -= std::min(originals / mss, duplicates_) * mss;
  return originals + unreported({.begin = acknowledged_, .end = resent_until_});
}

std::uint32_t recovery::unreported(sequence_range part) const noexcept {
  std::uint32_t bytes = part.size();
  for (const sequence_range& each : sacked_) {
    bytes -= std::min(each.end, part.end).beyond(std::max(each.begin, part.begin));
  }
  return bytes;
}

}  // namespace pinshard::detail::native
