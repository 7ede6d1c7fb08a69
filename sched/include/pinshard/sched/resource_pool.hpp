// Shares a few costly things, such as database connections, among the tasks of one shard.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/sched/detail/invoke.hpp>
#include <pinshard/sched/semaphore.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <utility>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard {

struct resource_pool_options {
  /// How many may exist at once, counting those that are being made. At least 1.
  std::size_t max_resources = 16;
  /// With this many in the queue, acquire() fails with errc::limit_exceeded.
  std::size_t max_waiters = 1024;
  /// After this long in the queue, acquire() fails with errc::timed_out. Making a resource is not
  /// counted: give that a deadline of its own.
  duration wait_timeout = 30s;
  /// For errors, which begin "waiting for a resource".
  std::string name = "a resource";
};

namespace detail {

/// Queues for one of a pool's places, within the limits of `options`.
task<semaphore::permit> wait_for_place(semaphore& places, const resource_pool_options& options);

}  // namespace detail

/// Lends resources in the order in which tasks ask, and makes one only when none is idle. It and
/// its leases are only for the first shard that uses it, and it must outlive its waiters and its
/// leases. One that a job made may move while it has neither, and its resources move with it.
template <class T>
class resource_pool : detail::shard_local {
 public:
  /// The sole use of one resource, which goes back to the pool when this is destroyed.
  class [[nodiscard("a lease that is not kept ends at once")]] lease : detail::shard_local {
   public:
    lease(lease&&) noexcept = default;
    lease& operator=(lease&& other) noexcept {
      lease taken(std::move(other));
      std::swap(pool_, taken.pool_);
      std::swap(place_, taken.place_);
      held_.swap(taken.held_);
      return *this;
    }
    ~lease() {
      if (!held_.empty()) pool_->take_back(held_);
    }

    T& operator*() const noexcept {
      detail::require(!held_.empty(), "a lease was used after it was discarded or moved from");
      pool_->places_.check_home();
      return held_.front();
    }
    T* operator->() const noexcept { return std::addressof(**this); }

    /// Destroys a resource that is broken, so that the pool can make another in its place.
    void discard() noexcept {
      if (held_.empty()) return;
      pool_->places_.check_home();
      --pool_->in_use_;
      held_.clear();
      place_.release();
    }

   private:
    friend class resource_pool;
    lease(resource_pool& pool, semaphore::permit place) noexcept
        : pool_(&pool), place_(std::move(place)) {
      held_.splice(held_.end(), pool.idle_, pool.idle_.begin());
      ++pool.in_use_;
    }

    resource_pool* pool_;
    semaphore::permit place_;
    // One node of the pool's list, so that lending neither allocates nor moves the resource.
    mutable std::list<T> held_;
  };

  /// `make()` gives a T, a result<T> or a task<T>. It runs as part of the acquire() that needs it,
  /// so several calls may be under way at once.
  template <std::invocable Make>
  resource_pool(resource_pool_options options, Make make)
      : options_(std::move(options)),
        make_([make = std::move(make)]() mutable -> task<T> {
          co_return co_await detail::as_task(std::ref(make)).or_fail();
        }),
        places_(options_.max_resources, complaints) {
    detail::require(options_.max_resources != 0, "a pool's max_resources must be at least 1");
  }

  /// If `make` fails, so does this, and the next waiter tries for itself. Cancellation ends the
  /// wait and reaches `make`, but a resource that was already handed over wins.
  task<lease> acquire() {
    semaphore::permit place = co_await detail::wait_for_place(places_, options_).or_fail();
    if (idle_.empty()) {
      T made = co_await make_().or_fail();
      idle_.push_front(std::move(made));
    }
    co_return lease(*this, std::move(place));
  }

  [[nodiscard]] std::size_t idle() const noexcept {
    places_.check_home();
    return idle_.size();
  }
  /// How many leases hold a resource.
  [[nodiscard]] std::size_t in_use() const noexcept {
    places_.check_home();
    return in_use_;
  }
  /// How many tasks are in the queue.
  [[nodiscard]] std::size_t waiting() const noexcept { return places_.waiting(); }

 private:
  static constexpr semaphore::complaints complaints{
      .off_shard = "a resource pool or its lease was used off its shard: give each shard its own",
      .destroyed_in_use =
          "a resource pool was destroyed while a task held a lease or waited for one"};

  void take_back(std::list<T>& held) noexcept {
    places_.check_home();
    --in_use_;
    idle_.splice(idle_.begin(), held);
  }

  resource_pool_options options_;
  std::move_only_function<task<T>()> make_;
  std::list<T> idle_;  // the last to come back is first, since it is the least likely to be stale
  std::size_t in_use_ = 0;
  semaphore places_;  // last, so that its destructor reports misuse before anything is gone
};

}  // namespace pinshard
