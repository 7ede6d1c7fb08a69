// Backing off from a store that fails, and saying so without flooding the log.
#include "store_health.hpp"

#include <pinshard/sched/time.hpp>

#include <utility>

namespace pinshard::detail {
namespace {

constexpr duration between_reports = 1min;

}  // namespace

error store_left_alone() {
  return {errc::failed, "the store has just failed, so it was not tried"};
}

bool store_health::worth_trying() {
  const std::lock_guard held(lock_);
  if (!next_try_) return true;
  if (now() < *next_try_) return false;
  next_try_ = later_by(now(), options_->store_timeout);
  return true;
}

store_health::moment store_health::present() const {
  const std::lock_guard held(lock_);
  return failed_calls_;
}

bool store_health::failing_since(moment then) const {
  const std::lock_guard held(lock_);
  return failed_calls_ != then && next_try_.has_value();
}

void store_health::note_call(store_access kind, moment began, const error& failure) {
  if (!failure) {
    note_success(kind, began);
  } else if (failure == std::errc::bad_message) {
    note_success(store_access::reading, began);  // it answers, whatever it could not do
    note_mishap(store_news::bad_record, failure);
  } else {
    note_failure(kind, failure);
  }
}

void store_health::note_mishap(store_news news, const error& cause) {
  const std::lock_guard held(lock_);
  ++(news == store_news::lost_lease ? lost_leases_ : bad_values_);
  report_if_due(news, cause);
}

void store_health::count_into(cache_stats& stats) const {
  const std::lock_guard held(lock_);
  stats.store_failures = failed_calls_ + bad_values_;
  stats.lost_leases = lost_leases_;
}

void store_health::note_failure(store_access kind, const error& failure) {
  const std::lock_guard held(lock_);
  ++failed_calls_;
  next_try_ = later_by(now(), options_->store_back_off);
  if (!outage_) outage_ = kind;
  // An outage that began too soon after the last report gets its own if it lasts.
  if (!outage_reported_) outage_reported_ = report_if_due(store_news::failing, failure);
}

void store_health::note_success(store_access kind, moment began) {
  const std::lock_guard held(lock_);
  // A call that began before the last failure says nothing about the time since.
  if (began != failed_calls_) return;
  next_try_.reset();
  if (outage_ != store_access::reading && kind != store_access::writing) return;
  outage_.reset();
  if (std::exchange(outage_reported_, false)) options_->store->report(store_news::recovered, {});
}

bool store_health::report_if_due(store_news news, const error& cause) {
  const auto [last, first] = last_reports_.try_emplace(news);
  if (!first && now() - last->second < between_reports) return false;
  last->second = now();
  options_->store->report(news, cause);
  return true;
}

}  // namespace pinshard::detail
