// The threads that make blocking calls.
#pragma once

#include <pinshard/sched/blocking.hpp>

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

namespace pinshard::detail {

/// For any thread. A thread is started when a call finds none free, and stays until stop(). The
/// queue needs no limit of its own, since a call lives in a caller that waits for it.
class blocking_lane {
 public:
  blocking_lane(const char* thread_name, unsigned most_threads, std::vector<unsigned> cpus);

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

  const char* thread_name_;
  unsigned most_threads_;
  std::vector<unsigned> cpus_;

  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable wanted_;
  intrusive_list<blocking_call_base, blocking_lane> calls_;
  std::size_t queued_ = 0;
  std::size_t busy_ = 0;
  std::vector<std::thread> threads_;
  bool stopping_ = false;
};

class blocking_pool {
 public:
  static constexpr unsigned framework_threads = 8;

  blocking_pool(unsigned users_threads, const std::vector<unsigned>& cpus)
      : users_("blocking", users_threads, cpus),
        framework_("blocking-own", framework_threads, cpus) {}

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
