// How an operation that waits hears that its socket has changed.
#pragma once

#include <pinshard/reactor/detail/intrusive_list.hpp>

namespace pinshard::detail::simulation {

class watcher : public list_node<watcher> {
 public:
  /// It may only take a note.
  virtual void on_change() noexcept = 0;

 protected:
  ~watcher() { unlink(); }
};

class watchers {
 public:
  void add(watcher& added) noexcept { all_.push_back(added); }
  void tell() noexcept {
    all_.for_each([](watcher& each) { each.on_change(); });
  }

 private:
  intrusive_list<watcher> all_;
};

}  // namespace pinshard::detail::simulation
