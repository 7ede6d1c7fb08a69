// The threads that make blocking calls.
#pragma once

#include <pinshard/sched/blocking.hpp>

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace pinshard::detail {

/// For any thread. A thread is started when a call finds none free, and stays until stop(). The
/// queue needs no limit of its own, since a call lives in a caller that waits for it.
class blocking_lane {
 public:
  /// See threadless_runtime::stand_ins.
  using thread_stand_in = std::function<void(std::function<bool()>)>;

  blocking_lane(const char* thread_name, unsigned max_threads, std::vector<unsigned> cpus);
  /// Before any call.
  void do_without_threads(thread_stand_in start) noexcept { start_stand_in_ = std::move(start); }

  /// Fails only if the lane has no thread and cannot start one.
  error submit(blocking_call_base& call) noexcept;
  /// False if the call has already begun.
  [[nodiscard]] bool withdraw(blocking_call_base& call) noexcept;
  /// Comes before the answer, or a caller that calls again at once would start a needless thread.
  void note_free_thread() noexcept;
  [[nodiscard]] std::size_t queued() const noexcept;
  [[nodiscard]] bool owns_this_thread() const noexcept;
  /// No call may be left.
  void stop() noexcept;

 private:
  void start_thread();
  void serve() noexcept;
  bool serve_as_stand_in() noexcept;
  void perform_first(std::unique_lock<std::mutex> lock) noexcept;

  const char* thread_name_;
  unsigned max_threads_;
  std::vector<unsigned> cpus_;
  thread_stand_in start_stand_in_;

  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable wanted_;
  intrusive_list<blocking_call_base, blocking_lane> calls_;
  std::size_t queued_ = 0;
  std::size_t busy_ = 0;
  std::vector<std::thread> threads_;
  unsigned stand_ins_ = 0;
  bool stopping_ = false;
};

class blocking_pool {
 public:
  static constexpr unsigned framework_threads = 8;

  blocking_pool(unsigned users_threads, const std::vector<unsigned>& cpus)
      : users_("blocking", users_threads, cpus),
        framework_("blocking-own", framework_threads, cpus) {}

  void do_without_threads(const blocking_lane::thread_stand_in& start) {
    users_.do_without_threads(start);
    framework_.do_without_threads(start);
  }

  [[nodiscard]] blocking_lane& operator[](lane chosen) noexcept {
    return chosen == lane::users ? users_ : framework_;
  }
  [[nodiscard]] std::size_t queued() const noexcept {
    return users_.queued() + framework_.queued();
  }
  [[nodiscard]] bool owns_this_thread() const noexcept {
    return users_.owns_this_thread() || framework_.owns_this_thread();
  }

  void stop() noexcept {
    users_.stop();
    framework_.stop();
  }

 private:
  blocking_lane users_;
  blocking_lane framework_;
};

}  // namespace pinshard::detail
