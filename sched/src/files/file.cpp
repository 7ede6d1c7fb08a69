// Opens regular files, and makes whole reads and writes out of the kernel's partial ones.
#include <pinshard/sched/file.hpp>

#include "calls.hpp"

#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/time.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <limits>

namespace pinshard {
namespace {

using detail::file_call;
using kind = file_call::kind;

// io_uring copies cached bytes on the shard's own thread, so others get a turn after this many.
constexpr std::size_t most_in_one_call = std::size_t{256} << 10U;

// A rename anywhere on the machine makes the kernel unsure where a ".." led, and it says EAGAIN.
// It says the same while the holder of a lease is being asked to give it up, so the later attempts
// wait ever longer, for about a second in all.
constexpr unsigned max_attempts_to_open = 64;
constexpr unsigned attempts_without_pause = 16;

std::uint64_t flags_for(file_mode mode) noexcept {
  switch (mode) {
    case file_mode::read:
      return O_RDONLY;
    case file_mode::update:
      return O_RDWR;
    case file_mode::update_or_create:
      return O_RDWR | O_CREAT;
    case file_mode::overwrite:
      return O_RDWR | O_CREAT | O_TRUNC;
    case file_mode::create:
      return O_RDWR | O_CREAT | O_EXCL;
  }
  detail::panic("there is no such file_mode");
}

/// The kind of file is known only once it is open, and until then a FIFO must not make us wait.
open_how how_to_open(const file_options& options) noexcept {
  open_how how{};
  how.flags = flags_for(options.mode) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  if ((how.flags & O_CREAT) != 0) how.mode = options.permissions & ALLPERMS;
  if (!options.beneath.empty()) how.resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS;
  return how;
}

task<int> open_in(int folder, const std::string& path, open_how how) {
  if (path.contains('\0')) co_return error(errc::invalid_argument, "a path cannot hold a NUL");
  for (unsigned attempt = 1;; ++attempt) {
    result<int> opened = co_await detail::perform(
        {.what = kind::open, .descriptor = folder, .path = path.c_str(), .how = &how});
    if (opened.error() == std::errc::cross_device_link) {
      co_return error(opened.error().code(), "the path leads out of the folder");
    }
    const bool unsure = opened.error() == std::errc::resource_unavailable_try_again;
    if (!unsure || attempt == max_attempts_to_open) co_return opened;
    if (attempt >= attempts_without_pause) {
      co_await sleep_for((attempt - attempts_without_pause + 1) * 1ms).or_fail();
    }
  }
}

task<int> open_descriptor(const std::string& path, const file_options& options) {
  const open_how how = how_to_open(options);
  if (options.beneath.empty()) co_return co_await open_in(AT_FDCWD, path, how);

  const open_how as_place{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .mode = 0, .resolve = 0};
  const int folder = co_await open_in(AT_FDCWD, options.beneath, as_place).or_fail();
  result<int> opened = co_await open_in(folder, path, how);
  close(folder);  // O_PATH opened nothing in the file system, so there is nothing to wait for
  co_return opened;
}

/// A file system can hold times that the clock cannot.
file_status status_from(const struct statx& found) noexcept {
  constexpr std::int64_t max_seconds = (std::chrono::nanoseconds::max() / 1s) - 1;
  const std::chrono::seconds seconds(
      std::clamp<std::int64_t>(found.stx_mtime.tv_sec, -max_seconds, max_seconds));
  const auto since_1970 = seconds + std::chrono::nanoseconds(found.stx_mtime.tv_nsec);
  return {.size = found.stx_size, .modified = std::chrono::system_clock::time_point(since_1970)};
}

error not_open() {
  return {errc::closed, "the file is closed"};
}

}  // namespace

class file::state {
 public:
  state(const std::string& path, const std::string& folder)
      : name_(folder.empty() ? fmt::format("'{}'", path)
                             : fmt::format("'{}' in '{}'", path, folder)) {
    std::ranges::replace(name_, '\0', '?');
  }
  state(state&&) = delete;
  state& operator=(state&&) = delete;
  ~state() {
    require_idle();
    if (descriptor_ >= 0) detail::close_in_background(descriptor_);
  }

  task<> open(const std::string& path, const file_options& options) {
    const result<int> opened = co_await open_descriptor(path, options);
    if (!opened) co_await fail(named("opening", opened.error()));
    descriptor_ = *opened;

    struct statx found{};
    co_await call("opening", {.what = kind::status, .descriptor = descriptor_, .status = &found})
        .or_fail();
    if (S_ISDIR(found.stx_mode)) co_await fail(named("opening", std::errc::is_a_directory));
    if (!S_ISREG(found.stx_mode)) {
      co_await fail(named("opening", {errc::unsupported, "it is not a regular file"}));
    }
    when_opened_ = status_from(found);
    // With O_NONBLOCK, io_uring would fail some reads, or make them on the shard's thread.
    fcntl(descriptor_, F_SETFL, 0);
  }

  /// Gives how many of `bytes` were read or written before the kernel said 0.
  task<std::size_t> transfer(kind what, std::uint64_t offset, std::span<std::byte> bytes) {
    const char* doing = what == kind::read ? "reading" : "writing";
    // To io_uring the largest offset would mean "where the last call ended".
    if (offset > std::uint64_t{std::numeric_limits<off_t>::max()} - bytes.size()) {
      co_return named(doing, {errc::invalid_argument, "the offset is too large for any file"});
    }
    std::size_t done = 0;
    while (done < bytes.size()) {
      const auto piece = bytes.subspan(done, std::min(bytes.size() - done, most_in_one_call));
      const file_call next{
          .what = what, .descriptor = descriptor_, .bytes = piece, .offset = offset + done};
      const int count = co_await call(doing, next).or_fail();
      if (count == 0) break;
      done += static_cast<std::size_t>(count);
    }
    co_return done;
  }

  task<int> call(const char* doing, file_call wanted) {
    home_->require_current("a file was used outside the tasks of the shard that opened it");
    result<int> outcome = co_await detail::perform(wanted);
    if (!outcome) co_return named(doing, outcome.error());
    co_return outcome;
  }

  task<int> close() {
    require_idle();
    return call("closing", {.what = kind::close, .descriptor = std::exchange(descriptor_, -1)});
  }

  error named(const char* doing, const error& failure) const {
    return failure.during(fmt::format("{} {}", doing, name_));
  }

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] file_status when_opened() const noexcept { return when_opened_; }

  /// Marks a call as under way. Were the file closed meanwhile, the call would go on with the next
  /// file that gets its number.
  class use {
   public:
    explicit use(state& used) noexcept : used_(&used) { ++used_->users_; }
    use(use&&) = delete;
    use& operator=(use&&) = delete;
    ~use() { --used_->users_; }

    state* operator->() const noexcept { return used_; }

   private:
    state* used_;
  };

 private:
  void require_idle() const noexcept {
    detail::require(users_ == 0, "a file was closed or destroyed while a task was using it");
  }

  std::string name_;
  detail::shard* home_ = &detail::shard::current();
  int descriptor_ = -1;
  unsigned users_ = 0;
  file_status when_opened_;
};

file::file() noexcept = default;
file::file(file&& other) noexcept = default;
file& file::operator=(file&& other) noexcept = default;
file::~file() = default;

task<file> file::open(std::string path, file_options options) {
  file made;
  made.state_ = std::make_unique<state>(path, options.beneath);
  co_await made.state_->open(path, options).or_fail();
  co_return made;
}

task<buffer> file::read(std::uint64_t offset, std::size_t size) {
  if (!state_) co_return not_open();
  const state::use opened(*state_);
  if (size > buffer::max_size) {
    co_return opened->named("reading", {errc::limit_exceeded, "one read can give at most 1 GiB"});
  }
  buffer data = buffer::uninitialized(size);
  const std::size_t got = co_await opened->transfer(kind::read, offset, data.bytes()).or_fail();
  data.remove_suffix(size - got);
  co_return data;
}

task<> file::write(std::uint64_t offset, buffer data) {
  if (!state_) co_await fail(not_open());
  const state::use opened(*state_);
  const std::size_t put = co_await opened->transfer(kind::write, offset, data.bytes()).or_fail();
  if (put != data.size()) co_await fail(opened->named("writing", std::errc::io_error));
}

task<file_status> file::status() {
  if (!state_) co_return not_open();
  const state::use opened(*state_);
  struct statx found{};
  const file_call asking{
      .what = kind::status, .descriptor = opened->descriptor(), .status = &found};
  co_await opened->call("examining", asking).or_fail();
  co_return status_from(found);
}

file_status file::status_when_opened() const noexcept {
  detail::require(state_ != nullptr, "a file that is closed has no status");
  return state_->when_opened();
}

task<> file::sync() {
  if (!state_) co_await fail(not_open());
  const state::use opened(*state_);
  co_await opened->call("syncing", {.what = kind::sync, .descriptor = opened->descriptor()})
      .or_fail();
}

task<> file::close() {
  const std::unique_ptr<state> closing = std::move(state_);
  if (closing) co_await shielded(closing->close()).or_fail();
}

}  // namespace pinshard
