// One queue's packets, some of which it may lend to buffers.
#pragma once

#include "port_plan.hpp"

#include <pinshard/reactor/detail/loan.hpp>

#include <rte_mbuf.h>

#include <atomic>
#include <memory>
#include <span>

namespace pinshard::detail::native::dpdk {

/// For the thread that has moved in, except that a loan may end anywhere and at any time.
class packet_pool final : private lender {
 public:
  /// Frees the pool, unless some of it is still lent. Then it stays until the process ends.
  struct retire {
    void operator()(packet_pool* pool) const noexcept;
  };
  using owner = std::unique_ptr<packet_pool, retire>;

  /// Null if DPDK has too little memory.
  static owner create(const pool_plan& plan, int numa_node);

  [[nodiscard]] rte_mempool* mempool() const noexcept { return mempool_; }

  /// On a thread that is registered with the EAL, and before it no longer is.
  void move_in() noexcept;
  void move_out() noexcept { home_.store(nowhere, std::memory_order_relaxed); }

  /// As device_queue::lend().
  buffer lend(rte_mbuf& packet, std::span<const std::byte> payload) noexcept;
  /// Frees the packets whose loans have ended on other threads, and says whether there were any.
  /// Until then they count as lent, so nothing need look for them while there is enough.
  bool collect() noexcept;

 private:
  /// Neither an lcore nor LCORE_ID_ANY, which all unregistered threads share.
  static constexpr unsigned nowhere = RTE_MAX_LCORE;

  packet_pool(rte_mempool* mempool, unsigned max_lent) noexcept
      : mempool_(mempool), max_lent_(max_lent) {}
  ~packet_pool() { rte_mempool_free(mempool_); }

  void take_back(loan& ended) noexcept override;

  rte_mempool* mempool_;
  unsigned max_lent_;
  unsigned lent_ = 0;
  std::atomic<unsigned> home_ = nowhere;
  packet_pool* next_abandoned_ = nullptr;
  /// Other threads push here, and stay out of DPDK's ring: one that was descheduled in the middle
  /// of that would make the shard spin.
  alignas(RTE_CACHE_LINE_SIZE) std::atomic<block*> returned_ = nullptr;
};

}  // namespace pinshard::detail::native::dpdk
