// Closes descriptors.
#include <pinshard/reactor/detail/descriptor.hpp>

#include <pinshard/reactor/detail/operating_system.hpp>

namespace pinshard::detail {

void descriptor::close() noexcept {
  // Linux frees the number even when close fails, so there is nothing to retry.
  if (number_ >= 0) os().close(std::exchange(number_, -1));
}

}  // namespace pinshard::detail
