// Naming, locking, reading and replacing a key's files.
#include "key_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

namespace pinshard::detail {
namespace {

/// With a checksum and an extension, it fits the 255 bytes of a file's name.
constexpr std::size_t longest_spelling = 220;

/// No two keys are spelled alike, even where case is ignored, and none has a dot or a slash. A long
/// one is cut, and then it is the key in the record that tells two with one checksum apart.
std::string file_name_for(std::string_view key) {
  std::string name = "k";
  for (const char byte : key) {
    if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' ||
        byte == '_') {
      name += byte;
    } else {
      name += fmt::format("%{:02x}", static_cast<std::uint8_t>(byte));
    }
    if (name.size() > longest_spelling) {
      return fmt::format("{}~{:016x}", name.substr(0, longest_spelling), checksum_of(key));
    }
  }
  return name;
}

error failure_in(const char* doing, const std::string& path) {
  const error cause = error::from_errno(errno);
  return cause.during(fmt::format("{} {}", doing, path));
}

/// A link must not lead out of the folder, nor a FIFO hold the thread.
descriptor open_file(const std::string& path, int flags) {
  return descriptor(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666));
}

result<std::string> read_start(const descriptor& file, const std::string& path, std::size_t most) {
  struct stat status{};
  if (fstat(file.number(), &status) != 0) return failure_in("reading", path);
  std::string bytes(std::min(static_cast<std::size_t>(status.st_size), most), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pread(file.number(), &bytes[done], bytes.size() - done, static_cast<off_t>(done));
    if (count < 0) return failure_in("reading", path);
    if (count == 0) bytes.resize(done);
    done += static_cast<std::size_t>(count);
  }
  return bytes;
}

result<> write_whole(const descriptor& file, const std::string& path, std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(file.number(), &bytes[done], bytes.size() - done, static_cast<off_t>(done));
    if (count < 0) return failure_in("writing", path);
    done += static_cast<std::size_t>(count);
  }
  if (ftruncate(file.number(), static_cast<off_t>(bytes.size())) != 0) {
    return failure_in("writing", path);
  }
  return {};
}

bool is_still_at(const descriptor& file, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.number(), &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

bool is_odd(const std::string& path) {
  struct stat named{};
  return lstat(path.c_str(), &named) == 0 && !S_ISREG(named.st_mode);
}

/// Removes a link, or the like, from the place of a lease file. That cannot be locked, so the
/// folder is, or we might remove the file that another process has just made instead.
result<> remove_odd_lease(const key_files& files) {
  const descriptor folder(open(files.folder().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || flock(folder.number(), LOCK_EX | LOCK_NB) != 0) {
    return failure_in("locking", files.folder());
  }
  const std::string path = files.lease();
  const bool gone = !is_odd(path) || std::remove(path.c_str()) == 0;
  flock(folder.number(), LOCK_UN);
  if (!gone) return bad_record("it is not a file, and cannot be removed").during(path);
  return {};
}

}  // namespace

key_files::key_files(const std::filesystem::path& folder, std::string_view key)
    : stem_(folder / file_name_for(key)) {}

key_files::key_files(std::filesystem::path file) : stem_(file.replace_extension()) {}

std::string key_files::folder() const {
  return std::filesystem::path(stem_).parent_path();
}

result<std::optional<record>> key_files::read_value() const {
  const std::string path = value();
  const descriptor file = open_file(path, O_RDONLY);
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file && errno == ELOOP) return bad_record("it is a link").during(path);
  if (!file) return failure_in("opening", path);

  const result<std::string> bytes = read_start(file, path, largest_record);
  if (!bytes) return bytes.error();
  result<record> found = decode_record(*bytes, wall_now());
  if (!found) return found.error().during(path);
  return *std::move(found);
}

bool key_files::value_is_useless() const {
  const std::string path = value();
  const descriptor file = open_file(path, O_RDONLY);
  if (!file) return false;
  const result<std::string> header = read_start(file, path, record_header_size);
  if (!header) return false;
  const result<lifespan> life = decode_lifespan(*header, wall_now());
  return !life || life->hard_expired();
}

result<key_lock> key_lock::take(key_files files) {
  const std::string path = files.lease();
  if (is_odd(path)) {
    if (result<> removed = remove_odd_lease(files); !removed) return removed.error();
  }
  descriptor file = open_file(path, O_RDWR | O_CREAT);
  if (!file && errno == ENOENT) {
    std::error_code failure;
    std::filesystem::create_directories(files.folder(), failure);
    if (failure) return error(failure).during("making " + files.folder());
    file = open_file(path, O_RDWR | O_CREAT);
  }
  if (!file) return failure_in("opening", path);
  if (flock(file.number(), LOCK_EX | LOCK_NB) != 0) return failure_in("locking", path);
  // Its last holder may have removed it since we opened it, and then this lock keeps nobody out.
  if (!is_still_at(file, path)) return std::errc::operation_would_block;
  return key_lock(std::move(files), std::move(file));
}

key_lock::key_lock(key_files files, descriptor locked)
    : files_(std::move(files)), locked_(std::move(locked)) {
  // A lease that cannot be read is one whose writer died halfway.
  const std::string bytes = read_start(locked_, files_.lease(), largest_record).value_or({});
  result<record> lease = decode_record(bytes, wall_now());
  if (lease && !lease->value.life.hard_expired()) holder_ = std::move(lease->value.bytes);
}

key_lock::~key_lock() {
  if (!locked_) return;
  if (!holder_) unlink(files_.lease().c_str());
  // Closing would not unlock it if a fork had copied the descriptor.
  flock(locked_.number(), LOCK_UN);
}

result<> key_lock::start_lease(const store_lease& lease) {
  const stored_value token{lease.token, {.soft_ttl = lease.time, .hard_ttl = lease.time}};
  result<> written =
      write_whole(locked_, files_.lease(), encode_record(lease.key, token, wall_now()));
  if (written) holder_ = lease.token;
  return written;
}

/// There is no fsync: what a crash leaves half written fails its checksum, and is loaded again.
result<> key_lock::write_value(std::string_view key, const stored_value& value) {
  const std::string bytes = encode_record(key, value, wall_now());
  if (bytes.size() > largest_record) return error(errc::limit_exceeded, "a value is over 512 MiB");
  const std::string draft = files_.draft();
  descriptor file = open_file(draft, O_WRONLY | O_CREAT);
  if (!file) return failure_in("opening", draft);
  result<> written = write_whole(file, draft, bytes);
  file.close();
  if (written && rename(draft.c_str(), files_.value().c_str()) != 0) {
    written = failure_in("renaming", draft);
  }
  if (!written) unlink(draft.c_str());
  return written;
}

result<> key_lock::remove_value() {
  const std::string path = files_.value();
  if (unlink(path.c_str()) != 0 && errno != ENOENT) return failure_in("removing", path);
  return {};
}

void key_lock::tidy() {
  unlink(files_.draft().c_str());
  if (files_.value_is_useless()) (void)remove_value();
}

}  // namespace pinshard::detail
