// Size classes and free lists.
#include <pinshard/reactor/detail/pool.hpp>

#include <bit>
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

memory_pool::memory_pool(std::size_t bytes_per_size, counters& tally) noexcept : tally_(&tally) {
  static_assert(class_of(largest_block) == size_classes - 1);
  static_assert(size_of(size_classes - 1) == largest_block);
  for (std::size_t size_class = 0; size_class < size_classes; ++size_class) {
    lists_[size_class].room = bytes_per_size / size_of(size_class);
  }
}

memory_pool::~memory_pool() {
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

void* memory_pool::allocate(std::size_t size) {
  if (memory_pool* pool = this_threads_pool; pool != nullptr) [[likely]] {
    if (size <= largest_block) [[likely]] {
      free_list& list = pool->lists_[class_of(size)];
      if (list.first != nullptr) [[likely]] {
        ++list.room;
        return std::exchange(list.first, list.first->next);
      }
    }
    pool->tally_->add(counter::pool_misses);
  }
  return ::operator new(usable_size(size));
}

void memory_pool::free(void* memory, std::size_t size) noexcept {
  if (memory_pool* pool = this_threads_pool; pool != nullptr && size <= largest_block) [[likely]] {
    free_list& list = pool->lists_[class_of(size)];
    if (list.room != 0) [[likely]] {
      --list.room;
      list.first = new (memory) free_block{list.first};
      return;
    }
  }
  ::operator delete(memory);
}

}  // namespace pinshard::detail
