// Recycles the memory of coroutine frames, buffers and connections within a shard.
#pragma once

#include <pinshard/reactor/counters.hpp>

#include <array>
#include <cstddef>

namespace pinshard::detail {

/// Free lists by size, in front of operator new. A block belongs to no pool, so it may be freed on
/// any thread and may outlive the runtime. Each list is bounded, so a burst's memory goes back to
/// the general allocator.
class memory_pool {
 public:
  static constexpr std::size_t largest_block = std::size_t{128} * 1024;

  memory_pool(std::size_t bytes_per_size, counters& tally) noexcept;
  memory_pool(memory_pool&&) = delete;
  memory_pool& operator=(memory_pool&&) = delete;
  ~memory_pool();

  /// Makes `pool` serve the calling thread. With null the thread uses the general allocator.
  static void use_on_this_thread(memory_pool* pool) noexcept;

  /// How many bytes a request for `size` really gets.
  [[nodiscard]] static std::size_t usable_size(std::size_t size) noexcept;

  // Never inlined, so that the thread's pool is looked up afresh after every suspension.
  [[nodiscard, gnu::noinline]] static void* allocate(std::size_t size);
  [[gnu::noinline]] static void free(void* memory, std::size_t size) noexcept;

 private:
  struct free_block {
    free_block* next;
  };
  struct free_list {
    free_block* first = nullptr;
    std::size_t room = 0;  // in blocks
  };
  static constexpr std::size_t size_classes = 48;

  std::array<free_list, size_classes> lists_;
  counters* tally_;
};

/// A base that makes `new` and `delete` use the pool.
struct pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): an unsized delete would hide the sized one
  static void* operator new(std::size_t size) { return memory_pool::allocate(size); }
  static void operator delete(void* memory, std::size_t size) noexcept {
    memory_pool::free(memory, size);
  }
};

}  // namespace pinshard::detail
