// Answers a request with a file.
#include <pinshard/net/http/static_files.hpp>

#include "../../text.hpp"
#include "../status.hpp"
#include "../syntax.hpp"
#include "conditions.hpp"
#include "content_types.hpp"
#include "paths.hpp"
#include "ranges.hpp"

#include <pinshard/reactor/detail/operating_system.hpp>
#include <pinshard/sched/file.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

namespace pinshard::detail::static_files {
namespace {

using http1::stock_response;

constexpr std::uint64_t piece_size = std::uint64_t{60} << 10U;

/// Holds back the last piece until it knows that all were of one version. A client that gets fewer
/// bytes than were announced cannot take them for the file.
task<> send_part(file& source, selection part, http::body_writer& out) {
  const std::uint64_t end = part.first + part.length;
  for (std::uint64_t at = part.first; at != end;) {
    const std::size_t size = std::min(end - at, piece_size);
    buffer piece = co_await source.read(at, size).or_fail();
    at += size;
    bool intact = piece.size() == size;
    if (intact && at == end) {
      intact = co_await source.status().or_fail() == source.status_when_opened();
    }
    if (!intact) co_await fail({errc::failed, "the file changed while it was being sent"});
    co_await out.write(std::move(piece)).or_fail();
  }
}

/// Whether an open failed because nothing that may be served has that name.
bool means_not_found(const error& failure) noexcept {
  using enum std::errc;
  for (const std::errc each : {no_such_file_or_directory, not_a_directory, is_a_directory,
                               filename_too_long, too_many_symbolic_link_levels, cross_device_link,
                               no_such_device_or_address, no_such_device}) {
    if (failure == each) return true;
  }
  return failure == errc::unsupported;
}

/// It keeps the folder's name and no descriptor, so that a release can replace the folder.
class site {
 public:
  site(std::string folder, http::static_files_options options)
      : folder_(std::move(folder)), options_(std::move(options)) {}

  task<http::response> operator()(http::request& asked) const {
    if (asked.method() != "GET" && asked.method() != "HEAD") {
      http::response refused = stock_response(405);
      refused.add_header("Allow", "GET, HEAD");
      co_return refused;
    }
    std::optional<std::string> path = wanted_path(asked, options_.dot_files);
    if (!path) co_return stock_response(404);
    const bool has_slash = path->empty() || path->ends_with('/');
    const bool has_index = !options_.index.empty();
    if (has_slash && !has_index) co_return stock_response(404);
    if (has_slash) *path += options_.index;

    result<file> opened = co_await file::open(*path, {.beneath = folder_});
    if (opened) co_return answer_with(*std::move(opened), *path, asked);
    if (!has_slash && has_index && co_await is_folder(*path, opened.error()).or_fail()) {
      http::response moved = stock_response(301);
      moved.add_header("Location", target_with_slash(asked));
      co_return moved;
    }
    if (means_not_found(opened.error())) co_return stock_response(404);
    if (opened.error() == std::errc::permission_denied) co_return stock_response(403);
    co_return opened.error();
  }

 private:
  /// `failure` is that of opening it. One that may not be listed shows itself by its index.
  task<bool> is_folder(std::string path, error failure) const {
    if (failure != std::errc::permission_denied) co_return failure == std::errc::is_a_directory;
    const result<file> index =
        co_await file::open(path + "/" + options_.index, {.beneath = folder_});
    co_return static_cast<bool>(index);
  }

  http::response answer_with(file source, std::string_view path, const http::request& asked) const {
    const file_status status = source.status_when_opened();
    const validators version(status, std::chrono::floor<std::chrono::seconds>(os().wall_time()));
    if (const std::optional<int> instead = version.status_instead(asked)) {
      if (*instead != 304) return stock_response(*instead);
      return for_caches(http::response(304), version);
    }

    const bool ranges_apply = asked.method() == "GET" && version.allow_range(asked);
    const selection part =
        select_range(ranges_apply ? whole_field(asked, "Range").value_or("") : "", status.size);
    if (part.status == 416) {
      http::response refused = stock_response(416);
      refused.add_header("Content-Range", fmt::format("bytes */{}", status.size));
      return refused;
    }

    auto body = [source = std::move(source), part](http::body_writer& out) mutable {
      return send_part(source, part, out);
    };
    http::response answer(part.status, content_type_of(path, options_), std::move(body),
                          part.length);
    if (part.status == 206) {
      answer.add_header("Content-Range", fmt::format("bytes {}-{}/{}", part.first,
                                                     part.first + part.length - 1, status.size));
    }
    answer.add_header("Accept-Ranges", "bytes");
    answer.add_header("X-Content-Type-Options", "nosniff");
    return for_caches(std::move(answer), version);
  }

  [[nodiscard]] http::response for_caches(http::response answer, const validators& version) const {
    answer.add_header("ETag", version.tag());
    answer.add_header("Last-Modified", format_date(version.modified()));
    if (!options_.cache_control.empty()) answer.add_header("Cache-Control", options_.cache_control);
    return answer;
  }

  std::string folder_;
  http::static_files_options options_;
};

error flaw_in(const http::static_files_options& options) {
  const auto invalid = [](std::string_view what, std::string_view value, std::string_view rule) {
    return error(errc::invalid_argument, fmt::format("{} {} {}", what, in_quotes(value), rule));
  };
  const auto fits_a_field = [](std::string_view value) {
    return std::ranges::all_of(value, http1::is_value_char);
  };
  const std::string& index = options.index;
  if (index.contains('/') || index.contains('\0') || index == "." || index == "..") {
    return invalid("the index", index, "must be the name of a file");
  }
  if (!fits_a_field(options.cache_control)) {
    return invalid("the Cache-Control", options.cache_control, "has a control character");
  }
  for (const auto& [extension, type] : options.content_types) {
    if (extension.contains('.')) return invalid("the extension", extension, "must have no dot");
    if (!fits_a_field(type)) return invalid("the content type", type, "has a control character");
  }
  return {};
}

/// Absolute, so that a change of the working directory changes nothing.
result<std::string> find_folder(const std::string& folder) {
  if (folder.empty() || folder.contains('\0')) {
    return error(errc::invalid_argument, "that is not a folder's name");
  }
  std::error_code failure;
  std::string absolute = std::filesystem::absolute(folder, failure);
  if (failure) return error(failure);
  if (access((absolute + "/.").c_str(), X_OK) != 0) return error::from_errno(errno);
  return absolute;
}

}  // namespace
}  // namespace pinshard::detail::static_files

namespace pinshard::http {

result<handler> static_files(const std::string& folder, static_files_options options) {
  using namespace detail::static_files;
  result<std::string> found = find_folder(folder);
  if (const error flaw = found ? flaw_in(options) : found.error()) {
    return flaw.during("serving the files of " + detail::in_quotes(folder));
  }
  return handler(site(*std::move(found), std::move(options)));
}

}  // namespace pinshard::http
