// An owned file descriptor.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <utility>

namespace pinshard::detail {

class descriptor {
 public:
  descriptor() = default;
  /// A negative number, as a failed system call gives, makes an empty one.
  explicit descriptor(int number) noexcept : number_(number) {}
  descriptor(descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  descriptor& operator=(descriptor&& other) noexcept {
    descriptor taken(std::move(other));
    std::swap(number_, taken.number_);
    return *this;
  }
  ~descriptor() { close(); }

  explicit operator bool() const noexcept { return number_ >= 0; }
  [[nodiscard]] int number() const noexcept { return number_; }

  void close() noexcept;

 private:
  int number_ = -1;
};

}  // namespace pinshard::detail
