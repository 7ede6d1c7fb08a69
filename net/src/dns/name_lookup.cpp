// Reads the hosts file, and then asks for both families at once.
#include "name_lookup.hpp"

#include "../text.hpp"

#include <pinshard/sched/group.hpp>
#include <pinshard/sched/time.hpp>

#include <algorithm>

namespace pinshard::detail {
namespace {

/// For what has no time to live of its own: the hosts file, and an answer that lacks a family.
constexpr duration brief_life = 5s;

}  // namespace

task<> name_lookup::run(dns::options settings) {
  expire_within(settings.longest_ttl);
  // For both families, so that no server can add to a name that the file has.
  name_records listed = co_await find_in_hosts_file(name_).or_fail();
  if (!listed.addresses.empty()) {
    listed.time_to_live = brief_life;
    add(listed);
    co_return;
  }
  awaits_ipv6_ = true;
  co_await with_group([&](group& both) {
    for (const auto wanted : {address::family::ipv6, address::family::ipv4}) {
      both.spawn([this, wanted, &settings] { return ask(wanted, settings); });
    }
  }).or_fail();
}

task<> name_lookup::ask(address::family wanted, const dns::options& settings) {
  const result<name_records> answer = co_await ask_name_servers(name_, wanted, settings);
  if (wanted == address::family::ipv6) awaits_ipv6_ = false;
  if (answer) {
    add(*answer);
  } else if (!failure_) {
    failure_ = answer.error();
  }
  changed_.set();
}

void name_lookup::add(const name_records& more) {
  for (const address& each : more.addresses) {
    if (std::ranges::find(found_, each) == found_.end()) found_.push_back(each);
  }
  expire_within(more.time_to_live);
}

void name_lookup::expire_within(duration span) noexcept {
  expiry_ = std::min(expiry_, later_by(now(), span));
}

void name_lookup::conclude(const error& outcome) {
  if (!failure_) failure_ = outcome;
  if (!failure_ && found_.empty()) failure_ = {errc::name_not_found, "no such host was found"};
  if (failure_) {
    failure_ = failure_.during("looking up " + in_quotes(name_));
    expire_within(brief_life);
  }
  awaits_ipv6_ = false;
  done_ = true;
  changed_.set();
}

}  // namespace pinshard::detail
