// Connects to a host that is given as text, by Happy Eyeballs (RFC 8305).
#include "connect_by_name.hpp"

#include "../tcp/settings.hpp"
#include "host_name.hpp"
#include "name_cache.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/scope.hpp>

#include <algorithm>

namespace pinshard::tcp {
namespace {

// RFC 8305, section 8.
constexpr duration resolution_delay = 50ms;
constexpr duration attempt_delay = 250ms;

constexpr std::size_t most_at_once = 32;
constexpr std::size_t max_reported = 16;

/// Such a failure says that this machine lacks an IP version, and nothing about the host.
bool is_our_own_lack(const error& failure) {
  return failure == std::errc::network_unreachable || failure == std::errc::address_not_available ||
         failure == std::errc::address_family_not_supported;
}

/// Tries the addresses of a lookup as they come in, until one connects.
class contest {
 public:
  /// `first` is the family to begin with, if there is a choice.
  contest(detail::name_lookup& lookup, std::uint16_t port, const options& settings,
          address_family first) noexcept
      : lookup_(&lookup), settings_(&settings), port_(port), preferred_(first) {}

  task<connection> run(const std::string& target) {
    const result<> ended = co_await with_group([this](task_group& all) { return direct(all); });
    if (winner_) co_return *std::move(winner_);
    if (!ended) co_return ended.error();
    co_return verdict(target);
  }

 private:
  task<> direct(task_group& all) {
    all.spawn([this] { return follow_lookup(); });
    while (!winner_) {
      news_.reset();
      take_new_addresses();
      if (untried_.empty() && running_ == 0 && lookup_->done()) break;
      const time_point due = next_start();
      if (due <= now()) {
        start_next(all);
      } else if (!co_await within(due, news_.wait())) {
        co_await check_cancelled().or_fail();
      }
    }
    all.cancel();
  }

  task<> follow_lookup() {
    news_.set();
    while (!lookup_->done()) {
      co_await lookup_->next_change().or_fail();
      news_.set();
    }
  }

  void take_new_addresses() {
    for (; taken_ != lookup_->found().size(); ++taken_) {
      const address& found = lookup_->found()[taken_];
      if (settings_->source && settings_->source->family() != found.family()) continue;
      untried_.push_back(found.with_port(port_));
      first_answer_ = std::min(first_answer_, now());
    }
  }

  [[nodiscard]] time_point next_start() const noexcept {
    if (untried_.empty() || running_ >= most_at_once) return never;
    const bool could_be_better = lookup_->awaits_ipv6() && !settings_->source;
    return could_be_better ? std::max(not_before_, first_answer_ + resolution_delay) : not_before_;
  }

  /// The families take turns, so that a broken one costs one delay at a time.
  void start_next(task_group& all) {
    auto chosen = std::ranges::find(untried_, preferred_, &address::family);
    if (chosen == untried_.end()) chosen = untried_.begin();
    const bool ipv6 = chosen->family() == address_family::ipv6;
    preferred_ = ipv6 ? address_family::ipv4 : address_family::ipv6;
    all.spawn([this, peer = *chosen] { return attempt(peer); });
    untried_.erase(chosen);
    ++running_;
    not_before_ = now() + attempt_delay;
  }

  task<> attempt(address peer) {
    result<connection> made = co_await connect(std::move(peer), *settings_);
    --running_;
    news_.set();
    if (!made) {
      not_before_ = {};
      failures_.push_back(std::move(made).error());
    } else if (!winner_) {
      winner_.emplace(*std::move(made));
    }
  }

  [[nodiscard]] error verdict(const std::string& target) const {
    const error& unanswered = lookup_->failure();
    if (failures_.empty() && unanswered) return unanswered;
    if (failures_.empty()) {
      return {
          errc::name_not_found,
          fmt::format("connecting to {}: it has no address of the source's IP version", target)};
    }
    std::string said;
    for (std::size_t i = 0; i != std::min(failures_.size(), max_reported); ++i) {
      said += (i == 0 ? "" : "; ") + failures_[i].message();
    }
    if (failures_.size() > max_reported) {
      said += fmt::format("; and {} more", failures_.size() - max_reported);
    }
    if (unanswered) said += "; " + unanswered.message();
    const auto telling = std::ranges::find_if_not(failures_, is_our_own_lack);
    return {(telling != failures_.end() ? *telling : failures_.front()).code(),
            fmt::format("cannot reach {}: {}", target, said)};
  }

  detail::name_lookup* lookup_;
  const options* settings_;
  std::uint16_t port_;
  address_family preferred_;
  std::size_t taken_ = 0;
  std::vector<address> untried_;
  std::size_t running_ = 0;
  time_point first_answer_ = never;
  time_point not_before_{};
  std::vector<error> failures_;
  std::optional<connection> winner_;
  event news_;
};

}  // namespace

task<connection> connect(std::string host_and_port, options settings) {
  const std::size_t colon = std::min(host_and_port.rfind(':'), host_and_port.size());
  const std::string host = host_and_port.substr(0, colon);
  const result<address> port = address::parse(host_and_port.substr(colon));
  if (!port || host == "unix" || !detail::is_meant_as_a_name(host)) {
    const address peer = co_await address::parse(host_and_port).or_fail();
    co_return co_await connect(peer, std::move(settings));
  }
  co_await detail::check(settings).or_fail();
  co_await check_cancelled().or_fail();
  const std::shared_ptr<detail::name_cache> names = detail::name_cache::of_this_shard();
  const auto lookup = co_await names->find(host).or_fail();
  // A server that is told to listen on localhost takes 127.0.0.1.
  const auto first = detail::is_localhost(host) ? address_family::ipv4 : address_family::ipv6;
  co_return co_await detail::connect_to_any(*lookup, port->port(), std::move(settings), first,
                                            std::move(host_and_port));
}

}  // namespace pinshard::tcp

namespace pinshard::detail {

task<tcp::connection> connect_to_any(name_lookup& lookup, std::uint16_t port, tcp::options settings,
                                     address_family first, std::string target) {
  tcp::contest addresses(lookup, port, settings, first);
  co_return co_await addresses.run(target);
}

}  // namespace pinshard::detail
