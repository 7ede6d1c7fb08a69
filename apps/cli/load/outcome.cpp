// Adds outcomes up.
#include "outcome.hpp"

#include <algorithm>

namespace load {

void outcome::fail(pinshard::error why) {
  if (errors++ == 0) first_error = std::move(why);
}

void outcome::merge(const outcome& other) {
  connections += other.connections;
  requests += other.requests;
  unanswered += other.unanswered;
  if (errors == 0) first_error = other.first_error;
  errors += other.errors;
  elapsed = std::max(elapsed, other.elapsed);
  latency.merge(other.latency);
  std::ranges::transform(replies_by_interval, other.replies_by_interval,
                         replies_by_interval.begin(), std::plus());
}

}  // namespace load
