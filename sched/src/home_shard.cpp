// Compares an object's home with the calling thread's shard.
#include <pinshard/sched/detail/home_shard.hpp>

#include <pinshard/sched/detail/shard.hpp>

namespace pinshard::detail {

void home_shard::check(const char* complaint) const noexcept {
  if (home_ != nullptr) home_->require_current(complaint);
}

void home_shard::claim(const char* complaint) noexcept {
  if (home_ == nullptr) home_ = shard::current_or_null();
  check(complaint);
}

}  // namespace pinshard::detail
