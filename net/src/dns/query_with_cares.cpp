// Runs one c-ares query on the shard's loop.
//
// Each query has a channel of its own. So it leaves from a fresh port, which a forger must guess,
// it sees the present /etc/resolv.conf, and nothing is left of it afterwards.
//
// c-ares closes its descriptors within its own calls, and one must not be closed under a poll. So
// every wait has ended before c-ares is called again.
#include "query.hpp"

#include "../socket_address.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/sched/descriptor_wait.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/scope.hpp>

#include <ares.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>

namespace pinshard::detail {
namespace {

constexpr std::uint16_t usual_port = 53;

/// c-ares takes a lack of descriptors for a server that cannot be reached.
error lack_of_descriptors() {
  const descriptor probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  // Any other failure is about the probe alone, as where a sandbox forbids its family.
  return !probe && (errno == EMFILE || errno == ENFILE) ? error::from_errno(errno) : error();
}

std::string list_of(const std::vector<address>& servers) {
  std::string list;
  for (const address& each : servers) {
    if (!list.empty()) list += ',';
    list += (each.port() == 0 ? each.with_port(usual_port) : each).to_string();
  }
  return list;
}

error explain(int status, const dns::options& settings) {
  if (error lack = lack_of_descriptors()) return lack;
  const std::string servers =
      settings.name_servers.empty() ? "see /etc/resolv.conf" : list_of(settings.name_servers);
  switch (status) {
    case ARES_ETIMEOUT:
      return {errc::timed_out, fmt::format("no name server answered in time ({})", servers)};
    // Version 1.18 gives the first for all three.
    case ARES_ECONNREFUSED:
    case ARES_EREFUSED:
    case ARES_ESERVFAIL:
      return {
          errc::failed,
          fmt::format("every name server is down, or refused or failed the query ({})", servers)};
    case ARES_EBADRESP:
      return {errc::protocol_error,
              fmt::format("a name server's answer is malformed ({})", servers)};
    default:
      return {errc::failed, ares_strerror(status)};
  }
}

name_records records_in(const ares_addrinfo& answer, int family) {
  name_records found;
  const auto shorten_to = [&](int seconds) {
    found.time_to_live = std::min<duration>(found.time_to_live, std::max(seconds, 0) * 1s);
  };
  for (const auto* alias = answer.cnames; alias != nullptr; alias = alias->next) {
    shorten_to(alias->ttl);
  }
  for (const auto* node = answer.nodes; node != nullptr; node = node->ai_next) {
    if (family != AF_UNSPEC && node->ai_family != family) continue;
    socket_address raw;
    std::memcpy(&raw.storage, node->ai_addr, node->ai_addrlen);
    found.addresses.push_back(raw.to_address());
    shorten_to(node->ai_ttl);
  }
  return found.addresses.empty() ? name_records() : found;
}

class query {
 public:
  enum class source : std::uint8_t { hosts_file, name_servers };

  query() = default;
  query(query&&) = delete;
  query& operator=(query&&) = delete;
  ~query() {
    if (channel_ != nullptr) ares_destroy(channel_);
  }

  void start(const std::string& name, int family, source asked, const dns::options& settings) {
    family_ = family;
    if (const int opened = open(asked, settings); opened != ARES_SUCCESS) {
      status_ = opened;
      return;
    }
    ares_addrinfo_hints hints{};
    hints.ai_family = family;
    hints.ai_socktype = SOCK_STREAM;
    // Sorting would connect a socket to each address.
    hints.ai_flags = ARES_AI_NOSORT | ARES_AI_ENVHOSTS;
    ares_getaddrinfo(channel_, name.c_str(), nullptr, &hints, on_answer, this);
  }

  /// Gives c-ares's status.
  task<int> finish() {
    while (!status_) {
      ready_to_read_ = ready_to_write_ = ARES_SOCKET_BAD;
      const result<> waited = co_await within(time_left(), until_a_socket_is_ready());
      if (!waited && waited.error() != errc::timed_out) co_return waited.error();
      ares_process_fd(channel_, ready_to_read_, ready_to_write_);
    }
    co_return *status_;
  }

  name_records take_records() noexcept { return std::move(found_); }

 private:
  struct interest {
    ares_socket_t socket;
    readiness wanted;
  };

  int open(source asked, const dns::options& settings) {
    static const int initialised = ares_library_init(ARES_LIB_INIT_ALL);
    if (initialised != ARES_SUCCESS) return initialised;
    std::string lookups = asked == source::hosts_file ? "f" : "b";
    ares_options given{};
    given.lookups = lookups.data();
    given.timeout = static_cast<int>(settings.timeout / 1ms);
    given.tries = static_cast<int>(settings.attempts);
    given.sock_state_cb = on_interest;
    given.sock_state_cb_data = this;
    const int opened = ares_init_options(
        &channel_, &given,
        ARES_OPT_LOOKUPS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB);
    if (opened != ARES_SUCCESS || settings.name_servers.empty()) return opened;
    return ares_set_servers_ports_csv(channel_, list_of(settings.name_servers).c_str());
  }

  [[nodiscard]] duration time_left() const noexcept {
    timeval most{.tv_sec = 60, .tv_usec = 0};
    timeval room{};
    const timeval* left = ares_timeout(channel_, &most, &room);
    // c-ares rounds down to a millisecond, and would be asked again and again during the last.
    return left->tv_sec * 1s + left->tv_usec * 1us + 1ms;
  }

  task<> until_a_socket_is_ready() {
    return with_group([this](task_group& waits) -> task<> {
      for (const interest each : interests_) {
        waits.spawn([this, each, &waits]() -> task<> {
          co_await descriptor_waiter(each.socket, each.wanted).or_fail();
          (each.wanted == readiness::readable ? ready_to_read_ : ready_to_write_) = each.socket;
          waits.cancel();
        });
      }
      co_await sleep_for(forever).or_fail();
    });
  }

  static void on_interest(void* self, ares_socket_t socket, int reads, int writes) noexcept {
    std::vector<interest>& all = static_cast<query*>(self)->interests_;
    std::erase_if(all, [socket](const interest& each) { return each.socket == socket; });
    if (reads != 0) all.push_back({socket, readiness::readable});
    if (writes != 0) all.push_back({socket, readiness::writable});
  }

  static void on_answer(void* self, int status, int /*timeouts*/, ares_addrinfo* answer) noexcept {
    query& asked = *static_cast<query*>(self);
    asked.status_ = status;
    if (answer == nullptr) return;
    asked.found_ = records_in(*answer, asked.family_);
    ares_freeaddrinfo(answer);
  }

  ares_channel channel_ = nullptr;
  int family_ = AF_UNSPEC;
  std::vector<interest> interests_;
  ares_socket_t ready_to_read_ = ARES_SOCKET_BAD;
  ares_socket_t ready_to_write_ = ARES_SOCKET_BAD;
  std::optional<int> status_;
  name_records found_;
};

}  // namespace

result<name_records> find_in_hosts_file(const std::string& name) {
  // Or a file that could not be opened would look like one without the name.
  if (error lack = lack_of_descriptors()) return lack;
  query asked;
  asked.start(name, AF_UNSPEC, query::source::hosts_file, {});
  return asked.take_records();
}

task<name_records> ask_name_servers(std::string name, address_family wanted,
                                    const dns::options& settings) {
  query asked;
  const int family = wanted == address_family::ipv6 ? AF_INET6 : AF_INET;
  asked.start(name, family, query::source::name_servers, settings);
  const int status = co_await asked.finish().or_fail();
  if (status == ARES_SUCCESS || status == ARES_ENOTFOUND || status == ARES_ENODATA) {
    co_return asked.take_records();
  }
  co_return explain(status, settings);
}

}  // namespace pinshard::detail
