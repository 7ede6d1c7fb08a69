// Opens the files, once to try and once to write.
#include "output_files.hpp"

#include "../common/owned_fd.hpp"
#include "../common/refusal.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

namespace tune {
namespace {

using namespace pinshard;
namespace fs = std::filesystem;

error unwritable(const std::string& path, int number) {
  return error::from_errno(number).during(fmt::format("cannot write {:?}", path));
}

result<> check_writable(const std::string& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status)) return unwritable(path, EISDIR);
  // Opening a pipe to try it would end its reader's input.
  if (fs::exists(status))
    return access(path.c_str(), W_OK) == 0 ? error() : unwritable(path, errno);
  const cli::owned_fd made(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!made) return unwritable(path, errno);
  // If the path is a link, it is the file behind it that is new.
  fs::remove(fs::canonical(path, ignored), ignored);
  return {};
}

bool same_file(const std::string& one, const std::string& other) {
  std::error_code ignored;
  if (fs::is_other(one, ignored)) return false;
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return resolved(one) == resolved(other);
}

}  // namespace

result<> check_outputs(const request& wanted) {
  words configs = values_in(wanted.server, "--config");
  if (const auto last = setting_of(wanted.server, "config")) configs.push_back(*last);
  for (const std::string& path : {wanted.toml_file, wanted.html_file}) {
    if (result<> writable = check_writable(path); !writable) return writable;
    if (std::ranges::any_of(configs, [&](const auto& each) { return same_file(path, each); })) {
      return cli::refusal("{:?} is the server's own --config, whose settings would be lost", path);
    }
  }
  if (!same_file(wanted.toml_file, wanted.html_file)) return {};
  return cli::refusal("--out and --html are the same file");
}

result<> write_file(const std::string& path, std::string_view text) {
  const auto write_to = [&](const fs::path& target) -> result<> {
    std::ofstream file(target);
    file << text << std::flush;
    return file ? error() : unwritable(path, errno);
  };
  std::error_code failure;
  const fs::path earlier = fs::canonical(path, failure);
  const bool replaceable = !failure && fs::is_regular_file(earlier, failure) &&
                           access(earlier.parent_path().c_str(), W_OK) == 0;
  if (!replaceable) return write_to(path);

  // By way of a draft, so that a full disk leaves the earlier file whole.
  const fs::path draft = fmt::format("{}.{}.new", earlier.native(), getpid());
  result<> written = write_to(draft);
  if (written) {
    fs::permissions(draft, fs::status(earlier, failure).permissions(), failure);
    fs::rename(draft, earlier, failure);
    // A file that is mounted into a container cannot be replaced.
    if (failure) written = write_to(path);
  }
  fs::remove(draft, failure);
  return written;
}

}  // namespace tune
