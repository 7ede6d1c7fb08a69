// One key's files in a file store, and the lock on them. All of it blocks, so it is not for shards.
#pragma once

#include "record.hpp"

#include <pinshard/reactor/detail/descriptor.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pinshard::detail {

inline constexpr std::string_view value_extension = ".value";
inline constexpr std::string_view lease_extension = ".lease";
inline constexpr std::string_view draft_extension = ".draft";

class key_files {
 public:
  key_files(const std::filesystem::path& folder, std::string_view key);
  /// Those of the key that `file` belongs to.
  explicit key_files(std::filesystem::path file);

  [[nodiscard]] std::string folder() const;
  [[nodiscard]] std::string value() const { return stem_ + std::string(value_extension); }
  [[nodiscard]] std::string lease() const { return stem_ + std::string(lease_extension); }
  [[nodiscard]] std::string draft() const { return stem_ + std::string(draft_extension); }

  // A value is replaced by a rename, so reading needs no lock.

  /// Nothing if there is no file.
  [[nodiscard]] result<std::optional<record>> read_value() const;
  /// Whether there is a value file that has expired, or that does not begin as a record does.
  [[nodiscard]] bool value_is_useless() const;

 private:
  std::string stem_;  // the path without an extension
};

/// An exclusive flock on a key's lease file, under which alone its files change. It is held for one
/// change and never for a load, so it is the lease's expiry that gets past a holder that hangs.
///
/// A lease file that holds no lease is removed as the lock is let go.
class key_lock {
 public:
  /// Never waits: while someone else has it, this fails with std::errc::operation_would_block.
  static result<key_lock> take(key_files files);

  key_lock(key_lock&&) noexcept = default;
  key_lock& operator=(key_lock&&) = delete;
  ~key_lock();

  /// The token of the lease, unless there is none or it has expired.
  [[nodiscard]] const std::optional<std::string>& holder() const noexcept { return holder_; }
  result<> start_lease(const store_lease& lease);
  void end_lease() noexcept { holder_.reset(); }

  result<> write_value(std::string_view key, const stored_value& value);
  result<> remove_value();
  /// Removes an expired value, and a draft that a writer left when it died.
  void tidy();

 private:
  key_lock(key_files files, descriptor locked);

  key_files files_;
  descriptor locked_;
  std::optional<std::string> holder_;
};

}  // namespace pinshard::detail
