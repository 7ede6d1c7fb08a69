// Chooses a store by the text that names it.
#include <pinshard/net/cache_stores.hpp>

#include "../text.hpp"
#include "file_store.hpp"
#include "redis_store.hpp"

#include <fmt/core.h>

namespace pinshard {
namespace {

/// So it is safe in a path, and in a pattern of Redis.
bool is_a_name(std::string_view text) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_";
  return !text.empty() && text.size() <= 64 &&
         text.find_first_not_of(allowed) == std::string_view::npos;
}

result<std::shared_ptr<cache_store>> open_folder(std::string_view folder, std::string_view name) {
  if (folder.empty() || folder.contains('\0')) {
    return error(errc::invalid_argument, "file: needs a folder, as in file:/var/cache/pages");
  }
  std::error_code failure;
  const std::filesystem::path whole = std::filesystem::absolute(folder, failure);
  if (failure) return error(failure).during("finding the cache's folder");
  return detail::make_file_store(whole / name);
}

result<std::shared_ptr<cache_store>> open_redis(std::string_view rest,
                                                [[maybe_unused]] std::string_view name) {
  result<detail::redis_location> server = detail::parse_redis_location(rest);
  if (!server) return std::move(server).error();
#ifdef PINSHARD_HAS_HIREDIS
  return detail::make_redis_store(*std::move(server), name);
#else
  return error(errc::unsupported,
               "this pinshard was built without Redis: apt install libhiredis-dev, and build it "
               "again with -Dhiredis=enabled");
#endif
}

}  // namespace

result<std::shared_ptr<cache_store>> open_cache_store(std::string_view location,
                                                      std::string_view name) {
  if (!is_a_name(name)) {
    return error(errc::invalid_argument,
                 fmt::format("{} cannot name a cache: use 1 to 64 of a-z, 0-9, '-' and '_'",
                             detail::in_quotes(name)));
  }
  constexpr std::string_view file = "file:";
  constexpr std::string_view redis = "redis://";
  if (location.starts_with(file)) return open_folder(location.substr(file.size()), name);
  if (location.starts_with(redis)) return open_redis(location.substr(redis.size()), name);

  // What comes before an @ may be a password.
  const std::size_t at = location.rfind('@');
  const std::string shown = at == std::string_view::npos
                                ? std::string(location)
                                : fmt::format("...{}", location.substr(at));
  return error(errc::invalid_argument,
               fmt::format("{} is not a cache store: write file:DIR or redis://HOST:PORT",
                           detail::in_quotes(shown)));
}

}  // namespace pinshard
