// Makes, grows and trims buffers.
#include <pinshard/reactor/buffer.hpp>

#include "buffer_alignment.hpp"

#include <pinshard/reactor/detail/loan.hpp>
#include <pinshard/reactor/detail/pool.hpp>
#include <pinshard/reactor/detail/require.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <stdexcept>

namespace pinshard {
namespace detail {

block* block::create(std::size_t capacity) {
  static_assert(overhead == sizeof(block));
  if (capacity > buffer::max_size) throw std::length_error("a buffer holds at most 1 GiB");
  const std::size_t room = memory_pool::usable_size(overhead + capacity) - overhead;
  return new (memory_pool::allocate(overhead + capacity))
      block{.next = nullptr,
            .capacity = static_cast<std::uint32_t>(room),
            .begin = 0,
            .end = 0,
            .pool = memory_pool::number_here()};
}

void block::destroy(block* doomed) noexcept {
  if (doomed->lent) {
    loan::end(*doomed);
  } else {
    memory_pool::give_back(doomed->pool, doomed, overhead + doomed->capacity);
  }
}

void block::append(std::span<const std::byte> more) noexcept {
  std::memcpy(storage() + end, more.data(), more.size());
  end += static_cast<std::uint32_t>(more.size());
}

}  // namespace detail

buffer::buffer(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  block_ = detail::block::create(bytes.size());
  block_->append(bytes);
}

buffer buffer::uninitialized(std::size_t size) {
  if (size == 0) return {};
  const bool aligned =
      size >= detail::smallest_aligned_buffer && size <= max_size - detail::alignment_slack;
  detail::block* made = detail::block::create(aligned ? size + detail::alignment_slack : size);
  if (aligned) {
    made->begin = -reinterpret_cast<std::uintptr_t>(made->storage()) % detail::buffer_alignment;
  }
  made->end = made->begin + static_cast<std::uint32_t>(size);
  return buffer(made);
}

void buffer::append(std::span<const std::byte> more) {
  if (more.empty()) return;
  if (block_ != nullptr && block_->room() >= more.size()) {
    block_->append(more);
    return;
  }
  // The old block goes last, since `more` may point into it.
  const std::size_t doubled = std::min(2 * size(), max_size);
  buffer grown(detail::block::create(std::max(size() + more.size(), doubled)));
  if (!empty()) grown.block_->append(view());
  grown.block_->append(more);
  *this = std::move(grown);
}

void buffer::remove_prefix(std::size_t count) noexcept {
  detail::require(count <= size(), "buffer::remove_prefix was given more than size()");
  if (count != 0) block_->begin += static_cast<std::uint32_t>(count);
}

void buffer::remove_suffix(std::size_t count) noexcept {
  detail::require(count <= size(), "buffer::remove_suffix was given more than size()");
  if (count != 0) block_->end -= static_cast<std::uint32_t>(count);
}

}  // namespace pinshard
