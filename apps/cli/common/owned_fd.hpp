// A file descriptor that is closed with its owner.
#pragma once

#include <unistd.h>

#include <utility>

namespace cli {

class owned_fd {
 public:
  explicit owned_fd(int number = -1) noexcept : number_(number) {}
  owned_fd(owned_fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  owned_fd& operator=(owned_fd other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~owned_fd() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const noexcept { return number_ >= 0; }
  [[nodiscard]] int number() const noexcept { return number_; }

 private:
  int number_;
};

}  // namespace cli
