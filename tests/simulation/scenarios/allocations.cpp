// Replaces operator new. Freed memory is overwritten, so that its use shows without a sanitizer.
#include "allocations.hpp"

#include <malloc.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace {
constinit thread_local std::ptrdiff_t live = 0;
}

std::ptrdiff_t pinshard::scenarios::live_allocations() noexcept {
  return live;
}

#ifndef PINSHARD_SANITIZED

namespace {

void* counted(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  ++live;
  return memory;
}

void release(void* memory) noexcept {
  if (memory == nullptr) return;
  --live;
  std::memset(memory, 0xdb, malloc_usable_size(memory));
  asm volatile("" : : "r"(memory) : "memory");  // or the compiler would drop the overwriting
  std::free(memory);
}

}  // namespace

void* operator new(std::size_t size) {
  return counted(std::malloc(size));
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return counted(memalign(static_cast<std::size_t>(alignment), size));
}
void operator delete(void* memory) noexcept {
  release(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept {
  release(memory);
}
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  release(memory);
}
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  release(memory);
}

#endif
