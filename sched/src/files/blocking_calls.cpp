// Makes calls on files as plain system calls, for the threads of the blocking pool.
#include "calls.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>

namespace pinshard::detail {
namespace {

int or_errno(long outcome) noexcept {
  return outcome < 0 ? -errno : static_cast<int>(outcome);
}

int open_at(int folder, const char* path, std::uint64_t flags, std::uint64_t mode = 0) noexcept {
  return or_errno(openat(folder, path, static_cast<int>(flags), static_cast<mode_t>(mode)));
}

/// Stays beneath the folder without the kernel's help. Each step opens one name in a folder that
/// is already open, and none follows a link or goes up, so no rename can redirect it.
int open_step_by_step(const file_call& call) {
  std::string_view rest = call.path;
  if (rest.starts_with('/')) return -EXDEV;
  for (int folder = call.descriptor;;) {
    const std::size_t slash = rest.find('/');
    const bool last = slash == std::string_view::npos;
    std::string name(rest.substr(0, slash));
    if (name.empty()) name = ".";

    int next = -EXDEV;
    if (name != "..") {
      next = last ? open_at(folder, name.c_str(), call.how->flags | O_NOFOLLOW, call.how->mode)
                  : open_at(folder, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    if (folder != call.descriptor) close(folder);
    if (last || next < 0) return next;
    folder = next;
    rest.remove_prefix(slash + 1);
  }
}

int open_file(const file_call& call) {
  if (call.how->resolve == 0) {
    return open_at(call.descriptor, call.path, call.how->flags, call.how->mode);
  }
  const int opened =
      or_errno(syscall(SYS_openat2, call.descriptor, call.path, call.how, sizeof *call.how));
  // These are how a seccomp profile refuses openat2. If the file is the cause, it will be again.
  return opened == -ENOSYS || opened == -EPERM ? open_step_by_step(call) : opened;
}

}  // namespace

int perform_blocking(const file_call& call) {
  const auto offset = static_cast<off_t>(call.offset);
  switch (call.what) {
    case file_call::kind::open:
      return open_file(call);
    case file_call::kind::status:
      return or_errno(statx(call.descriptor, "", AT_EMPTY_PATH, STATX_BASIC_STATS, call.status));
    case file_call::kind::read:
      return or_errno(pread(call.descriptor, call.bytes.data(), call.bytes.size(), offset));
    case file_call::kind::write:
      return or_errno(pwrite(call.descriptor, call.bytes.data(), call.bytes.size(), offset));
    case file_call::kind::sync:
      return or_errno(fsync(call.descriptor));
    case file_call::kind::close:
      return or_errno(close(call.descriptor));
  }
  return -EINVAL;
}

}  // namespace pinshard::detail
