// Size classes and free lists.
#include <pinshard/reactor/detail/pool.hpp>

#include <bit>
#include <cstring>
#include <new>
#include <utility>

namespace pinshard::detail {
namespace {

// Steps of 16 bytes up to 128, then four steps to each doubling. mimalloc rounds the same way, so
// nothing is wasted twice.
constexpr std::size_t small_step = 16;
constexpr std::size_t small_classes = 8;

constexpr std::size_t class_of(std::size_t size) noexcept {
  const std::size_t last_byte = size - 1;
  if (size <= small_step * small_classes) return last_byte / small_step;
  const auto shift = static_cast<std::size_t>(std::bit_width(last_byte)) - 3;
  return (shift * 4) + (last_byte >> shift) - 16;
}

constexpr std::size_t size_of(std::size_t size_class) noexcept {
  if (size_class < small_classes) return (size_class + 1) * small_step;
  return ((size_class % 4) + 5) << ((size_class / 4) + 3);
}

constinit thread_local memory_pool* this_threads_pool = nullptr;

}  // namespace

constinit std::array<memory_pool::inbox, memory_pool::most_owners> memory_pool::inboxes{};
constinit memory_pool::free_block memory_pool::end_of_returns{};

memory_pool::memory_pool(std::size_t bytes_per_size, counters& tally) noexcept : tally_(&tally) {
  static_assert(class_of(largest_block) == size_classes - 1);
  static_assert(size_of(size_classes - 1) == largest_block);
  for (std::size_t size_class = 0; size_class < size_classes; ++size_class) {
    lists_[size_class].room = bytes_per_size / size_of(size_class);
  }
  // A pool that keeps nothing wants nothing back.
  for (std::uint16_t number = no_owner + 1; bytes_per_size != 0 && number < most_owners; ++number) {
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

inline void* memory_pool::take(memory_pool* pool, std::size_t size) {
  if (pool != nullptr) [[likely]] {
    if (size <= largest_block) [[likely]] {
      free_list& list = pool->lists_[class_of(size)];
      if (list.first == nullptr) [[unlikely]] {
        pool->collect_returns();
      }
      if (list.first != nullptr) [[likely]] {
        ++list.room;
        return std::exchange(list.first, list.first->next);
      }
    }
    pool->tally_->add(counter::pool_misses);
  }
  return ::operator new(usable_size(size));
}

inline void memory_pool::keep(memory_pool* pool, void* memory, std::size_t size) noexcept {
  if (pool != nullptr && size <= largest_block) [[likely]] {
    free_list& list = pool->lists_[class_of(size)];
    if (list.room != 0) [[likely]] {
      --list.room;
      auto* kept = new (memory) free_block;
      kept->next = std::exchange(list.first, kept);
      return;
    }
  }
  ::operator delete(memory);
}

void* memory_pool::allocate(std::size_t size) {
  return take(this_threads_pool, size);
}

void memory_pool::free(void* memory, std::size_t size) noexcept {
  keep(this_threads_pool, memory, size);
}

void* memory_pool::allocate_owned(std::size_t size) {
  memory_pool* pool = this_threads_pool;
  auto* memory = static_cast<std::byte*>(take(pool, size + owner_bytes));
  const std::uint16_t owner = pool != nullptr ? pool->number_ : no_owner;
  std::memcpy(memory + size, &owner, owner_bytes);
  return memory;
}

void memory_pool::free_owned(void* memory, std::size_t size) noexcept {
  std::uint16_t owner = no_owner;
  std::memcpy(&owner, static_cast<std::byte*>(memory) + size, owner_bytes);
  if (memory_pool* pool = this_threads_pool; pool != nullptr && pool->number_ == owner) [[likely]] {
    keep(pool, memory, size + owner_bytes);
  } else {
    send_back(owner, memory, size + owner_bytes);
  }
}

void memory_pool::send_back(std::uint16_t owner, void* memory, std::size_t size) noexcept {
  auto& [top, bytes] = inboxes[owner];
  const bool wanted = size <= largest_block &&
                      bytes.fetch_add(size, std::memory_order_relaxed) < most_uncollected_bytes;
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
    tally_->add(counter::pool_returns);
    free_block* kept = std::exchange(returned, returned->next);
    keep(this, kept, kept->size);
  }
}

}  // namespace pinshard::detail
