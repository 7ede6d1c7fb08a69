// Works out how many connections the limit on open files allows.
#include <pinshard/net/limits.hpp>

#include <pinshard/reactor/detail/operating_system.hpp>
#include <pinshard/sched/shards.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace pinshard {
namespace {

constexpr std::size_t kept_for_the_program = 64;
constexpr std::size_t used_by_each_shard = 2;

std::size_t kept_back(unsigned shards) noexcept {
  return kept_for_the_program + (used_by_each_shard * shards);
}

}  // namespace

std::size_t connection_capacity() noexcept {
  return connection_capacity(detail::os().open_file_limit(), shard_count());
}

std::size_t connection_capacity(std::size_t open_files, unsigned shards) noexcept {
  return std::max<std::size_t>(open_files - std::min(kept_back(shards), open_files / 2), 1);
}

result<> check_connection_capacity(std::size_t connections) {
  if (connections <= connection_capacity()) return {};
  return error(std::make_error_code(std::errc::too_many_files_open),
               fmt::format("the limit on open files is {}, too low for {} connections: raise it to "
                           "{} with ulimit -n, or ask for at most {}",
                           detail::os().open_file_limit(), connections,
                           connections + kept_back(shard_count()), connection_capacity()));
}

}  // namespace pinshard
