// Fits pieces in among those that are there.
#include "reassembly.hpp"

#include <algorithm>

namespace pinshard::detail::native {
namespace {

constexpr std::size_t largest_piece = std::size_t{60} * 1024;
constexpr std::size_t max_sack_blocks = 3;

}  // namespace

void reassembly::clear() noexcept {
  for (const piece& each : pieces_) *allowance_ += each.data.size() + piece_overhead;
  pieces_.clear();
  stream_end_.reset();
}

bool reassembly::add(sequence begin, std::span<const std::byte> bytes, bool ends_stream) {
  const sequence end = begin + static_cast<std::uint32_t>(bytes.size());
  if (ends_stream) stream_end_ = end;
  for (sequence at = begin; at < end;) {
    const auto next = first_ending_after(at);
    if (next != pieces_.end() && next->begin <= at) {
      at = next->end();
      continue;
    }
    const sequence gap_end = next == pieces_.end() ? end : std::min(end, next->begin);
    if (!insert(next, at, bytes.subspan(at - begin, gap_end - at))) return false;
    at = gap_end;
  }
  if (!bytes.empty()) note_newest(begin);
  return true;
}

reassembly::place reassembly::first_ending_after(sequence number) const noexcept {
  return std::ranges::partition_point(pieces_,
                                      [&](const piece& each) { return each.end() <= number; });
}

bool reassembly::insert(place before, sequence begin, std::span<const std::byte> bytes) {
  const auto index = static_cast<std::size_t>(before - pieces_.begin());
  const bool joins = index != 0 && pieces_[index - 1].end() == begin &&
                     pieces_[index - 1].data.size() + bytes.size() <= largest_piece;
  const std::size_t cost = bytes.size() + (joins ? 0 : piece_overhead);
  if (cost > *allowance_ || (!joins && pieces_.size() == max_pieces)) return false;
  *allowance_ -= cost;
  if (joins) {
    pieces_[index - 1].data.append(bytes);
  } else {
    pieces_.insert(before, {.begin = begin, .data = buffer(bytes)});
  }
  return true;
}

buffer reassembly::take(sequence next) noexcept {
  while (!pieces_.empty() && pieces_.front().begin <= next) {
    piece first = std::move(pieces_.front());
    pieces_.erase(pieces_.begin());
    *allowance_ += first.data.size() + piece_overhead;
    if (first.end() <= next) continue;
    first.data.remove_prefix(next - first.begin);
    return std::move(first.data);
  }
  return {};
}

bool reassembly::take_end(sequence next) noexcept {
  if (!stream_end_ || *stream_end_ > next) return false;
  return std::exchange(stream_end_, std::nullopt) == next;
}

std::optional<sequence_range> reassembly::run_around(sequence number) const noexcept {
  auto first = first_ending_after(number);
  if (first == pieces_.end() || first->begin > number) return std::nullopt;
  auto last = first;
  while (first != pieces_.begin() && std::prev(first)->end() == first->begin) --first;
  while (std::next(last) != pieces_.end() && std::next(last)->begin == last->end()) ++last;
  return sequence_range{.begin = first->begin, .end = last->end()};
}

void reassembly::note_newest(sequence number) {
  const auto grown = run_around(number);
  std::erase_if(newest_, [&](sequence each) {
    const auto run = run_around(each);
    return !run || run == grown;
  });
  newest_.insert(newest_.begin(), number);
  if (newest_.size() > max_sack_blocks) newest_.pop_back();
}

void reassembly::describe(segment& ack) const noexcept {
  const auto report = [&](sequence number) {
    if (ack.sack_count == max_sack_blocks) return;
    const auto run = run_around(number);
    if (run && std::ranges::count(ack.sacks(), *run) == 0) ack.sack_blocks[ack.sack_count++] = *run;
  };
  for (const sequence each : newest_) report(each);
  for (auto at = pieces_.begin(); at != pieces_.end(); ++at) {
    if (at == pieces_.begin() || std::prev(at)->end() != at->begin) report(at->begin);
  }
}

}  // namespace pinshard::detail::native
