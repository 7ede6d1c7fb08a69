// Chooses requests by weight.
#include "request_mix.hpp"

#include <algorithm>

namespace load {
namespace {

// The golden ratio and the root of two, as fractions of 2^64. Steps of an irrational size cover a
// circle evenly, so even a short run keeps close to the weights, which random picks would not.
constexpr std::uint64_t step_per_request = 0x9e37'79b9'7f4a'7c15;
constexpr std::uint64_t step_per_connection = 0x6a09'e667'f3bc'c909;

}  // namespace

request_mix::request_mix(std::span<const http_request> requests) {
  std::uint64_t weight_so_far = 0;
  for (const http_request& each : requests) {
    weight_so_far += each.weight;
    entries_.push_back({.text = serialise(each),
                        .is_head = each.method == "HEAD",
                        .weight_so_far = weight_so_far});
    largest_ = std::max(largest_, entries_.back().text.size());
  }
}

const request_mix::entry& request_mix::pick(std::uint64_t connection,
                                            std::uint64_t number) const noexcept {
  if (entries_.size() == 1) return entries_.front();
  const std::uint64_t angle = (number * step_per_request) + (connection * step_per_connection);
  const std::uint64_t angle_per_weight = (UINT64_MAX / entries_.back().weight_so_far) + 1;
  return *std::ranges::upper_bound(entries_, angle / angle_per_weight, {}, &entry::weight_so_far);
}

}  // namespace load
