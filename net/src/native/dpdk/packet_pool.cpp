// One queue's packets, some of which it may lend to buffers.
#include "packet_pool.hpp"

#include "sanitizers.hpp"

#include <rte_lcore.h>

#include <string>

namespace pinshard::detail::native::dpdk {
namespace {

/// Between a packet's header and its bytes, with the loan at its end. A whole cache line, so that
/// the bytes start on one.
constexpr std::uint16_t private_bytes = RTE_CACHE_LINE_SIZE;
static_assert(sizeof(loan) <= private_bytes);

rte_mbuf* packet_of(block& lent) noexcept {
  return reinterpret_cast<rte_mbuf*>(lent.storage() - private_bytes - sizeof(rte_mbuf));
}

}  // namespace

packet_pool::owner packet_pool::create(const pool_plan& plan, int numa_node) {
  static std::atomic<unsigned> made = 0;
  const std::string name = "pinshard-" + std::to_string(made++);
  rte_mempool* mempool = rte_pktmbuf_pool_create(name.c_str(), plan.packets, plan.cache,
                                                 private_bytes, plan.room_bytes, numa_node);
  if (mempool == nullptr) {
    return numa_node != SOCKET_ID_ANY ? create(plan, SOCKET_ID_ANY) : nullptr;
  }
  return owner(new packet_pool(mempool, plan.max_lent));
}

void packet_pool::retire::operator()(packet_pool* pool) const noexcept {
  pool->collect();
  if (pool->lent_ == 0) {
    delete pool;
    return;
  }
  // Listed only for leak checkers, which do not look for pointers in DPDK's memory.
  static std::atomic<packet_pool*> abandoned = nullptr;
  pool->next_abandoned_ = abandoned.exchange(pool);
}

void packet_pool::move_in() noexcept {
  if (rte_lcore_id() != LCORE_ID_ANY) home_.store(rte_lcore_id(), std::memory_order_relaxed);
}

buffer packet_pool::lend(rte_mbuf& packet, std::span<const std::byte> payload) noexcept {
  if (packet.pool != mempool_ || !RTE_MBUF_DIRECT(&packet) || payload.empty()) return {};
  if (lent_ == max_lent_ && !collect()) return {};
  ++lent_;
  return loan::make(*this, static_cast<std::byte*>(packet.buf_addr) - sizeof(loan), packet.buf_len,
                    payload);
}

void packet_pool::take_back(loan& ended) noexcept {
  block& lent = ended.header;
  // A driver may fill a free packet at any time, so one that is poisoned must wait in the list.
  if (!sanitizers::poisons && rte_lcore_id() == home_.load(std::memory_order_relaxed)) {
    --lent_;
    rte_pktmbuf_free_seg(packet_of(lent));
    return;
  }
  sanitizers::poison(lent.storage(), lent.capacity);
  lent.next = returned_.load(std::memory_order_relaxed);
  while (!returned_.compare_exchange_weak(lent.next, &lent, std::memory_order_release,
                                          std::memory_order_relaxed)) {
  }
}

bool packet_pool::collect() noexcept {
  if (returned_.load(std::memory_order_relaxed) == nullptr) return false;
  for (block* next = returned_.exchange(nullptr, std::memory_order_acquire); next != nullptr;) {
    block& lent = *std::exchange(next, next->next);
    sanitizers::unpoison(lent.storage(), lent.capacity);
    --lent_;
    rte_pktmbuf_free_seg(packet_of(lent));
  }
  return true;
}

}  // namespace pinshard::detail::native::dpdk
