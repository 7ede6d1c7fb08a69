// Size classes and free lists.
#include <pinshard/reactor/detail/pool.hpp>

#include <cstring>
#include <new>
#include <utility>

namespace pinshard::detail {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local memory_pool* this_threads_pool = nullptr;

}  // namespace

constinit std::array<memory_pool::inbox, memory_pool::max_owners> memory_pool::inboxes{};
constinit memory_pool::free_block memory_pool::end_of_returns{};

memory_pool::memory_pool(std::size_t bytes_per_size, shard_counters& tally) noexcept
    : tally_(&tally) {
  static_assert(class_of(largest_block) == size_classes - 1);
  static_assert(size_of(size_classes - 1) == largest_block);
  for (std::size_t size_class = 0; size_class < size_classes; ++size_class) {
    lists_[size_class].room = bytes_per_size / size_of(size_class);
  }
  // A pool that keeps nothing wants nothing back.
  for (std::uint16_t number = no_owner + 1; bytes_per_size != 0 && number < max_owners; ++number) {
    if (free_block* unclaimed = nullptr;
        inboxes[number].top.compare_exchange_strong(unclaimed, &end_of_returns)) {
      inboxes[number].bytes.store(0, std::memory_order_relaxed);
      number_ = number;
      inbox_ = &inboxes[number];
      break;
    }
  }
}

memory_pool::~memory_pool() {
  keep_all(nullptr);
  for (free_list& list : lists_) {
    while (list.first != nullptr) ::operator delete(std::exchange(list.first, list.first->next));
  }
}

void memory_pool::use_on_this_thread(memory_pool* pool) noexcept {
  this_threads_pool = pool;
}

std::size_t memory_pool::usable_size(std::size_t size) noexcept {
  return size <= largest_block ? size_of(class_of(size)) : size;
}

void* memory_pool::allocate_in_class(std::size_t size_class) {
  memory_pool* pool = this_threads_pool;
  if (pool != nullptr && pool->lists_[size_class].first != nullptr) [[likely]] {
    return pool->lists_[size_class].take();
  }
  return allocate_after_a_miss(size_class);
}

void* memory_pool::allocate_after_a_miss(std::size_t size_class) {
  if (memory_pool* pool = this_threads_pool) {
    pool->collect_returns();
    if (free_list& list = pool->lists_[size_class]; list.first != nullptr) return list.take();
  }
  return allocate_afresh(size_of(size_class));
}

void* memory_pool::allocate_afresh(std::size_t size) {
  if (this_threads_pool != nullptr) this_threads_pool->tally_->add(shard_counter::pool_misses);
  return ::operator new(size);
}

inline void memory_pool::keep(void* memory, std::size_t size_class) noexcept {
  free_list& list = lists_[size_class];
  if (list.room == 0) [[unlikely]] {
    ::operator delete(memory);
    return;
  }
  --list.room;
  auto* kept = new (memory) free_block;
  kept->next = std::exchange(list.first, kept);
}

void memory_pool::free_in_class(void* memory, std::size_t size_class) noexcept {
  if (memory_pool* pool = this_threads_pool) [[likely]] {
    pool->keep(memory, size_class);
  } else {
    ::operator delete(memory);
  }
}

std::uint16_t memory_pool::number_here() noexcept {
  return this_threads_pool != nullptr ? this_threads_pool->number_ : no_owner;
}

void memory_pool::give_back(std::uint16_t owner, void* memory, std::size_t size) noexcept {
  if (memory_pool* pool = this_threads_pool; pool != nullptr && pool->number_ == owner) [[likely]] {
    free(memory, size);
  } else {
    send_back(owner, memory, size);
  }
}

void* memory_pool::allocate_owned(std::size_t size) {
  auto* memory = static_cast<std::byte*>(allocate(size + owner_bytes));
  const std::uint16_t owner = number_here();
  std::memcpy(memory + size, &owner, owner_bytes);
  return memory;
}

void memory_pool::free_owned(void* memory, std::size_t size) noexcept {
  std::uint16_t owner = no_owner;
  std::memcpy(&owner, static_cast<std::byte*>(memory) + size, owner_bytes);
  give_back(owner, memory, size + owner_bytes);
}

void memory_pool::send_back(std::uint16_t owner, void* memory, std::size_t size) noexcept {
  auto& [top, bytes] = inboxes[owner];
  const bool wanted = size <= largest_block &&
                      bytes.fetch_add(size, std::memory_order_relaxed) < max_uncollected_bytes;
  auto* returned =
      new (memory) free_block{.next = top.load(std::memory_order_relaxed), .size = size};
  while (wanted && returned->next != nullptr) {
    if (top.compare_exchange_weak(returned->next, returned, std::memory_order_release,
                                  std::memory_order_relaxed)) {
      return;
    }
  }
  ::operator delete(memory);
}

void memory_pool::keep_all(free_block* new_top) noexcept {
  inbox_->bytes.store(0, std::memory_order_relaxed);
  free_block* returned = inbox_->top.exchange(new_top, std::memory_order_acquire);
  while (returned != &end_of_returns) {
    tally_->add(shard_counter::pool_returns);
    free_block* kept = std::exchange(returned, returned->next);
    keep(kept, class_of(kept->size));
  }
}

}  // namespace pinshard::detail
