// Lets another protocol's task take the place of the one that served HTTP.
#pragma once

#include <pinshard/sched/task.hpp>

#include <coroutine>
#include <utility>

namespace pinshard::detail::http1 {

/// A tail call. Awaiting it destroys the awaiting task, frame and all, and starts `successor` in
/// its scope. Whoever awaits the former goes on when the latter has ended, with false or its
/// failure.
///
/// So the request's memory is gone while the successor runs, and no frame that an idle HTTP
/// connection keeps needs room for it.
class give_way_to : public std::suspend_always {
 public:
  explicit give_way_to(task<> work) noexcept : successor_(frame_of(std::move(work))) {}

  void await_suspend(std::coroutine_handle<task_promise<bool>> caller) noexcept {
    unstarted_task next = std::move(successor_);  // this object is in the frame
    task_promise<bool>& promise = caller.promise();
    promise.return_value(false);
    scope& enclosing = *promise.enclosing;
    sequel& owner = *promise.owner;
    caller.destroy();
    next.start(enclosing, owner);
  }

 private:
  unstarted_task successor_;
};

}  // namespace pinshard::detail::http1
