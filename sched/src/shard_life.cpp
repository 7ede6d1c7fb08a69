// Makes a shard, gives it its driver, services and seed, and winds it down.
#include <pinshard/sched/detail/shard.hpp>

#include "stealing/job_scheduler.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace pinshard::detail {

std::size_t shard_service::next_kind() noexcept {
  static std::atomic<std::size_t> kinds = 0;
  return kinds++;
}

shard::shard(const shard_setup& setup, job_setup jobs)
    : spin_(setup.spin),
      random_state_(setup.seed),
      queue_memory_(setup.limits.queue_memory),
      limits_(setup.limits),
      outboxes_(setup.siblings.size()),
      siblings_(setup.siblings),
      commons_(setup.commons),
      index_(setup.index),
      pool_(setup.pool_size, tally_) {
  jobs_ = std::make_unique<job_scheduler>(*this, std::move(jobs));
  recipients_.reserve(siblings_.size());
  // Each shard starts from its own point of the sequence, far from the others'.
  for (unsigned skipped = 0; skipped < index_; ++skipped) (void)random_bits();
  random_state_ = random_bits();
}

shard::~shard() {
  // A thread whose message was the last may not yet be back from waking this shard.
  while (outside_senders_.load(std::memory_order_acquire) != 0) std::this_thread::yield();
}

void shard::attach(std::unique_ptr<driver> io) noexcept {
  driver_ = std::move(io);
  turn_time_ = driver_->now();
  load_.start(turn_time_);
}

void shard::add_service(std::size_t kind, std::unique_ptr<shard_service> made) {
  if (kind >= services_by_kind_.size()) services_by_kind_.resize(kind + 1);
  services_by_kind_[kind] = services_.emplace_back(std::move(made)).get();
}

// SplitMix64.
std::uint64_t shard::random_bits() noexcept {
  std::uint64_t mixed = random_state_ += 0x9e3779b97f4a7c15U;
  mixed = (mixed ^ (mixed >> 30U)) * 0xbf58476d1ce4e5b9U;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111ebU;
  return mixed ^ (mixed >> 31U);
}

void shard::begin_stop(duration grace) noexcept {
  stopping_ = true;
  for (const auto& service : services_) service->wind_down(later_by(driver_->now(), grace));
}

bool shard::wound_down() const noexcept {
  return !has_work() &&
         std::ranges::all_of(services_, [](const auto& service) { return service->wound_down(); });
}

void shard::finish() noexcept {
  poller_ = nullptr;
  services_.clear();
  services_by_kind_.clear();
  driver_->finish();
}

}  // namespace pinshard::detail
