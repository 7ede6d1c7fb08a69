// Regular files, read and written without holding up the shard.
#pragma once

#include <pinshard/reactor/buffer.hpp>
#include <pinshard/sched/detail/shard_local.hpp>
#include <pinshard/sched/task.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace pinshard {

/// Every mode but `read` allows both reading and writing.
enum class file_mode : std::uint8_t {
  read,              ///< The file must exist.
  update,            ///< The file must exist, and keeps its bytes.
  update_or_create,  ///< It keeps its bytes, or is made.
  overwrite,         ///< It is emptied, or is made.
  create,            ///< It is made, and must not exist.
};

struct file_options {
  file_mode mode = file_mode::read;
  /// For a file that is made. The umask applies.
  unsigned permissions = 0666;
  /// A folder in which the path begins, and which it must never leave. One that would, by "..", a
  /// symbolic link or being absolute, fails with std::errc::cross_device_link.
  std::string beneath{};
};

struct file_status {
  std::uint64_t size = 0;
  std::chrono::system_clock::time_point modified{};

  bool operator==(const file_status&) const = default;
};

/// Belongs to the shard that opened it, where any number of tasks may use it at once. It must
/// outlive their calls. Every error names the path.
///
/// Cancellation withdraws a call that has not begun. One that has is waited for, since the kernel
/// is using its memory, and if it succeeds its result wins.
class file : detail::shard_local {
 public:
  /// A folder fails with std::errc::is_a_directory. A FIFO or a device, which could keep a call
  /// waiting for ever, fails with errc::unsupported. A cancelled open may have made or emptied the
  /// file.
  static task<file> open(std::string path, file_options options = {});

  /// One that is closed.
  file() noexcept;
  file(file&& other) noexcept;
  file& operator=(file&& other) noexcept;
  /// Closes in the background, and drops any error.
  ~file();

  /// `size` bytes, at most buffer::max_size. It gives fewer only at the end of the file.
  task<buffer> read(std::uint64_t offset, std::size_t size);

  /// Writes all of `data`. One that fails or is cancelled may have written the first part.
  task<> write(std::uint64_t offset, buffer data);
  task<> write(std::uint64_t offset, std::string_view text) { return write(offset, buffer(text)); }

  task<file_status> status();
  /// What open() found. The file must not be closed.
  [[nodiscard]] file_status status_when_opened() const noexcept;

  /// Waits until what was written is on the disk.
  task<> sync();
  /// Cannot be cancelled, and leaves the file closed even if it fails. No other call may be under
  /// way. Later ones fail with errc::closed, except for close(), which does nothing.
  task<> close();

 private:
  class state;

  std::unique_ptr<state> state_;
};

struct read_file_options {
  /// A longer file fails with errc::limit_exceeded. It must be less than buffer::max_size.
  std::size_t limit = std::size_t{64} << 20U;
  /// As in file_options.
  std::string beneath{};
};

/// All of a file, even of one that does not know its size, as in /proc. Cancellation is as for a
/// file.
task<buffer> read_file(std::string path, read_file_options options = {});

}  // namespace pinshard
