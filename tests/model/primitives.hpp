// An atomic, a mutex and a doorbell whose every operation waits for its turn in the machine.
#pragma once

#include "machine.hpp"

#include <atomic>
#include <bit>
#include <type_traits>

namespace model {

/// The value lives in the machine, so that it is no part of the memory of the thread that made it.
class cell {
 public:
  explicit cell(word initial = 0) : value_(&machine::current().add_cell(initial)) {}
  cell(cell&&) = delete;

  /// No step and no observation: only for the bookkeeping of checks.
  [[nodiscard]] word& unseen() const { return *value_; }

  word& access(const char* name, place where, std::optional<word> awaited = {}) const {
    machine::current().await_turn(
        {.name = name, .where = where, .cell = value_, .awaited = awaited});
    return *value_;
  }

 private:
  word* value_;
};

template <class T>
class atomic {
 public:
  using order = std::memory_order;

  atomic() = default;
  explicit atomic(T initial) : cell_(to_word(initial)) {}

  T load(order /*ignored*/ = {}, place where = place::current()) const {
    return observed(cell_.access("load", where));
  }

  void store(T value, order /*ignored*/ = {}, place where = place::current()) {
    cell_.access("store", where) = to_word(value);
  }

  bool compare_exchange_strong(T& expected, T wanted, order /*ignored*/ = {},
                               place where = place::current()) {
    word& value = cell_.access("compare_exchange", where);
    const bool same = value == to_word(expected);
    expected = observed(value);
    if (same) value = to_word(wanted);
    return same;
  }

  T fetch_and(T mask, place where = place::current()) {
    word& value = cell_.access("fetch_and", where);
    return observed(std::exchange(value, value & mask));
  }

  // Nothing uses the results of these two, and to observe them would only multiply the states.

  void fetch_or(T mask, place where = place::current()) { cell_.access("fetch_or", where) |= mask; }

  void fetch_sub(T amount, place where = place::current()) {
    word& value = cell_.access("fetch_sub", where);
    value = static_cast<T>(value - amount);
  }

 private:
  static word to_word(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return std::bit_cast<std::uintptr_t>(value);
    } else {
      return static_cast<word>(value);
    }
  }

  static T observed(word value) {
    machine::current().observe(value);
    if constexpr (std::is_pointer_v<T>) {
      return std::bit_cast<T>(static_cast<std::uintptr_t>(value));
    } else {
      return static_cast<T>(value);
    }
  }

  cell cell_;
};

class mutex {
 public:
  void lock(place where = place::current()) {
    held_.access("lock", where, 0) = 1;
    machine::current().observe_shared_memory();
  }

  void unlock(place where = place::current()) { held_.access("unlock", where) = 0; }

 private:
  cell held_;
};

/// Like an eventfd, it stays rung until the sleeper has heard it.
class doorbell {
 public:
  void wake(place where = place::current()) { rung_.access("wake", where) = 1; }

  void sleep_until_rung(place where = place::current()) { rung_.access("woken", where, 1) = 0; }

  /// A sleep that something else may end at any moment. Says whether the bell had rung.
  bool doze(place where = place::current()) {
    return machine::current().observe(std::exchange(rung_.access("end of doze", where), 0)) != 0;
  }

 private:
  cell rung_;
};

}  // namespace model
