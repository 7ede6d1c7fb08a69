// Reads the whole of a file, up to a limit.
#include <pinshard/sched/file.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace pinshard {
namespace {

constexpr std::size_t piece_of_unknown_rest = std::size_t{64} << 10U;

error too_long(const std::string& path, std::size_t limit) {
  return {errc::limit_exceeded,
          fmt::format("reading '{}': it is longer than the limit of {} bytes", path, limit)};
}

}  // namespace

task<buffer> read_file(std::string path, read_file_options options) {
  const std::size_t limit = options.limit;
  if (limit >= buffer::max_size) {
    co_return error(errc::invalid_argument,
                    fmt::format("reading '{}': the limit must be less than 1 GiB", path));
  }
  file source = co_await file::open(path, {.beneath = std::move(options.beneath)}).or_fail();
  const std::uint64_t expected = source.status_when_opened().size;
  if (expected > limit) co_return too_long(path, limit);

  // The size is only a hint, so each read asks for more than should be there.
  std::size_t asked = expected + 1;
  buffer all = co_await source.read(0, asked).or_fail();
  while (all.size() == asked) {
    if (all.size() > limit) co_return too_long(path, limit);
    asked = std::min(asked + piece_of_unknown_rest, limit + 1);
    const buffer more = co_await source.read(all.size(), asked - all.size()).or_fail();
    all.append(more.bytes());
  }
  co_return all;
}

}  // namespace pinshard
