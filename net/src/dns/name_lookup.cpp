// Reads the hosts file, and then walks the search list, asking for both families at once.
#include "name_lookup.hpp"

#include "../text.hpp"
#include "search_list.hpp"

#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/time.hpp>

#include <algorithm>
#include <cerrno>
#include <fstream>

namespace pinshard::detail {
namespace {

/// For what has no time to live of its own: the hosts file, and an answer that lacks a family.
constexpr duration brief_life = 5s;

/// What this machine's files say about a name.
struct local_knowledge {
  name_records listed;
  /// Empty if it is listed.
  std::vector<std::string> to_ask;
};

/// It blocks, for long if the hosts file is large.
result<local_knowledge> consult_files(const std::string& name) {
  // For both families, so that no server can add to a name that the file has.
  result<name_records> listed = find_in_hosts_file(name);
  if (listed && listed->addresses.empty() && name.ends_with('.')) {
    listed = find_in_hosts_file(name.substr(0, name.size() - 1));
  }
  if (!listed) return listed.error();
  if (!listed->addresses.empty()) return local_knowledge{*std::move(listed), {}};
  std::ifstream resolv_conf("/etc/resolv.conf");
  if (!resolv_conf && (errno == EMFILE || errno == ENFILE)) return error::from_errno(errno);
  return local_knowledge{{}, names_to_ask(name, resolv_conf)};
}

}  // namespace

task<> name_lookup::run(dns::options settings) {
  expire_within(settings.max_ttl);
  const local_knowledge known =
      co_await run_blocking_in(lane::framework, consult_files, name_).or_fail();
  if (!known.listed.addresses.empty()) add({known.listed.addresses, brief_life});
  for (const std::string& absolute : known.to_ask) {
    expect_answers();
    co_await with_group([&](task_group& both) {
      for (const auto wanted : {address_family::ipv6, address_family::ipv4}) {
        both.spawn(
            [this, &absolute, wanted, &settings] { return ask(absolute, wanted, settings); });
      }
    }).or_fail();
    // The next name is another host, so it must not stand in for one that may exist.
    if (!found_.empty() || failure_) break;
  }
}

task<> name_lookup::ask(const std::string& absolute, address_family wanted,
                        const dns::options& settings) {
  take_answer(wanted, co_await ask_name_servers(absolute, wanted, settings));
}

void name_lookup::take_answer(address_family asked, const result<name_records>& answer) {
  if (asked == address_family::ipv6) awaits_ipv6_ = false;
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
