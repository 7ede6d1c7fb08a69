// Makes stacks, and switches between them.
#include "context.hpp"

#include <pinshard/reactor/detail/require.hpp>

#include <cxxabi.h>
#include <sys/mman.h>

#include <vector>

// Each is null unless the program has that sanitizer, which it may have even if this library does
// not.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** frames, const void* stack, std::size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* frames, const void** left, std::size_t*);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, std::size_t);
[[gnu::weak]] void __lsan_register_root_region(const void*, std::size_t);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}
// NOLINTEND(readability-identifier-naming)

namespace pinshard::detail::simulation {
namespace {

constexpr std::size_t stack_size = std::size_t{8} << 20U;  // as a thread's
constexpr std::size_t guard_size = std::size_t{64} << 10U;
/// More than the frames that never return, of a context that has left.
constexpr std::size_t last_frames_size = std::size_t{32} << 10U;

/// Mapping and touching a stack anew would cost more than a short run does.
class spare_stacks {
 public:
  spare_stacks() = default;
  spare_stacks(spare_stacks&&) = delete;
  spare_stacks& operator=(spare_stacks&&) = delete;
  ~spare_stacks() {
    for (std::byte* stack : kept_) munmap(stack - guard_size, guard_size + stack_size);
  }

  std::span<std::byte> take() {
    if (kept_.empty()) kept_.push_back(map());
    const std::span stack(kept_.back(), stack_size);
    kept_.pop_back();
    return stack;
  }

  void give_back(std::span<std::byte> stack) {
    if (__asan_unpoison_memory_region != nullptr) {
      __asan_unpoison_memory_region(stack.last(last_frames_size).data(), last_frames_size);
    }
    kept_.push_back(stack.data());
  }

 private:
  static std::byte* map() noexcept {
    void* pages = mmap(nullptr, guard_size + stack_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    require(pages != MAP_FAILED && mprotect(pages, guard_size, PROT_NONE) == 0,
            "a simulated shard cannot have a stack: use fewer shards, or raise ulimit -v");
    return static_cast<std::byte*>(pages) + guard_size;
  }

  std::vector<std::byte*> kept_;
};

thread_local spare_stacks spares;

}  // namespace

context::context() noexcept {
  if (__tsan_get_current_fiber != nullptr) tsan_fiber_ = __tsan_get_current_fiber();
}

context::context(void (*entry)()) : stack_(spares.take()), owns_stack_(true) {
  getcontext(&registers_);
  registers_.uc_stack = {.ss_sp = stack_.data(), .ss_flags = 0, .ss_size = stack_.size()};
  makecontext(&registers_, entry, 0);
  if (__tsan_create_fiber != nullptr) tsan_fiber_ = __tsan_create_fiber(0);
}

context::~context() {
  if (!owns_stack_) return;
  if (tsan_fiber_ != nullptr) __tsan_destroy_fiber(tsan_fiber_);
  spares.give_back(stack_);
}

context::exception_state& context::exceptions_of_thread() noexcept {
  return *reinterpret_cast<exception_state*>(abi::__cxa_get_globals());
}

// Inlined, because ThreadSanitizer would take a return after the switch for one of the next
// fiber's.
[[gnu::always_inline]] inline void context::announce(context& next, bool returns) noexcept {
  exceptions_ = exceptions_of_thread();
  next.came_from_ = this;
  if (__sanitizer_start_switch_fiber != nullptr) {
    __sanitizer_start_switch_fiber(returns ? &asan_frames_ : nullptr, next.stack_.data(),
                                   next.stack_.size());
  }
  if (tsan_fiber_ != nullptr) __tsan_switch_to_fiber(next.tsan_fiber_, 0);
}

void context::switch_to(context& next) noexcept {
  announce(next, /*returns=*/true);
  if (__sanitizer_start_switch_fiber == nullptr) {
    swapcontext(&registers_, &next.registers_);
  } else {
    // AddressSanitizer's own swapcontext() warns, and forgets what it knew of the whole stack.
    came_from_ = nullptr;
    getcontext(&registers_);
    if (came_from_ == nullptr) setcontext(&next.registers_);
  }
  arrive();
}

void context::leave_for(context& next) noexcept {
  announce(next, /*returns=*/false);
  setcontext(&next.registers_);
  panic("a simulated thread could not be resumed", nullptr);
}

void context::arrive() noexcept {
  if (__sanitizer_finish_switch_fiber != nullptr) {
    // The only way to learn where the thread's own stack is.
    const void* stack = nullptr;
    std::size_t size = 0;
    __sanitizer_finish_switch_fiber(asan_frames_, &stack, &size);
    came_from_->stack_ = {static_cast<std::byte*>(const_cast<void*>(stack)), size};
  }
  exceptions_of_thread() = exceptions_;
}

void context::abandon() const noexcept {
  if (owns_stack_ && __lsan_register_root_region != nullptr) {
    __lsan_register_root_region(stack_.data(), stack_.size());
  }
}

}  // namespace pinshard::detail::simulation
