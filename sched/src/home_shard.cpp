// Compares an object's home with the calling thread's shard.
#include <pinshard/sched/detail/home_shard.hpp>

#include <pinshard/sched/detail/shard.hpp>

namespace pinshard::detail {

void home_shard::check(const char* complaint) const noexcept {
  if (home_ != nullptr) require(home_ == shard::current_or_null(), complaint);
}

void home_shard::claim(const char* complaint) noexcept {
  check(complaint);
  if (home_ == nullptr) home_ = shard::current_or_null();
}

}  // namespace pinshard::detail
