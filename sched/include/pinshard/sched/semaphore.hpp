// Limits how many tasks of one shard do something at once.
#pragma once

#include <pinshard/sched/detail/awaiter.hpp>
#include <pinshard/sched/detail/home_shard.hpp>

#include <cstddef>
#include <optional>
#include <utility>

namespace pinshard {

/// A fixed number of units, which tasks borrow strictly in the order of their arrival: nobody gets
/// any while an earlier task waits. It and its permits are only for the first shard that uses it,
/// and it must outlive its waiters and its permits.
///
/// One that a job made has to move with that job, so it is a shard's only while it has a permit out
/// or a waiter.
class semaphore : detail::shard_local {
 public:
  /// Borrowed units, which go back when it is destroyed.
  class [[nodiscard("a permit or a guard that is not kept is released at once")]] permit
      : detail::shard_local {
   public:
    /// Holds nothing, like one that was released or moved from.
    permit() = default;
    permit(permit&& other) noexcept
        : lender_(other.lender_), count_(std::exchange(other.count_, 0)) {}
    permit& operator=(permit&& other) noexcept {
      permit taken(std::move(other));
      std::swap(lender_, taken.lender_);
      std::swap(count_, taken.count_);
      return *this;
    }
    ~permit() { release(); }

    /// Gives the units back now, if it holds any.
    void release() noexcept {
      if (count_ != 0) lender_->take_back(std::exchange(count_, 0));
    }

   private:
    friend class semaphore;
    permit(semaphore& lender, std::size_t count) noexcept : lender_(&lender), count_(count) {}

    semaphore* lender_ = nullptr;
    std::size_t count_ = 0;
  };

 private:
  class [[nodiscard("this does nothing until it is awaited")]] waiter final
      : public detail::awaiter<waiter, permit> {
   public:
    waiter(semaphore& awaited, std::size_t count) noexcept : awaited_(&awaited), count_(count) {}
    [[nodiscard]] std::size_t count() const noexcept { return count_; }

   private:
    progress start() override;
    void interrupt() noexcept override;
    [[nodiscard]] detail::wait_purpose purpose() const noexcept override {
      return {.what = "a lock or permit"};
    }

    semaphore* awaited_;
    std::size_t count_;
  };

 public:
  explicit semaphore(std::size_t total) noexcept;
  semaphore(semaphore&&) = delete;
  semaphore& operator=(semaphore&&) = delete;
  ~semaphore();

  /// Gives a permit for `count` units. More than the total is errc::invalid_argument. Cancellation
  /// ends the wait and takes nothing, but a permit that was already granted wins.
  waiter acquire(std::size_t count = 1) noexcept { return {*this, count}; }
  /// Gives nothing if acquire() would wait or fail.
  [[nodiscard]] std::optional<permit> try_acquire(std::size_t count = 1) noexcept;

  /// How many units no permit holds.
  [[nodiscard]] std::size_t available() const noexcept;
  /// How many tasks are in the queue.
  [[nodiscard]] std::size_t waiting() const noexcept;

 private:
  friend class mutex;
  template <class>
  friend class resource_pool;

  /// Lets a type that is built on a semaphore report misuse under its own name.
  struct complaints {
    const char* off_shard;
    const char* destroyed_in_use;
  };

  /// Serves the queue once the turn's tasks have run.
  class review final : public detail::continuation {
   public:
    explicit review(semaphore& owner) noexcept : owner_(&owner) {}
    void run() noexcept override { owner_->serve_waiters(); }

   private:
    semaphore* owner_;
  };

  static const complaints own_complaints;

  semaphore(std::size_t total, const complaints& wording) noexcept;

  [[nodiscard]] bool free_to_move() const noexcept {
    return made_by_a_job_ && available_ == total_ && waiters_.empty() && !review_.linked();
  }
  void check_home() const noexcept {
    if (!free_to_move()) home_.check(complaints_->off_shard);
  }
  permit lend(std::size_t count) noexcept;
  void take_back(std::size_t count) noexcept;
  void serve_waiters() noexcept;

  std::size_t total_;
  std::size_t available_;
  std::size_t waiting_ = 0;
  detail::intrusive_list<waiter, detail::continuation> waiters_;
  review review_{*this};
  detail::home_shard home_;
  // Any other keeps its home for good, so that two shards which share it are caught at once and not
  // only when their uses happen to overlap.
  bool made_by_a_job_;
  const complaints* complaints_;
};

}  // namespace pinshard
