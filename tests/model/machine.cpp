// Fibers, and the saving and hashing of their state.

// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "machine.hpp"

#include <setjmp.h>
#include <ucontext.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace model {
namespace {

// Switches use _longjmp, since swapcontext makes a system call each time.
jmp_buf explorer_registers;

// The finaliser of SplitMix64.
word mix(word value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

constexpr word golden_ratio = 0x9e3779b97f4a7c15U;

word extend(word hash, word value) {
  return mix(hash + mix(value + golden_ratio));
}

// A sum, so that the words can be mixed in parallel.
word hash_words(const void* first, std::size_t count) {
  word sum = 0;
  for (std::size_t i = 0; i != count; ++i) {
    word each = 0;
    std::memcpy(&each, static_cast<const std::byte*>(first) + (i * sizeof(word)), sizeof(word));
    sum += mix(each + ((i + 1) * golden_ratio));
  }
  return sum;
}

/// An address below everything that the caller has on the stack.
[[gnu::noinline]] std::byte* below_caller() {
  return static_cast<std::byte*>(__builtin_frame_address(0));
}

}  // namespace

void* arena::allocate(std::size_t size, std::size_t alignment) {
  const std::size_t start = (used_ + alignment - 1) / alignment * alignment;
  if (start + size > bytes_.size()) throw std::bad_alloc();
  used_ = start + size;
  return &bytes_[start];
}

word arena::hash() const {
  return hash_words(bytes_.data(), (used_ + sizeof(word) - 1) / sizeof(word));
}

struct machine::thread {
  struct progress {
    jmp_buf registers{};
    std::byte* stack_top = nullptr;
    operation next;
    word history = 0;
    bool ended = false;
  };

  [[nodiscard]] std::size_t stack_in_use() const {
    return static_cast<std::size_t>(stack.data() + stack.size() - now.stack_top);
  }

  arena memory;
  progress now;
  std::string name;
  std::function<void()> body;
  alignas(16) std::array<std::byte, 65'536> stack{};
};

machine::machine() {
  current_ = this;
}

machine::~machine() {
  current_ = nullptr;
}

word& machine::add_cell(word initial) {
  return cells_.at(cell_count_++) = initial;
}

arena& machine::add_thread(std::string name) {
  thread& added = *threads_.emplace_back(std::make_unique<thread>());
  added.name = std::move(name);
  return added.memory;
}

void machine::set_body(std::function<void()> body) {
  threads_.back()->body = std::move(body);
}

void machine::begin() {
  for (const auto& each : threads_) {
    ucontext_t entry{};
    getcontext(&entry);
    entry.uc_stack.ss_sp = each->stack.data();
    entry.uc_stack.ss_size = each->stack.size();
    makecontext(&entry, thread_main, 0);
    running_ = each.get();
    if (_setjmp(explorer_registers) == 0) setcontext(&entry);
    running_ = nullptr;
  }
}

void machine::thread_main() {
  machine& host = current();
  host.running_->body();
  host.running_->now.ended = true;
  host.running_->now.history = ~word{0};  // not 0, with which a thread begins
  host.suspend();
}

void machine::suspend() {
  running_->now.stack_top = below_caller();
  if (_setjmp(running_->now.registers) == 0) _longjmp(explorer_registers, 1);
}

void machine::resume(thread& resumed) {
  running_ = &resumed;
  if (_setjmp(explorer_registers) == 0) _longjmp(resumed.now.registers, 1);
  running_ = nullptr;
}

unsigned machine::await_turn(const operation& next) {
  if (running_ == nullptr) return 0;
  running_->now.next = next;
  suspend();
  // Even a step that learns nothing moves the thread on.
  observe(0);
  return option_;
}

word machine::observe(word value) {
  if (running_ != nullptr) running_->now.history = extend(running_->now.history, value);
  return value;
}

void machine::forget_locals(place where) {
  running_->now.history = extend(running_->memory.hash(), where.line());
}

const std::string& machine::name_of(unsigned index) const {
  return threads_[index]->name;
}

const operation* machine::next_operation(unsigned index) const {
  const thread::progress& now = threads_[index]->now;
  const bool blocked = now.next.awaited && *now.next.cell != *now.next.awaited;
  return now.ended || blocked ? nullptr : &now.next;
}

word machine::hash() const {
  word hash = extend(shared_.hash(), hash_words(cells_.data(), cell_count_));
  for (const auto& each : threads_) hash = extend(hash, each->now.history);
  return hash;
}

void machine::step(unsigned index, unsigned option) {
  thread& moving = *threads_[index];
  save(cells_.data(), cell_count_ * sizeof(word));
  save(shared_.data(), shared_.size());
  save(moving.memory.data(), moving.memory.size());
  save(moving.now.stack_top, moving.stack_in_use());
  save(&moving.now, sizeof(moving.now));
  option_ = option;
  resume(moving);
}

void machine::undo(unsigned index) {
  thread& moved = *threads_[index];
  restore(&moved.now, sizeof(moved.now));
  restore(moved.now.stack_top, moved.stack_in_use());
  restore(moved.memory.data(), moved.memory.size());
  restore(shared_.data(), shared_.size());
  restore(cells_.data(), cell_count_ * sizeof(word));
}

void machine::save(const void* from, std::size_t size) {
  if (saved_size_ + size >= saved_.size()) saved_.resize(2 * (saved_size_ + size + 1));
  std::memcpy(&saved_[saved_size_], from, size);
  saved_size_ += size;
}

void machine::restore(void* to, std::size_t size) {
  saved_size_ -= size;
  std::memcpy(to, &saved_[saved_size_], size);
}

}  // namespace model

// The code under test keeps part of its state in vectors, which must be saved with the rest.

void* operator new(std::size_t size) {
  model::arena* const into = model::arena::capturing;
  void* room =
      into != nullptr ? into->allocate(size, alignof(std::max_align_t)) : std::malloc(size);
  if (room == nullptr) throw std::bad_alloc();
  return room;
}

void operator delete(void* room) noexcept {
  if (model::arena::capturing == nullptr) std::free(room);
}

void operator delete(void* room, std::size_t /*size*/) noexcept {
  operator delete(room);
}
