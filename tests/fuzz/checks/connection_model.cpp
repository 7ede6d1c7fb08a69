// Keeps account of what a peer has sent and allowed, and holds a connection to it.
#include "connection_model.hpp"

#include "../check.hpp"

namespace pinshard::fuzz {
namespace {

using namespace detail::native;

std::int64_t place_of(sequence number, sequence first) {
  return static_cast<std::int32_t>(number.value - first.value);
}

}  // namespace

void connection_model::synchronise(sequence peers_first) noexcept {
  peers_first_ = peers_first;
  user.received = peers_first.value;
  arrived_.clear();
}

void connection_model::note_arriving(const segment& arrived) {
  const bool opens = arrived.has(segment::syn);
  const unsigned scale =
      opens ? 0 : std::min(offer_.window_scale.value_or(0), largest_window_scale);
  const std::int64_t base = opens ? 0 : place_of(arrived.acknowledges, our_first_);
  if (base <= user.written) {
    furthest_window_edge_ =
        std::max(furthest_window_edge_, base + (std::int64_t{arrived.window} << scale));
  }
  if (opens || arrived.length() == 0) return;

  std::int64_t begin = place_of(arrived.number, peers_first_);
  std::int64_t end = begin + arrived.length();
  for (auto run = arrived_.begin(); run != arrived_.end() && run->first <= end;) {
    if (run->second < begin) {
      ++run;
      continue;
    }
    begin = std::min(begin, run->first);
    end = std::max(end, run->second);
    run = arrived_.erase(run);
  }
  arrived_[begin] = end;
}

bool connection_model::has_arrived(std::int64_t begin, std::int64_t end) const {
  const auto after = arrived_.upper_bound(begin);
  return after != arrived_.begin() && std::prev(after)->second >= end;
}

void connection_model::verify_leaving(const segment& header, std::string_view payload) {
  if (header.has(segment::ack)) verify_acknowledgement(header);
  const std::int64_t begin = place_of(header.number, our_first_);
  const std::int64_t end = begin + std::ssize(payload);
  verify(!header.has(segment::fin) || end == user.written, "a FIN follows all that was written");
  if (payload.empty()) return;
  verify(
      begin >= 0 && end <= user.written &&
          payload ==
              detail::native::test::stream_from(header.number - our_first_, payload.size()).text(),
      "what is sent is what was written");
  verify(payload.size() <= mss_of(offer_), "no segment is larger than the peer takes");
  verify(end <= furthest_window_edge_, "nothing is sent beyond every window that was offered");
}

void connection_model::verify_acknowledgement(const segment& header) {
  const std::int64_t place = place_of(header.acknowledges, peers_first_);
  verify(place >= acknowledged_, "an acknowledgement is never taken back");
  verify(place == 0 || has_arrived(0, place), "only what has arrived is acknowledged");
  acknowledged_ = place;
  verify(header.sack_count <= (offer_.sack_permitted ? 3 : 0), "SACK is sent only as agreed");
  for (const sequence_range& block : header.sacks()) {
    const std::int64_t begin = place_of(block.begin, peers_first_);
    verify(has_arrived(begin, begin + block.size()), "SACK reports only what has arrived");
  }
}

void connection_model::verify_user(const socket_settings& settings) const {
  verify(user.intact, "bytes are delivered unchanged, in order and once");
  if (user.socket == nullptr) return;
  const std::int64_t delivered = place_of({user.received}, peers_first_) + user.socket->held();
  verify(delivered == 0 || has_arrived(0, delivered), "only what has arrived is delivered");
  verify(delivered + (user.socket->input_ended() ? 1 : 0) >= acknowledged_,
         "nothing that was acknowledged is lost");
  verify(user.socket->held() <= settings.receive_buffer, "no more is held than the buffer takes");
}

}  // namespace pinshard::fuzz
