// Matches inherited sockets with listeners, and copies those in use.
#include "listener_registry.hpp"

#include "socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace pinshard::detail::kernel {
namespace {

bool suits(const address& bound, const address& asked) {
  if (bound.family() == address_family::unix_socket) return asked == bound;
  if (asked.port() != 0 && asked.port() != bound.port()) return false;
  if (asked.family() != address_family::any) return asked.with_port(0) == bound.with_port(0);
  return std::ranges::all_of(bound.host_bytes(), [](std::uint8_t each) { return each == 0; });
}

bool is_for_datagrams(int socket) noexcept {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_DGRAM;
}

}  // namespace

listener_registry& listener_registry::of_process() {
  // Never destroyed, since a runtime with static storage may close its listeners later.
  static auto* const only = new listener_registry;
  return *only;
}

result<> listener_registry::inherit(heirloom given) {
  if (!is_stream_listener(given.socket)) {
    return error(errc::unsupported, "it is not a listening TCP or Unix socket");
  }
  const result<address> bound = local_address_of(given.socket);
  if (!bound) return bound.error();
  if (bound->family() == address_family::unix_socket) given.asked = *bound;
  fcntl(given.socket.number(), F_SETFD, FD_CLOEXEC);
  const std::scoped_lock lock(lock_);
  entries_.push_back({std::move(given), *bound});
  shared_ = true;
  return {};
}

address listener_registry::choose_default(const address& usual) {
  const std::scoped_lock lock(lock_);
  const auto is_usual = [&](const entry& each) {
    return usual.port() != 0 && suits(each.bound, usual);
  };
  const auto first = std::ranges::find_if(entries_, &entry::activated);
  if (first == entries_.end()) return usual;
  if (const auto found = std::ranges::find_if(entries_, is_usual); found != entries_.end()) {
    found->asked = usual;
    return usual;
  }
  first->asked = first->bound;
  return first->bound;
}

void listener_registry::insist_on(const address& asked) {
  const std::scoped_lock lock(lock_);
  const auto found = std::ranges::find(entries_, std::optional(asked), &entry::asked);
  if (found != entries_.end()) found->insisted_on = true;
}

descriptor listener_registry::claim(const address& asked) {
  const std::scoped_lock lock(lock_);
  const auto was_its_own = [&](const entry& each) {
    return each.unclaimed() && each.asked == asked;
  };
  const auto will_do = [&](const entry& each) {
    return each.unclaimed() && suits(each.bound, asked) && (asked.port() != 0 || !each.asked);
  };
  auto found = std::ranges::find_if(entries_, was_its_own);
  if (found == entries_.end()) found = std::ranges::find_if(entries_, will_do);
  return found != entries_.end() ? std::move(found->socket) : descriptor();
}

std::optional<address> listener_registry::unclaimed_on(std::uint16_t port) const {
  const std::scoped_lock lock(lock_);
  for (const entry& each : entries_) {
    if (each.unclaimed() && each.bound.port() == port) return each.bound;
  }
  return std::nullopt;
}

bool listener_registry::has_unclaimed() const {
  const std::scoped_lock lock(lock_);
  return std::ranges::any_of(entries_, &entry::unclaimed);
}

std::vector<address> listener_registry::give_up_unclaimed() {
  const std::scoped_lock lock(lock_);
  std::vector<address> unclaimed;
  for (const entry& each : entries_) {
    if (each.unclaimed()) unclaimed.push_back(each.bound);
  }
  std::erase_if(entries_, [](const entry& each) { return each.unclaimed() && !each.activated; });
  return unclaimed;
}

void listener_registry::add(const descriptor& socket, const address& asked, const address& bound) {
  const std::scoped_lock lock(lock_);
  auto place = std::ranges::find_if(entries_, [&](const entry& each) {
    return each.bound == bound && !each.unclaimed() && !each.in_use();
  });
  if (place == entries_.end()) place = entries_.insert(place, {{}, bound});
  place->asked = asked;
  place->number_in_use = socket.number();
  tell_observer();
}

void listener_registry::set_aside(const address& bound) noexcept {
  const std::scoped_lock lock(lock_);
  const auto found = std::ranges::find(entries_, bound, &entry::bound);
  if (found != entries_.end()) found->aside = true;
}

void listener_registry::note_accepting(const descriptor& socket) noexcept {
  const std::scoped_lock lock(lock_);
  const auto found = std::ranges::find(entries_, socket.number(), &entry::number_in_use);
  if (found == entries_.end()) return;
  found->accepting = true;
  if (!found->aside) has_accepted_ = true;
  tell_observer();
}

void listener_registry::remove(const descriptor& socket) noexcept {
  const std::scoped_lock lock(lock_);
  const auto found = std::ranges::find(entries_, socket.number(), &entry::number_in_use);
  if (found == entries_.end()) return;
  found->number_in_use = -1;
  found->accepting = false;
  if (!found->expected) entries_.erase(found);
  tell_observer();
}

listener_registry::coverage listener_registry::covered() const {
  const std::scoped_lock lock(lock_);
  if (none_is_left()) return coverage::lacking;
  coverage found = coverage::full;
  for (const entry& each : entries_) {
    if (each.accepting || each.aside) continue;
    if (each.expected && (each.in_use() || each.insisted_on)) return coverage::lacking;
    if (each.expected || each.in_use()) found = coverage::partial;
  }
  return found;
}

bool listener_registry::all_have_closed() const {
  const std::scoped_lock lock(lock_);
  return none_is_left();
}

bool listener_registry::none_is_left() const noexcept {
  const auto serves = [](const entry& each) { return each.accepting && !each.aside; };
  return has_accepted_ && std::ranges::none_of(entries_, serves);
}

void listener_registry::observe(std::function<void()> changed) {
  const std::scoped_lock lock(lock_);
  changed_ = std::move(changed);
}

void listener_registry::tell_observer() const noexcept {
  if (changed_) changed_();
}

result<std::vector<heirloom>> listener_registry::share() {
  const std::scoped_lock lock(lock_);
  std::vector<heirloom> copies;
  for (const entry& each : entries_) {
    const int number = each.in_use() ? each.number_in_use : each.socket.number();
    if (number < 0) continue;
    if (is_for_datagrams(number)) {
      return error(errc::unsupported, "a UDP server cannot be restarted in place");
    }
    descriptor copy(fcntl(number, F_DUPFD_CLOEXEC, 0));
    if (!copy) return error::from_errno(errno, "copying a listening socket");
    copies.push_back({.socket = std::move(copy),
                      .asked = each.asked,
                      .expected = each.accepting,
                      .activated = each.activated});
  }
  shared_ = true;
  return copies;
}

bool listener_registry::shared() const noexcept {
  const std::scoped_lock lock(lock_);
  return shared_;
}

}  // namespace pinshard::detail::kernel
