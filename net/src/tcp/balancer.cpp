// The phases of a round of moves.
#include "balancer.hpp"

#include <pinshard/net/log.hpp>

#include <algorithm>

namespace pinshard::detail {
namespace {

// As shares of a shard's time.
constexpr double least_busy = 0.75;
constexpr double min_gap = 0.3;
// A connection that is half of the gap closes it, and one that is all of it only turns it round.
constexpr double largest_part_of_gap = 0.75;

// Load that keeps shifting is not worth following closely.
constexpr duration longest_rest = 10s;
constexpr duration rest_after_no_move = 1s;
constexpr duration time_to_settle = 10s;

double ratio(duration part, duration whole) noexcept {
  return static_cast<double>(part.count()) / static_cast<double>(std::max(whole, 1ns).count());
}

}  // namespace

balancer::balancer(shard& home) noexcept : home_(&home), idle_before_(home.shard_count()) {
  watch_after(0ns);
}

bool balancer::consider(const stream& offered) noexcept {
  switch (phase_) {
    case phase::watching:
      busy_share(home_->index()) >= least_busy ? enter(phase::comparing) : watch_after(0ns);
      break;
    case phase::comparing:
      break;
    case phase::weighing:
      weigh(offered);
      break;
    case phase::moving:
      return narrows_gap(offered);
  }
  return false;
}

/// A handler offers between requests, so the time since the turn's last offer went on its own.
void balancer::weigh(const stream& offered) {
  const time_point now = home_->io().now();
  const duration spent = now - std::max(std::exchange(last_weighed_, now), home_->turn_time());
  weights_[&offered] += spent;
  total_weight_ += spent;
}

void balancer::note_arrival(const stream& moved) {
  forget_settled_newcomers();
  if (newcomers_.empty()) newcomers_settled_ = home_->turn_time() + time_to_settle;
  newcomers_.insert(&moved);
}

void balancer::forget_settled_newcomers() noexcept {
  if (home_->turn_time() >= newcomers_settled_) newcomers_.clear();
}

bool balancer::narrows_gap(const stream& offered) noexcept {
  const auto weighed = weights_.find(&offered);
  if (weighed == weights_.end()) return false;
  const double share = load_ * ratio(weighed->second, total_weight_);
  weights_.erase(weighed);
  if (share > gap_ * largest_part_of_gap || newcomers_.contains(&offered)) return false;
  gap_ -= 2 * share;
  return true;
}

void balancer::on_deadline() noexcept {
  if (phase_ == phase::moving) {
    end_moving();
  } else if (phase_ == phase::comparing && !candidates().empty()) {
    enter(phase::weighing);
  } else if (phase_ == phase::weighing && begin_moving()) {
    enter(phase::moving);
  } else {
    watch_after(0ns);
  }
}

bool balancer::begin_moving() {
  forget_settled_newcomers();
  const time_point now = home_->turn_time();
  for (const unsigned index : candidates()) {
    // Until the moves show in its load, or else every busy shard would send it theirs.
    if (!home_->sibling(index).load().claim_spare_time(now, now + (2 * period))) continue;
    destination_ = index;
    load_ = busy_share(home_->index());
    gap_ = load_ - busy_share(index);
    return true;
  }
  return false;
}

void balancer::end_moving() {
  const std::uint64_t total = home_->tally()[shard_counter::moves_out];
  const std::uint64_t moved = total - std::exchange(moves_reported_, total);
  if (moved == 0) {
    watch_after(rest_after_no_move);
    return;
  }
  log_info("moved {} connection{} from shard {} to shard {}", moved, moved == 1 ? "" : "s",
           home_->index(), destination_);
  const time_point now = home_->turn_time();
  const bool again = now - std::exchange(last_moved_, now) < 2 * longest_rest;
  rest_ = again ? std::clamp(2 * rest_, period, longest_rest) : 0ns;
  watch_after(rest_);
}

void balancer::enter(phase next) {
  phase_ = next;
  phase_began_ = home_->turn_time();
  for (unsigned index = 0; index != idle_before_.size(); ++index) {
    idle_before_[index] = home_->sibling(index).load().idle_time(phase_began_);
  }
  home_->timers().arm(*this, phase_began_ + period);
}

void balancer::watch_after(duration rest) noexcept {
  phase_ = phase::watching;
  phase_began_ = home_->turn_time();
  next_look_ = phase_began_ + rest + period;
  idle_before_[home_->index()] = home_->load().idle_time(phase_began_);
  weights_ = decltype(weights_)();
  total_weight_ = 0ns;
}

double balancer::busy_share(unsigned index) const noexcept {
  const time_point now = home_->turn_time();
  const duration idle = home_->sibling(index).load().idle_time(now) - idle_before_[index];
  return std::clamp(1 - ratio(idle, now - phase_began_), 0.0, 1.0);
}

std::vector<unsigned> balancer::candidates() const {
  const double mine = busy_share(home_->index());
  if (mine < least_busy) return {};
  std::vector<double> shares(idle_before_.size());
  std::vector<unsigned> found;
  for (unsigned index = 0; index != shares.size(); ++index) {
    shares[index] = busy_share(index);
    if (shares[index] <= mine - min_gap) found.push_back(index);
  }
  std::ranges::sort(found, {}, [&](unsigned index) { return shares[index]; });
  return found;
}

}  // namespace pinshard::detail
