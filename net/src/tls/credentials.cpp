// Swaps one setup for the next, and keeps the list.
#include "credentials.hpp"

namespace pinshard::detail::tls {
namespace {

struct roll {
  /// Never destroyed, since a context may have static storage.
  static roll& of_process() {
    static auto* const only = new roll;
    return *only;
  }

  void forget_the_dead() {
    std::erase_if(members, [](const auto& each) { return each.expired(); });
  }

  std::mutex lock;
  std::vector<std::weak_ptr<credentials>> members;
  std::function<void()> observer;
};

}  // namespace

result<std::shared_ptr<credentials>> credentials::load(options settings) {
  auto made = std::make_shared<credentials>(std::move(settings));
  if (result<> read = made->reload(); !read) return read.error();
  if (made->certificate_file().empty()) return made;

  roll& all = roll::of_process();
  const std::scoped_lock lock(all.lock);
  all.forget_the_dead();
  all.members.push_back(made);
  if (all.observer) all.observer();
  return made;
}

result<> credentials::reload() {
  const std::scoped_lock turn(one_reload_at_a_time_);
  auto next = std::visit([](const auto& side) { return make_setup(side); }, settings_);
  if (!next) return next.error();
  const std::scoped_lock lock(lock_);
  current_.swap(*next);
  return {};
}

std::shared_ptr<setup> credentials::current() const {
  const std::scoped_lock lock(lock_);
  return current_;
}

std::string credentials::certificate_file() const {
  if (const auto* server = std::get_if<server_options>(&settings_)) {
    return server->identities.front().certificate_file;
  }
  return std::get<client_options>(settings_).identity.value_or(identity()).certificate_file;
}

std::vector<std::shared_ptr<credentials>> credentials::all_with_certificates() {
  roll& all = roll::of_process();
  const std::scoped_lock lock(all.lock);
  std::vector<std::shared_ptr<credentials>> alive;
  for (const auto& each : all.members) {
    if (auto held = each.lock()) alive.push_back(std::move(held));
  }
  return alive;
}

void credentials::observe(std::function<void()> any) {
  roll& all = roll::of_process();
  const std::scoped_lock lock(all.lock);
  all.forget_the_dead();
  all.observer = std::move(any);
  if (all.observer && !all.members.empty()) all.observer();
}

}  // namespace pinshard::detail::tls
