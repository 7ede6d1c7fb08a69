// What the scheduler's templates are given in place of real jobs, atomics and shards.
#pragma once

#include "primitives.hpp"
#include "stealing/job_dealer.hpp"

namespace model {

struct job : pinshard::detail::list_node<job> {
  cell starts;
};

inline void start(job* taken) {
  verify(taken != nullptr, "a job was taken from an empty slot");
  if (taken != nullptr) verify(++taken->starts.unseen() == 1, "a job was taken twice");
}

template <std::size_t Capacity>
struct platform {
  using job = model::job;
  using job_links = model::job;
  using doorbell = model::doorbell;
  using mutex = model::mutex;
  template <class T>
  using atomic = model::atomic<T>;
  static constexpr std::size_t queue_capacity = Capacity;
};

/// Outside the machine, where counts that only grow cannot make equal states look different.
inline pinshard::shard_counters ignored_counters;

}  // namespace model
