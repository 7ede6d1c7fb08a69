// Runs the threads of a model one operation at a time, and can take each step back.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

namespace model {

using word = std::uint64_t;
using place = std::source_location;

/// What a thread does in one step.
struct operation {
  const char* name = "";
  place where{};
  word* cell = nullptr;           // null for a choice
  std::optional<word> awaited{};  // the thread is blocked until the cell holds this
  unsigned options = 1;
};

/// Memory that is saved, restored and hashed as bytes. Nothing in it is ever destroyed.
class arena {
 public:
  /// What the constructor allocates with `new` goes into the arena too.
  template <class T, class... Args>
  T& make(Args&&... args) {
    void* room = allocate(sizeof(T), alignof(T));
    capturing = this;
    T* made = new (room) T(std::forward<Args>(args)...);
    capturing = nullptr;
    return *made;
  }

  void* allocate(std::size_t size, std::size_t alignment);
  [[nodiscard]] std::byte* data() { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return used_; }
  [[nodiscard]] word hash() const;

  static inline arena* capturing = nullptr;

 private:
  alignas(64) std::array<std::byte, 2048> bytes_{};
  std::size_t used_ = 0;
};

/// One exists at a time. Its threads are fibers, and may communicate in only two ways: through
/// cells, which primitives.hpp wraps, and through what share() made, while they hold a mutex.
///
/// A thread is deterministic, so its state is known by its *history*: a hash of its own memory as
/// of its last forget_locals(), and of all that it has observed since.
class machine {
 public:
  machine();
  machine(machine&&) = delete;
  ~machine();
  static machine& current() { return *current_; }

  // For setting up.

  template <class T, class... Args>
  T& share(Args&&... args) {
    return shared_.make<T>(std::forward<Args>(args)...);
  }

  /// The thread runs T::run(). It owns the T, and must not allocate.
  template <class T, class... Args>
  T& spawn(std::string name, Args&&... args) {
    T& made = add_thread(std::move(name)).make<T>(std::forward<Args>(args)...);
    set_body([&made] { made.run(); });
    return made;
  }

  word& add_cell(word initial);

  // For the threads. Outside of one, an operation simply happens.

  /// Returns when the explorer lets `next` happen, with the option that it picked.
  unsigned await_turn(const operation& next);
  /// Whatever a thread learns from outside itself must pass through here.
  word observe(word value);
  void observe_shared_memory() { observe(shared_.hash()); }
  /// Promises that what the thread does from here depends only on its T and on this line. That
  /// lets paths meet again, and so makes loops finite.
  void forget_locals(place where = place::current());
  void verify(bool holds, const char* complaint) {
    if (!holds && violation_ == nullptr) violation_ = complaint;
  }

  // For the explorer.

  [[nodiscard]] unsigned thread_count() const { return static_cast<unsigned>(threads_.size()); }
  [[nodiscard]] const std::string& name_of(unsigned index) const;
  /// Null if the thread is blocked or has ended.
  [[nodiscard]] const operation* next_operation(unsigned index) const;
  [[nodiscard]] const char* violation() const { return violation_; }
  [[nodiscard]] word hash() const;

  /// Runs each thread up to its first operation.
  void begin();
  void step(unsigned index, unsigned option);
  /// Takes back the latest step that is still in force, which was this thread's.
  void undo(unsigned index);

  /// Runs `probe`, and then puts back any cells that it changed.
  template <class Probe>
  auto without_trace(const Probe& probe) {
    const auto before = cells_;
    const auto answer = probe();
    cells_ = before;
    return answer;
  }

 private:
  struct thread;

  arena& add_thread(std::string name);
  void set_body(std::function<void()> body);
  static void thread_main();
  void suspend();
  void resume(thread& resumed);
  void save(const void* from, std::size_t size);
  void restore(void* to, std::size_t size);

  static inline machine* current_ = nullptr;  // NOLINT(readability-identifier-naming)

  arena shared_;
  std::array<word, 40> cells_{};
  std::size_t cell_count_ = 0;
  std::vector<std::unique_ptr<thread>> threads_;
  thread* running_ = nullptr;
  unsigned option_ = 0;
  const char* violation_ = nullptr;
  std::vector<std::byte> saved_;  // a stack of what each step in force may have overwritten
  std::size_t saved_size_ = 0;
};

/// Gives each number below `options`, on a path of its own.
inline unsigned choose(unsigned options, const char* name, place where = place::current()) {
  if (options == 1) return 0;
  machine& host = machine::current();
  const unsigned chosen = host.await_turn({.name = name, .where = where, .options = options});
  return static_cast<unsigned>(host.observe(chosen));
}

inline bool maybe(const char* name, place where = place::current()) {
  return choose(2, name, where) == 1;
}

inline void forget_locals(place where = place::current()) {
  machine::current().forget_locals(where);
}

inline void verify(bool holds, const char* complaint) {
  machine::current().verify(holds, complaint);
}

}  // namespace model
