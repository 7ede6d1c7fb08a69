// What the test process holds of the machine.
#pragma once

#include <sys/resource.h>

#include <cstddef>
#include <filesystem>
#include <iterator>

namespace pinshard::test {

inline std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

/// Sets the soft limit on open files while it lives.
class open_file_limit {
 public:
  explicit open_file_limit(rlim_t soft) {
    getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit changed{.rlim_cur = soft, .rlim_max = before_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &changed);
  }
  open_file_limit(open_file_limit&&) = delete;
  open_file_limit& operator=(open_file_limit&&) = delete;
  ~open_file_limit() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

}  // namespace pinshard::test
