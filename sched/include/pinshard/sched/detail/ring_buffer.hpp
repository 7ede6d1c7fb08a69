// A queue in one block of memory, which grows as needed and never shrinks.
#pragma once

#include <pinshard/reactor/detail/require.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace pinshard::detail {

/// First in, first out. It allocates only to hold more than it ever has. For one thread at a time.
/// If a T throws while it is moved within or out of the queue, the program ends.
template <class T>
class ring_buffer {
 public:
  ring_buffer() = default;
  ring_buffer(ring_buffer&&) = delete;
  ring_buffer& operator=(ring_buffer&&) = delete;
  ~ring_buffer() {
    for (std::size_t index = 0; index != size_; ++index) std::destroy_at(cell(index));
    deallocate();
  }

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// If there is no memory to grow into, this throws and leaves `value` as it is.
  template <class From = T>
  void push_back(From&& value) {
    if (size_ == room_) [[unlikely]] {
      const std::size_t room = room_ == 0 ? first_room : 2 * room_;
      move_to(std::allocator<T>().allocate(room), room);
    }
    std::construct_at(cell(size_), std::forward<From>(value));
    ++size_;
  }

  T pop_front() noexcept {
    require(size_ != 0, "a value was taken from an empty queue");
    T value(std::move(*cell(0)));
    std::destroy_at(cell(0));
    ++first_;
    --size_;
    return value;
  }

 private:
  static constexpr std::size_t first_room = 4;

  [[nodiscard]] T* cell(std::size_t index) const noexcept {
    return cells_ + ((first_ + index) & (room_ - 1));
  }

  void move_to(T* cells, std::size_t room) noexcept {
    for (std::size_t index = 0; index != size_; ++index) {
      std::construct_at(cells + index, std::move(*cell(index)));
      std::destroy_at(cell(index));
    }
    deallocate();
    cells_ = cells;
    room_ = room;
    first_ = 0;
  }

  void deallocate() noexcept {
    if (cells_ != nullptr) std::allocator<T>().deallocate(cells_, room_);
  }

  T* cells_ = nullptr;
  std::size_t room_ = 0;  // a power of two, so that first_ may count on and wrap round
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};

}  // namespace pinshard::detail
