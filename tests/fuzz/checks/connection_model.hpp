// What must be true of one TCP connection, judged only by the segments that pass and by its user.
#pragma once

#include "../../native/application.hpp"

#include <map>

namespace pinshard::fuzz {

/// The peer's bytes must be those of stream_from(), counted by sequence number.
class connection_model {
 public:
  using segment = detail::native::segment;
  using sequence = detail::native::sequence;

  /// `our_first` is the number of our first byte.
  connection_model(sequence our_first, const detail::native::syn_options& peers_offer) noexcept
      : our_first_(our_first), offer_(peers_offer) {}

  /// Once the number of the peer's first byte is known.
  void synchronise(sequence peers_first) noexcept;

  void note_arriving(const segment& arrived);
  void verify_leaving(const segment& header, std::string_view payload);
  void verify_user(const detail::native::socket_settings& settings) const;

  detail::native::test::application user;

 private:
  void verify_acknowledgement(const segment& header);
  [[nodiscard]] bool has_arrived(std::int64_t begin, std::int64_t end) const;

  // Places count from each side's first byte.
  sequence our_first_;
  sequence peers_first_;
  detail::native::syn_options offer_;
  std::map<std::int64_t, std::int64_t> arrived_;  // from the begin of each run to its end
  std::int64_t acknowledged_ = 0;
  std::int64_t furthest_window_edge_ = 0;
};

}  // namespace pinshard::fuzz
