// Starts lookups in the shard's background, and remembers the most recently used answers.
#include "name_cache.hpp"

#include "../is_simulated.hpp"
#include "../server_defaults.hpp"
#include "../text.hpp"
#include "host_name.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/detail/strand.hpp>
#include <pinshard/sched/time.hpp>

#include <algorithm>

namespace pinshard::detail {
namespace {

constexpr const char* off_shard = "a dns::resolver was used off its shard";
/// So that the size of an entry is bounded too.
constexpr std::size_t max_addresses_kept = 256;

}  // namespace

/// Owns a lookup in place of the task that started it, which may be cancelled while others wait.
/// Even with nobody waiting it goes on, or callers in a hurry would never get a slow server's
/// answer.
class name_cache::runner final : public strand, public list_node<runner> {
 public:
  runner(name_cache& owner, std::string name)
      : owner_(&owner),
        settings_(owner.settings_),
        lookup_(std::make_shared<name_lookup>(std::move(name))) {
    if (settings_.name_servers.empty()) {
      settings_.name_servers = local_server_defaults().name_servers;
    }
  }

  [[nodiscard]] const std::shared_ptr<name_lookup>& lookup() const noexcept { return lookup_; }

  void abandon() noexcept {
    owner_ = nullptr;
    cancel();
  }

 private:
  unstarted_task make_task() override { return frame_of(lookup_->run(std::move(settings_))); }

  void on_finished(error outcome) noexcept override {
    lookup_->conclude(outcome);
    if (lookup_->found().empty() && !cancelled()) {
      shard::current().tally().add(shard_counter::name_failures);
    }
    if (owner_ != nullptr) {
      owner_->pending_.erase(lookup_->name());
      owner_->remember(std::move(lookup_));
    }
    list_node<runner>::unlink();
    delete this;
  }

  name_cache* owner_;
  dns::options settings_;
  std::shared_ptr<name_lookup> lookup_;
};

class name_cache::service final : public shard_service {
 public:
  explicit service(shard& /*home*/) {}

  void wind_down(time_point /*deadline*/) noexcept override {
    running.for_each([](runner& each) { each.cancel(); });
  }
  [[nodiscard]] bool wound_down() const noexcept override { return running.empty(); }

  intrusive_list<runner> running;
  std::shared_ptr<name_cache> usual = std::make_shared<name_cache>(dns::options());
};

name_cache::~name_cache() {
  if (!pending_.empty()) home_.check(off_shard);
  for (const auto& [name, each] : pending_) each->abandon();
}

std::shared_ptr<name_cache>& name_cache::of_this_shard() {
  return shard::current().service<service>().usual;
}

result<std::shared_ptr<name_lookup>> name_cache::find(std::string_view host) {
  home_.claim(off_shard);
  if (result<> checked = check(settings_); !checked) return checked.error();
  if (!is_meant_as_a_name(host)) {
    result<address> numeric = parse_ip_address(host);
    if (!numeric) return numeric.error();
    return std::make_shared<name_lookup>(std::vector{*std::move(numeric)});
  }
  result<std::string> name = normal_host_name(host);
  if (!name) return name.error();
  if (is_localhost(*name)) {
    const address ipv6 = address::ipv6({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, 0);
    return std::make_shared<name_lookup>(std::vector{address::loopback(0), ipv6});
  }
  if (auto kept = recall(*name)) return kept;
  if (const auto found = pending_.find(*name); found != pending_.end()) {
    return found->second->lookup();
  }

  const std::string doing = "looking up " + in_quotes(*name);
  if (is_simulated()) {
    return error(errc::unsupported, "the simulator has no DNS: use an IP address").during(doing);
  }
  if (pending_.size() >= settings_.max_pending) {
    return error(errc::limit_exceeded,
                 fmt::format("{}: {} other names are pending, which is dns::options::max_pending",
                             doing, pending_.size()));
  }
  auto* started = new runner(*this, *std::move(name));
  shard::current().service<service>().running.push_back(*started);
  shard::current().tally().add(shard_counter::name_lookups);
  schedule(*started);
  pending_.emplace(started->lookup()->name(), started);
  return started->lookup();
}

std::shared_ptr<name_lookup> name_cache::recall(std::string_view name) {
  const auto found = kept_.find(name);
  if (found == kept_.end()) return nullptr;
  const by_recency::iterator entry = found->second;
  if ((*entry)->expiry() <= now()) {
    forget(entry);
    return nullptr;
  }
  latest_first_.splice(latest_first_.begin(), latest_first_, entry);
  return *entry;
}

void name_cache::remember(std::shared_ptr<name_lookup> ended) {
  const std::size_t count = ended->found().size();
  if (count == 0 || count > max_addresses_kept || ended->expiry() <= now()) return;
  latest_first_.push_front(std::move(ended));
  kept_.emplace(latest_first_.front()->name(), latest_first_.begin());
  if (kept_.size() > settings_.max_cached) forget(std::prev(latest_first_.end()));
}

void name_cache::forget(by_recency::iterator which) noexcept {
  kept_.erase((*which)->name());
  latest_first_.erase(which);
}

result<> check(const dns::options& settings) {
  const auto wrong = [](const char* rule) {
    return error(errc::invalid_argument, std::string("dns::options: ") + rule);
  };
  const auto lacks_a_host = [](const address& each) { return each.host_bytes().empty(); };
  if (std::ranges::any_of(settings.name_servers, lacks_a_host)) {
    return wrong("each of name_servers must be an IP address");
  }
  if (settings.timeout < 1ms || settings.timeout > 1min) {
    return wrong("timeout must be from 1 ms to 1 minute");
  }
  if (settings.attempts < 1 || settings.attempts > 10) {
    return wrong("attempts must be from 1 to 10");
  }
  if (settings.max_pending == 0) return wrong("max_pending must be at least 1");
  if (settings.max_ttl < 0ns) return wrong("max_ttl must not be negative");
  return {};
}

}  // namespace pinshard::detail
