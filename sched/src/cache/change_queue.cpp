// Waiting for a key's turn, or joining the change that does.
#include "change_queue.hpp"

#include <utility>

namespace pinshard::detail {

task<> change_queue::submit(cache_core& core, erased_key key, erased_value value, maker make) {
  line& waiting = lines_[key];
  const bool joins = waiting.next != nullptr;
  if (!joins) waiting.next = std::make_shared<change>();
  const std::shared_ptr<change> ours = waiting.next;
  ours->value = std::move(value);

  if (joins) {
    co_await ours->made.wait().or_fail();
  } else {
    if (const std::shared_ptr<change> before = waiting.current) (void)co_await before->made.wait();
    waiting.current = std::exchange(waiting.next, nullptr);
    ours->outcome = co_await make(core, key, ours->value);
    if (!waiting.next) lines_.erase(key);
    ours->made.set();
  }
  if (!ours->outcome) co_await fail(ours->outcome.error());
}

}  // namespace pinshard::detail
