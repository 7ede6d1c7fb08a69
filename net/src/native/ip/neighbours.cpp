// Asks for neighbours, and ages them.
#include "neighbours.hpp"

#include <algorithm>
#include <utility>

namespace pinshard::detail::native {
namespace {

constexpr duration between_requests = 1s;
constexpr std::uint8_t max_requests = 3;
constexpr duration trusted_for = 1min;

}  // namespace

neighbours::entry& neighbours::find_or_ask(ipv4 neighbour) {
  if (const auto found = entries_.find(neighbour); found != entries_.end()) return found->second;
  entry& added = add(neighbour);
  ask(added);
  return added;
}

neighbours::entry& neighbours::add(ipv4 neighbour) {
  if (entries_.size() >= max_entries) {
    // Not one that is being searched for, since connections wait to hear of it.
    const auto spare = std::ranges::find_if(entries_, [](auto& each) { return each.second.known; });
    if (spare != entries_.end()) forget(spare->second);
  }
  return entries_.try_emplace(neighbour, *this, neighbour).first->second;
}

void neighbours::ask(entry& wanted) noexcept {
  ++wanted.unanswered;
  timers_->arm(wanted, client_->now() + between_requests);
  client_->ask_for(wanted.host);
}

void neighbours::learn(ipv4 neighbour, const mac_address& mac, bool meant_for_us) {
  const auto found = entries_.find(neighbour);
  if (found == entries_.end() && !meant_for_us) return;
  entry& learnt = found != entries_.end() ? found->second : add(neighbour);
  const bool awaited = !learnt.known && learnt.unanswered != 0;
  learnt.mac = mac;
  learnt.known = true;
  learnt.unanswered = 0;
  timers_->arm(learnt, client_->now() + trusted_for);
  if (awaited) client_->on_search_ended(neighbour, true);
}

void neighbours::review(entry& due) noexcept {
  const bool wanted = due.unanswered != 0 || std::exchange(due.used, false);
  if (wanted && due.unanswered < max_requests) {
    ask(due);
    return;
  }
  const ipv4 host = due.host;
  const bool awaited = !due.known;
  forget(due);
  if (awaited) client_->on_search_ended(host, false);
}

void neighbours::forget(const entry& gone) noexcept {
  const ipv4 host = gone.host;
  recent_[host % recent_.size()] = nullptr;
  entries_.erase(host);
}

}  // namespace pinshard::detail::native
