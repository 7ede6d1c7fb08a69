// Recycles the memory of coroutine frames, buffers and connections within a shard.
#pragma once

#include <pinshard/reactor/counters.hpp>

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace pinshard::detail {

/// Free lists by size, in front of operator new. Each list is bounded, so a burst's memory goes
/// back to the general allocator. Any block may be freed on any thread, and may outlive the
/// runtime.
///
/// What often ends on another thread than it began on is *owned*: it carries its pool's number and
/// goes back there. Otherwise one shard would keep allocating while another filled its lists.
class memory_pool {
 public:
  static constexpr std::size_t largest_block = std::size_t{128} * 1024;
  /// A sleeping shard collects nothing, so what comes back beyond this is simply freed.
  static constexpr std::size_t max_uncollected_bytes = std::size_t{4} * 1024 * 1024;

  memory_pool(std::size_t bytes_per_size, shard_counters& tally) noexcept;
  memory_pool(memory_pool&&) = delete;
  memory_pool& operator=(memory_pool&&) = delete;
  ~memory_pool();

  /// Makes `pool` serve the calling thread. With null the thread uses the general allocator.
  static void use_on_this_thread(memory_pool* pool) noexcept;

  /// How many bytes a request for `size` really gets.
  [[nodiscard]] static std::size_t usable_size(std::size_t size) noexcept;

  // Inline, since most sizes are constants.
  [[nodiscard]] static void* allocate(std::size_t size) {
    return size <= largest_block ? allocate_in_class(class_of(size)) : allocate_afresh(size);
  }
  static void free(void* memory, std::size_t size) noexcept {
    if (size <= largest_block) {
      free_in_class(memory, class_of(size));
    } else {
      ::operator delete(memory);
    }
  }

  /// For a block that keeps its owner's number itself.
  [[nodiscard, gnu::noinline]] static std::uint16_t number_here() noexcept;
  [[gnu::noinline]] static void give_back(std::uint16_t owner, void* memory,
                                          std::size_t size) noexcept;

  /// Any other owned block takes this much more, just after its end.
  static constexpr std::size_t owner_bytes = sizeof(std::uint16_t);
  [[nodiscard, gnu::noinline]] static void* allocate_owned(std::size_t size);
  [[gnu::noinline]] static void free_owned(void* memory, std::size_t size) noexcept;

  /// Takes in what other threads have sent back.
  void collect_returns() noexcept {
    if (inbox_->top.load(std::memory_order_relaxed) != &end_of_returns) keep_all(&end_of_returns);
  }

 private:
  struct free_block {
    free_block* next;
    std::size_t size;  // only on the way back to its owner
  };
  /// A stack that any thread pushes to. It is null unless a pool has it, and lives for ever, since
  /// a block may. A later pool may get an earlier one's blocks, which does no harm.
  struct alignas(64) inbox {
    std::atomic<free_block*> top;
    std::atomic<std::size_t> bytes;  // roughly: a block that races with the owner may be miscounted
  };
  struct free_list {
    free_block* first = nullptr;
    std::size_t room = 0;  // in blocks

    void* take() noexcept {
      ++room;
      return std::exchange(first, first->next);
    }
  };
  static constexpr std::size_t size_classes = 48;

  /// Pools beyond these, in all runtimes together, own nothing.
  static constexpr std::size_t max_owners = 8192;
  static constexpr std::uint16_t no_owner = 0;

  static std::array<inbox, max_owners> inboxes;
  static free_block end_of_returns;

  // Steps of 16 bytes up to 128, then four steps to each doubling. mimalloc rounds the same way, so
  // nothing is wasted twice.
  static constexpr std::size_t small_step = 16;
  static constexpr std::size_t small_classes = 8;

  static constexpr std::size_t class_of(std::size_t size) noexcept {
    const std::size_t last_byte = size - 1;
    if (size <= small_step * small_classes) return last_byte / small_step;
    const auto shift = static_cast<std::size_t>(std::bit_width(last_byte)) - 3;
    return (shift * 4) + (last_byte >> shift) - 16;
  }

  static constexpr std::size_t size_of(std::size_t size_class) noexcept {
    if (size_class < small_classes) return (size_class + 1) * small_step;
    return ((size_class % 4) + 5) << ((size_class / 4) + 3);
  }

  // Never inlined, so that the thread's pool is looked up afresh after every suspension.
  [[gnu::noinline]] static void* allocate_in_class(std::size_t size_class);
  [[gnu::noinline]] static void free_in_class(void* memory, std::size_t size_class) noexcept;
  [[gnu::noinline]] static void* allocate_afresh(std::size_t size);
  [[gnu::noinline]] static void* allocate_after_a_miss(std::size_t size_class);

  void keep(void* memory, std::size_t size_class) noexcept;
  static void send_back(std::uint16_t owner, void* memory, std::size_t size) noexcept;
  void keep_all(free_block* new_top) noexcept;

  std::uint16_t number_ = no_owner;
  inbox* inbox_ = &unused_inbox_;
  std::array<free_list, size_classes> lists_;
  inbox unused_inbox_{.top = &end_of_returns, .bytes = 0};
  shard_counters* tally_;
};

/// A base that makes `new` and `delete` use the pool.
struct pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): an unsized delete would hide the sized one
  static void* operator new(std::size_t size) { return memory_pool::allocate(size); }
  static void operator delete(void* memory, std::size_t size) noexcept {
    memory_pool::free(memory, size);
  }
};

/// The same, for what may be deleted on another shard.
struct pooled_by_owner {
  // NOLINTNEXTLINE(misc-new-delete-overloads): an unsized delete would hide the sized one
  static void* operator new(std::size_t size) { return memory_pool::allocate_owned(size); }
  static void operator delete(void* memory, std::size_t size) noexcept {
    memory_pool::free_owned(memory, size);
  }
};

}  // namespace pinshard::detail
