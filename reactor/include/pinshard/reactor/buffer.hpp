// Owned bytes, which pass from the kernel to a task and back without being shared.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace pinshard {

namespace detail {

class buffer_queue;
struct loan;

/// The header of a buffer's memory. The bytes follow it, and offsets count from there.
struct block {
  block* next;  // in a buffer_queue
  std::uint32_t capacity;
  std::uint32_t begin;
  std::uint32_t end;
  std::uint16_t pool = 0;  // here and not at the end, whose page a short message never touches
  bool lent = false;       // the memory is part of a loan, and not a pool's

  /// What a block takes of its size class besides the bytes: this header.
  static constexpr std::size_t overhead = 24;

  static block* create(std::size_t capacity);
  static void destroy(block* doomed) noexcept;

  [[nodiscard]] std::byte* storage() noexcept { return reinterpret_cast<std::byte*>(this + 1); }
  [[nodiscard]] std::size_t size() const noexcept { return end - begin; }
  [[nodiscard]] std::size_t room() const noexcept { return capacity - end; }
  [[nodiscard]] std::span<std::byte> bytes() noexcept { return {storage() + begin, size()}; }
  /// `more` must not be empty, and must fit.
  void append(std::span<const std::byte> more) noexcept;
};

}  // namespace detail

/// Contiguous bytes with one owner. It may be kept for any time and moved to any thread. Asking for
/// more than max_size throws std::length_error.
class buffer {
 public:
  static constexpr std::size_t max_size = std::size_t{1} << 30U;

  buffer() = default;
  explicit buffer(std::span<const std::byte> bytes);
  explicit buffer(std::string_view text) : buffer(std::as_bytes(std::span(text))) {}
  /// `size` bytes for the caller to fill.
  [[nodiscard]] static buffer uninitialized(std::size_t size);

  buffer(buffer&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  buffer& operator=(buffer&& other) noexcept {
    buffer taken(std::move(other));
    std::swap(block_, taken.block_);
    return *this;
  }
  ~buffer() {
    if (block_ != nullptr) detail::block::destroy(block_);
  }

  [[nodiscard]] std::size_t size() const noexcept { return block_ != nullptr ? block_->size() : 0; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// Views stay valid until the buffer is appended to or destroyed.
  [[nodiscard]] std::span<std::byte> bytes() noexcept PINSHARD_VIEWS_THIS { return view(); }
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept PINSHARD_VIEWS_THIS {
    return view();
  }
  [[nodiscard]] std::string_view text() const noexcept PINSHARD_VIEWS_THIS {
    return {reinterpret_cast<const char*>(view().data()), size()};
  }

  /// Copies to the end, in amortised constant time per byte.
  void append(std::span<const std::byte> more);
  void append(std::string_view more) { append(std::as_bytes(std::span(more))); }

  /// `count` must be at most size().
  void remove_prefix(std::size_t count) noexcept;
  void remove_suffix(std::size_t count) noexcept;

 private:
  friend class detail::buffer_queue;
  friend struct detail::loan;
  explicit buffer(detail::block* owned) noexcept : block_(owned) {}

  [[nodiscard]] std::span<std::byte> view() const noexcept {
    return block_ != nullptr ? block_->bytes() : std::span<std::byte>();
  }

  detail::block* block_ = nullptr;
};

}  // namespace pinshard
