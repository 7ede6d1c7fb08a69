// Takes a file store's work off the shards, and keeps its folder tidy.
#include "file_store.hpp"

#include "key_files.hpp"
#include "logging_store.hpp"

#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/time.hpp>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

namespace pinshard::detail {
namespace {

namespace fs = std::filesystem;

constexpr duration first_pause = 200us;
constexpr duration longest_pause = 20ms;

/// Goes round the folder a few files at a time. A write adds at most one file, so this keeps up,
/// and an idle store does nothing. For any thread that may block.
class sweeper {
 public:
  explicit sweeper(fs::path folder) noexcept : folder_(std::move(folder)) {}

  void sweep_some() {
    const std::unique_lock mine(turn_, std::try_to_lock);
    if (!mine) return;
    std::error_code ignored;  // it ends the round, and the next write begins another
    if (next_ == fs::directory_iterator()) next_ = fs::directory_iterator(folder_, ignored);
    for (int left = files_per_write; left != 0 && next_ != fs::directory_iterator(); --left) {
      sweep(next_->path());
      next_.increment(ignored);
    }
  }

 private:
  static constexpr int files_per_write = 4;

  static void sweep(const fs::path& file) {
    const key_files files(file);
    const bool suspect = file.extension() == lease_extension ||
                         file.extension() == draft_extension ||
                         (file.extension() == value_extension && files.value_is_useless());
    if (!suspect) return;
    if (result<key_lock> lock = key_lock::take(files)) lock->tidy();
  }

  fs::path folder_;
  std::mutex turn_;
  fs::directory_iterator next_;
};

/// Calls `change(key_lock&)` off the shard. It waits for a busy lock here and not there, so that a
/// process which hangs with a lock takes up none of our threads, and the wait can be cancelled.
template <class Change>
task<value_of_call<Change, key_lock&>> under_lock(key_files files, Change change) {
  using outcome = result<value_of_call<Change, key_lock&>>;
  const auto attempt = [&]() -> outcome {
    result<key_lock> lock = key_lock::take(files);
    if (!lock) return std::move(lock).error();
    return change(*lock);
  };
  outcome last = co_await run_blocking_in(lane::framework, attempt);
  for (duration pause = first_pause; last.error() == std::errc::operation_would_block;
       pause = std::min(2 * pause, longest_pause)) {
    (void)co_await sleep_for(pause);  // if that is cancelled, so is the attempt
    last = co_await run_blocking_in(lane::framework, attempt);
    if (last.error() == errc::cancelled) {
      last = error(errc::timed_out, "another process keeps a lock on " + files.lease());
    }
  }
  co_return co_await std::move(last).or_fail();
}

result<> erase_locked(key_lock& lock) {
  lock.end_lease();
  return lock.remove_value();
}

/// Erases each key that has a file of this kind, and gives those that were busy or failed.
result<std::vector<key_files>> erase_each(const fs::path& folder, std::string_view extension) {
  std::vector<key_files> left;
  std::error_code failure;
  for (fs::directory_iterator at(folder, failure); at != fs::directory_iterator();
       at.increment(failure)) {
    if (at->path().extension() != extension) continue;
    result<key_lock> lock = key_lock::take(key_files(at->path()));
    if (!lock || !erase_locked(*lock)) left.emplace_back(at->path());
  }
  if (!failure || failure == std::errc::no_such_file_or_directory) return left;
  return error(failure).during("listing " + folder.string());
}

class file_store final : public logging_store {
 public:
  explicit file_store(fs::path folder)
      : logging_store("file:" + folder.string()), folder_(folder), sweeper_(std::move(folder)) {}

  task<std::optional<stored_value>> read(std::string key) override {
    const auto read_file = [&] { return files_of(key).read_value(); };
    std::optional<record> found = co_await run_blocking_in(lane::framework, read_file).or_fail();
    if (!found || found->key != key || found->value.life.hard_expired()) co_return std::nullopt;
    co_return std::move(found->value);
  }

  task<bool> acquire(store_lease lease) override { return start_lease_if(std::nullopt, lease); }
  task<bool> renew(store_lease lease) override { return start_lease_if(lease.token, lease); }

  task<> release(store_lease lease) override {
    return under_lock(files_of(lease.key), [token = lease.token](key_lock& lock) -> result<> {
      if (lock.holder() == token) lock.end_lease();
      return {};
    });
  }

  task<bool> write_and_release(store_lease lease, stored_value value) override {
    const auto write = [&](key_lock& lock) -> result<bool> {
      if (lock.holder() != lease.token) return false;
      if (result<> written = replace(lock, lease.key, value); !written) return written.error();
      return true;
    };
    co_return co_await under_lock(files_of(lease.key), write);
  }

  task<> overwrite(std::string key, stored_value value) override {
    const auto write = [&](key_lock& lock) { return replace(lock, key, value); };
    co_await under_lock(files_of(key), write).or_fail();
  }

  task<> erase(std::string key) override { return under_lock(files_of(key), erase_locked); }

  task<> clear() override {
    error first_failure;
    // Leases first, or a holder could write a value behind the listing's back.
    for (const std::string_view extension : {lease_extension, value_extension}) {
      const std::vector<key_files> left =
          co_await run_blocking_in(lane::framework, erase_each, folder_, extension).or_fail();
      for (const key_files& files : left) {
        const error failure = (co_await under_lock(files, erase_locked)).error();
        if (failure == errc::timed_out || failure == errc::cancelled) co_await fail(failure);
        if (!first_failure) first_failure = failure;
      }
    }
    // As a bad record, since one file is no reason to leave the whole store alone.
    if (first_failure) co_await fail(bad_record(first_failure.message()));
  }

 private:
  [[nodiscard]] key_files files_of(std::string_view key) const { return {folder_, key}; }

  task<bool> start_lease_if(std::optional<std::string> holder, store_lease lease) {
    const auto start = [&](key_lock& lock) -> result<bool> {
      if (lock.holder() != holder) return false;
      if (result<> started = lock.start_lease(lease); !started) return started.error();
      return true;
    };
    co_return co_await under_lock(files_of(lease.key), start);
  }

  result<> replace(key_lock& lock, std::string_view key, const stored_value& value) {
    lock.end_lease();
    sweeper_.sweep_some();
    return lock.write_value(key, value);
  }

  fs::path folder_;
  sweeper sweeper_;
};

}  // namespace

std::shared_ptr<cache_store> make_file_store(fs::path folder) {
  return std::make_shared<file_store>(std::move(folder));
}

}  // namespace pinshard::detail
