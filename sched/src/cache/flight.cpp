// Starting, joining, abandoning and ending flights.
#include "flight.hpp"

#include <pinshard/sched/detail/census.hpp>
#include <pinshard/sched/time.hpp>

#include <utility>

namespace pinshard::detail {

error closed_cache() {
  return {errc::closed, "the cache or single-flight has stopped"};
}

flight::passenger::passenger(std::shared_ptr<flight> boarded) noexcept
    : flight_(std::move(boarded)) {
  ++flight_->passengers_;
}

flight::passenger::~passenger() {
  flight& left = *flight_;
  if (--left.passengers_ != 0 || left.stale_ || left.ended()) return;
  // A later call must not join it only to be told of this cancellation.
  if (left.current()) left.table_->detach(left.key_);
  left.cancel();
}

flight::flight(flight_table& table, erased_key key, work to_do) noexcept
    : table_(&table), key_(std::move(key)), work_(std::move(to_do)) {}

void flight::offer(cache_entry stale) {
  stale_ = std::move(stale);
  offered_or_ended_.set();
}

const cache_entry* flight::stale() const noexcept {
  return stale_ && !stale_->gone_at(now()) ? &*stale_ : nullptr;
}

unstarted_task flight::make_task() {
  enrol();
  unstarted_task made = frame_of(work_(this));
  made.deliver_to(slot_);
  return made;
}

void flight::on_finished(error failure) noexcept {
  const std::shared_ptr<flight> last_use = std::move(self_);
  withdraw();
  work_ = nullptr;
  if (!failure) {
    outcome_ = slot_.take();
  } else {
    outcome_ = table_->closed_ ? closed_cache() : std::move(failure);
  }
  offered_or_ended_.set();
  dismissed_or_ended_.set();
  ended_.set();

  if (current()) table_->detach(key_);
  list_node<flight>::unlink();
  if (--table_->running_count_ == 0 && table_->closed_) table_->drained_.set();
}

void flight::report_to(census& taking) const {
  taking.add(own_scope(), {.kind = "cache load"});
}

std::shared_ptr<flight> flight_table::find(const erased_key& key) const {
  const auto found = current_.find(key);
  return found == current_.end() ? nullptr : found->second->self_;
}

std::shared_ptr<flight> flight_table::start(const erased_key& key, flight::work to_do) {
  auto started = std::make_shared<flight>(*this, key, std::move(to_do));
  current_.emplace(key, started.get());
  started->self_ = started;
  running_.push_back(*started);
  ++running_count_;
  schedule(*started);
  return started;
}

void flight_table::detach(const erased_key& key) {
  if (auto taken = current_.extract(key)) taken.mapped()->detached_or_ended_.set();
}

void flight_table::detach_all() noexcept {
  for (const auto& [key, each] : current_) each->detached_or_ended_.set();
  current_.clear();
}

task<> flight_table::close() {
  closed_ = true;
  detach_all();
  running_.for_each([](flight& each) { each.cancel(); });
  if (running_count_ != 0) co_await drained_.wait().or_fail();
}

std::vector<erased_key> flight_table::keys() const {
  std::vector<erased_key> all;
  all.reserve(current_.size());
  for (const auto& [key, each] : current_) all.push_back(key);
  return all;
}

}  // namespace pinshard::detail
