// Backing off from a store that fails, and saying so once.
#include "store_guard.hpp"

#include <fmt/core.h>

#include <random>

namespace pinshard::detail {
namespace {

constexpr duration between_bad_record_reports = 1min;

/// Not from the shard's generator: processes that were given the same seed must still differ.
std::string unique_prefix() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

}  // namespace

store_guard::store_guard(const cache_options& options)
    : options_(&options), token_prefix_(unique_prefix()) {}

bool store_guard::worth_trying() {
  const std::lock_guard held(lock_);
  if (!next_try_) return true;
  if (now() < *next_try_) return false;
  next_try_ = later_by(now(), options_->store_timeout);
  return true;
}

void store_guard::note(access kind, const error& failure) {
  if (failure && failure != std::errc::bad_message) {
    note_failure(kind, failure);
    return;
  }
  note_success(kind);
  if (failure) note_bad_record(failure);
}

// Reports are made under the lock, so that they come in the order of the events.

void store_guard::note_failure(access kind, const error& failure) {
  const std::lock_guard held(lock_);
  ++failures_;
  next_try_ = later_by(now(), options_->store_back_off);
  if (outage_) return;
  outage_ = kind;
  store().report(store_news::failing, failure);
}

void store_guard::note_success(access kind) {
  const std::lock_guard held(lock_);
  next_try_.reset();
  if (!outage_ || (outage_ != access::reading && kind != access::writing)) return;
  outage_.reset();
  store().report(store_news::recovered, {});
}

void store_guard::note_bad_record(const error& cause) {
  const std::lock_guard held(lock_);
  ++failures_;
  if (bad_record_reported_ && now() - *bad_record_reported_ < between_bad_record_reports) return;
  bad_record_reported_ = now();
  store().report(store_news::bad_record, cause);
}

std::string store_guard::new_token() {
  const std::lock_guard held(lock_);
  return fmt::format("{}-{}", token_prefix_, ++tokens_);
}

std::uint64_t store_guard::failures() const {
  const std::lock_guard held(lock_);
  return failures_;
}

}  // namespace pinshard::detail
