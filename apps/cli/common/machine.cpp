// Reads this machine's cores, open files and memory.
#include "machine.hpp"

#include <pinshard/sched/runtime.hpp>

#include <sys/resource.h>

#include <fstream>
#include <string>

namespace cli {

using namespace pinshard;

// The runtime knows the rule, which takes in the affinity mask and the cgroup's quota.
result<unsigned> cores_here() {
  const auto shards = runtime::start({.driver = {.backend = backend::epoll}});
  if (!shards) return shards.error().during("cannot count the cores, so give --cores");
  return shards->shard_count();
}

// A server raises its soft limit to the hard one.
std::optional<std::uint64_t> open_files_here() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return std::nullopt;
  return files.rlim_max;
}

std::optional<std::uint64_t> available_bytes_here() {
  std::ifstream figures("/proc/meminfo");
  for (std::string word; figures >> word;) {
    std::uint64_t kibibytes = 0;
    if (word == "MemAvailable:" && figures >> kibibytes) return kibibytes * 1024;
  }
  return std::nullopt;
}

}  // namespace cli
