// Puts the changes of each key in one order, which the store and the memory then both follow.
#pragma once

#include "entry.hpp"

#include <pinshard/sched/event.hpp>

#include <memory>

namespace pinshard::detail {

/// One change of a key is made at a time. Those that come meanwhile merge into the latest, since
/// nobody could tell whether the others had been made just before it. Only for the keys' home.
class change_queue {
 public:
  using maker = task<> (*)(cache_core& core, erased_key key, erased_value value);

  /// Ends when `make` has run with this value or a later one, and gives its result. Others depend
  /// on the caller, so it must be out of the reach of cancellation.
  task<> submit(cache_core& core, erased_key key, erased_value value, maker make);

 private:
  struct change {
    erased_value value;
    result<> outcome;
    event made;
  };
  struct line {
    std::shared_ptr<change> current;
    std::shared_ptr<change> next;
  };

  key_map<line> lines_;  // only of the keys that are being changed
};

}  // namespace pinshard::detail
