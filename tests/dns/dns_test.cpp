// Looking names up, and connecting by name. Every query goes to a server that the test has started.
#include "../simulation/simulation_test.hpp"
#include "../support/process.hpp"
#include "../support/task_test.hpp"
#include "servers.hpp"

#include "dns/connect_by_name.hpp"
#include "dns/search_list.hpp"
#include "server_defaults.hpp"

#include <pinshard/net/app.hpp>
#include <pinshard/sched/blocking.hpp>

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <latch>
#include <sstream>

namespace {
std::atomic<int> unix_socket_errno = 0;
}

/// Stands in for the C library's, to refuse a family as systemd's RestrictAddressFamilies does.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
extern "C" int socket(int family, int type, int protocol) noexcept {
  if (family != AF_UNIX || unix_socket_errno == 0) {
    return static_cast<int>(syscall(SYS_socket, family, type, protocol));
  }
  errno = unix_socket_errno;
  return -1;
}

namespace pinshard::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

task<> with_scripted_server(task<> (*body)(scripted_server&)) {
  scripted_server server;
  co_await dns::configure(server.options()).or_fail();
  co_await with_group([&](task_group& both) -> task<> {
    both.spawn([&] { return server.run(); });
    co_await body(server).or_fail();
    both.cancel();
  }).or_fail();
}

/// As TASK_TEST, with a `server` that every shard asks.
#define SCRIPTED_TEST(suite, name)                                 \
  task<> suite##_##name(scripted_server& server);                  \
  TEST(suite, name) {                                              \
    run_task([] { return with_scripted_server(suite##_##name); }); \
  }                                                                \
  task<> suite##_##name([[maybe_unused]] scripted_server& server)

task<address> reach(std::string target, tcp::options settings = {}) {
  const tcp::connection made = co_await tcp::connect(target, settings).or_fail();
  co_return made.peer_address();
}

/// Sets a variable of the environment. It must outlive any runtime.
class variable {
 public:
  variable(const char* name, const std::string& value) : name_(name) {
    setenv(name, value.c_str(), 1);
  }
  variable(variable&&) = delete;
  variable& operator=(variable&&) = delete;
  ~variable() { unsetenv(name_); }

 private:
  const char* name_;
};

TASK_TEST(a_real_server, gives_both_families_through_an_alias) {
  const dnsmasq server({"--local=/#/", "--host-record=both.test,127.0.0.2,::1",
                        "--host-record=old.test,127.0.0.3", "--cname=alias.test,both.test"});
  dns::resolver names(server.options());
  for (const char* name : {"both.test", "Alias.Test."}) {
    EXPECT_THAT(co_await names.lookup(name, 80).or_fail(),
                ElementsAre(ip("::1", 80), ip("127.0.0.2", 80)));
  }
  EXPECT_THAT(co_await names.lookup("old.test").or_fail(), ElementsAre(ip("127.0.0.3")));
}

TASK_TEST(a_real_server, is_asked_over_tcp_for_an_answer_that_udp_cuts_short) {
  std::vector<std::string> flags{"--local=/#/"};
  for (int i = 1; i <= 200; ++i) {
    flags.push_back("--host-record=many.test,127.0.1." + std::to_string(i));
  }
  const dnsmasq server(flags);
  const auto before = open_descriptors();
  EXPECT_EQ((co_await dns::resolver(server.options()).lookup("many.test").or_fail()).size(), 200U);
  EXPECT_EQ(open_descriptors(), before);
}

TASK_TEST(a_real_server, that_has_no_address_for_a_name_gives_name_not_found) {
  const dnsmasq server({"--local=/#/", "--txt-record=text.test,words"});
  co_await dns::configure(server.options()).or_fail();
  EXPECT_EQ((co_await dns::lookup("text.test")).error(), errc::name_not_found);
  const error missing = (co_await reach("missing.test:80")).error();
  EXPECT_EQ(missing, errc::name_not_found);
  EXPECT_EQ(missing.message(), "looking up 'missing.test': no such host was found");
  EXPECT_EQ(count_of(shard_counter::name_failures), 2U);
}

TASK_TEST(a_real_server, that_refuses_is_not_taken_for_a_missing_name) {
  const dnsmasq server({});
  const error refused = (co_await dns::resolver(server.options()).lookup("any.test")).error();
  EXPECT_EQ(refused, errc::failed);
  EXPECT_THAT(refused.message(), HasSubstr("refused or failed the query (" +
                                           server.options().name_servers[0].to_string()));
}

TASK_TEST(a_real_server, is_the_one_that_every_shard_connects_by) {
  site host;
  host.open("127.0.0.2");
  const dnsmasq server({"--local=/#/", "--host-record=site.test,127.0.0.2,::1"});
  co_await dns::configure(server.options()).or_fail();
  co_await on_every_shard([&]() -> task<> {
    EXPECT_EQ(co_await reach(host.named("site.test")).or_fail(), host.at("127.0.0.2"));
  }).or_fail();
}

TEST(a_real_server, can_be_named_by_a_clients_flag) {
  const dnsmasq server({"--local=/#/", "--host-record=site.test,127.0.0.2"});
  const auto run_with = [&](const std::string& list) {
    const std::string backend(backend_under_test());
    const std::array words{"client", "--backend", backend.c_str(), "--name-servers", list.c_str()};
    return run_app(words.size(), words.data(), {.server = false}, [&](app&) -> task<> {
      // First, so that a flag which is lost or misread cannot send a query anywhere else.
      if (detail::local_server_defaults().name_servers != server.options().name_servers) {
        co_await fail(error(errc::failed, "the flag has not arrived"));
      }
      EXPECT_THAT(co_await dns::lookup("site.test").or_fail(), ElementsAre(ip("127.0.0.2")));
    });
  };
  EXPECT_EQ(run_with(server.options().name_servers[0].to_string()), 0);
  for (const char* wrong : {"", "ns.test", "127.0.0.1,", ":53", "unix:/a"}) {
    EXPECT_EQ(run_with(wrong), 2) << wrong;
  }
}

SCRIPTED_TEST(a_server, that_is_silent_is_asked_as_often_as_was_set_and_then_named) {
  server.ipv4.silent = server.ipv6.silent = true;
  dns::options hasty = server.options();
  hasty.timeout = 5ms;
  hasty.attempts = 2;
  const error silence = (co_await dns::resolver(hasty).lookup("site.test.")).error();
  EXPECT_EQ(silence, errc::timed_out);
  EXPECT_EQ(silence.message(), "looking up 'site.test.': no name server answered in time (" +
                                   hasty.name_servers[0].to_string() + ")");
  co_await until([&] { return server.ipv4_questions >= 2; }).or_fail();
  EXPECT_EQ(server.ipv4_questions, 2U);
}

SCRIPTED_TEST(a_server, that_is_down_or_silent_gives_way_to_the_next) {
  const udp::socket silent = udp::bind(address::loopback(0)).value();
  const udp::socket down = udp::connect(silent.local_address()).value();
  dns::options settings = server.options();
  const address working = std::exchange(settings.name_servers[0], down.local_address());
  EXPECT_EQ((co_await dns::resolver(settings).lookup("site.test")).error(), errc::failed);
  settings.name_servers = {down.local_address(), silent.local_address(), working};
  settings.timeout = 20ms;
  EXPECT_TRUE(co_await dns::resolver(settings).lookup("site.test"));
}

SCRIPTED_TEST(no_server, is_asked_about_numbers_localhost_or_what_is_no_name) {
  EXPECT_THAT(co_await dns::lookup("127.0.0.9", 7).or_fail(), ElementsAre(ip("127.0.0.9", 7)));
  for (const char* host : {"::1", "[::1]"}) {
    EXPECT_THAT(co_await dns::lookup(host).or_fail(), ElementsAre(ip("::1")));
  }
  for (const char* host : {"localhost", "App.LocalHost."}) {
    EXPECT_THAT(co_await dns::lookup(host).or_fail(), ElementsAre(ip("::1"), ip("127.0.0.1")));
  }
  const std::string label(63, 'a');
  const std::string too_long = label + "." + label + "." + label + "." + label;
  for (const std::string& host : std::vector<std::string>{
           "", ".", "127.1", "a..test", ".test", "a b", "a\r\nb", std::string("a\0b", 3), "[a]",
           "unix:/a", label + "a.test", too_long}) {
    EXPECT_EQ((co_await dns::lookup(host)).error(), errc::invalid_argument) << host;
  }
  for (const char* target : {"site.test", "site.test:", "site.test:65536", "127.1:80", "a/b:80",
                             ":80", "::1:80", "unix:"}) {
    EXPECT_EQ((co_await reach(target)).error(), errc::invalid_argument) << target;
  }
  EXPECT_EQ(count_of(shard_counter::name_lookups), 0U);
}

SCRIPTED_TEST(no_server, is_asked_with_options_that_are_out_of_range) {
  std::vector<dns::options> wrong(4, server.options());
  wrong[0].timeout = 0s;
  wrong[1].attempts = 0;
  wrong[2].max_pending = 0;
  wrong[3].max_ttl = -1s;
  for (const dns::options& each : wrong) {
    EXPECT_EQ((co_await dns::configure(each)).error(), errc::invalid_argument);
    EXPECT_EQ((co_await dns::resolver(each).lookup("site.test")).error(), errc::invalid_argument);
  }
}

TEST(no_server, is_asked_about_a_name_in_the_hosts_file) {
  const scratch_file hosts("127.0.0.5 listed.test\n127.0.0.6 listed.test\n");
  const variable path("CARES_HOSTS", hosts.path());
  run_task([] {
    return with_scripted_server([](scripted_server& server) -> task<> {
      server.ipv6.hosts = {"::1"};
      for (const char* name : {"listed.test", "listed.test."}) {
        EXPECT_THAT(co_await dns::lookup(name).or_fail(),
                    ElementsAre(ip("127.0.0.5"), ip("127.0.0.6")));
      }
      EXPECT_EQ(server.ipv4_questions, 0U);
    });
  });
}

TEST(the_hosts_file, is_read_on_the_librarys_own_threads) {
  const scratch_file hosts("127.0.0.5 listed.test\n");
  const variable path("CARES_HOSTS", hosts.path());
  std::latch released(1);
  const auto fill_them = [&](task_group& all) -> task<> {
    const auto block = [&] { released.wait(); };
    for (int i = 0; i != 64; ++i) {
      all.spawn([block] { return detail::run_blocking_in(detail::lane::framework, block); });
    }
    co_await yield().or_fail();
    const scripted_server server;
    dns::resolver names(server.options());
    EXPECT_EQ((co_await within(20ms, names.lookup("listed.test"))).error(), errc::timed_out);
    released.count_down();
    EXPECT_THAT(co_await names.lookup("listed.test").or_fail(), ElementsAre(ip("127.0.0.5")));
  };
  run_task([&] { return with_group(fill_them); });
}

TEST(the_search_list, ends_at_the_first_name_that_has_either_family) {
  const dnsmasq server({"--local=/#/", "--host-record=db.x,127.0.0.2",
                        "--host-record=db.x.one.test,::1", "--host-record=web.one.test,::1",
                        "--host-record=web.two.test,127.0.0.3", "--txt-record=far.one.test,words",
                        "--host-record=far.two.test,127.0.0.4,::1"});
  const variable domains("LOCALDOMAIN", "one.test two.test");
  const variable options("RES_OPTIONS", "ndots:1");
  run_task([&]() -> task<> {
    dns::resolver names(server.options());
    EXPECT_THAT(co_await names.lookup("db.x").or_fail(), ElementsAre(ip("127.0.0.2")));
    EXPECT_THAT(co_await names.lookup("web").or_fail(), ElementsAre(ip("::1")));
    EXPECT_THAT(co_await names.lookup("far").or_fail(), ElementsAre(ip("::1"), ip("127.0.0.4")));
    EXPECT_EQ((co_await names.lookup("far.")).error(), errc::name_not_found);
  });
}

TEST(the_search_list, does_not_pass_a_name_whose_query_failed) {
  const dnsmasq refuses_others({"--local=/two.test/", "--host-record=db.two.test,127.0.0.2"});
  const variable domains("LOCALDOMAIN", "one.test two.test");
  run_task([&]() -> task<> {
    EXPECT_EQ((co_await dns::resolver(refuses_others.options()).lookup("db")).error(),
              errc::failed);
  });
}

TEST(the_search_list, is_read_as_glibc_reads_it) {
  const auto names = [](const std::string& name, const std::string& resolv_conf) {
    std::istringstream file(resolv_conf);
    return detail::names_to_ask(name, file);
  };
  const std::string two = "domain old\nsearch\tOne two. \n#search no\n;search no\nsearch\n";
  EXPECT_THAT(names("a", two), ElementsAre("a.one.", "a.two.", "a."));
  EXPECT_THAT(names("a.b", two), ElementsAre("a.b.", "a.b.one.", "a.b.two."));
  EXPECT_THAT(names("a.", two), ElementsAre("a."));
  EXPECT_THAT(names("a.b", "domain one\noptions rotate ndots:2"), ElementsAre("a.b.one.", "a.b."));
  EXPECT_THAT(names("a", "search . one one " + std::string(64, 'x')), ElementsAre("a.", "a.one."));
  const variable domains("LOCALDOMAIN", "three");
  const variable options("RES_OPTIONS", "ndots:0");
  EXPECT_THAT(names("a", two + "options ndots:5"), ElementsAre("a.", "a.three."));
}

SCRIPTED_TEST(a_lookup, needs_no_unix_socket_but_reports_a_lack_of_descriptors) {
  unix_socket_errno = EAFNOSUPPORT;
  EXPECT_TRUE(co_await dns::lookup("site.test"));
  unix_socket_errno = EMFILE;
  EXPECT_EQ((co_await dns::lookup("other.test")).error(), std::errc::too_many_files_open);
  unix_socket_errno = 0;
}

SCRIPTED_TEST(an_answer, is_kept_for_its_time_to_live) {
  co_await dns::lookup("lasting.test").or_fail();
  server.ipv4 = {.hosts = {"127.0.0.2"}, .time_to_live_s = 0};
  EXPECT_THAT(co_await dns::lookup("LASTING.test", 1).or_fail(), ElementsAre(ip("127.0.0.1", 1)));
  for (int i = 0; i != 2; ++i) co_await dns::lookup("fleeting.test").or_fail();
  EXPECT_EQ(server.ipv4_questions, 3U);

  server.ipv4.time_to_live_s = 1;
  co_await dns::lookup("brief.test").or_fail();
  co_await sleep_for(1s).or_fail();
  co_await dns::lookup("brief.test").or_fail();
  EXPECT_EQ(server.ipv4_questions, 5U);
}

SCRIPTED_TEST(an_answer, is_kept_no_longer_than_the_options_allow_and_a_failure_not_at_all) {
  dns::options settings = server.options();
  settings.max_ttl = 0s;
  dns::resolver forgetful(settings);
  for (int i = 0; i != 2; ++i) co_await forgetful.lookup("site.test").or_fail();
  EXPECT_EQ(server.ipv4_questions, 2U);

  const auto hosts = std::exchange(server.ipv4.hosts, {});
  EXPECT_EQ((co_await dns::lookup("site.test")).error(), errc::name_not_found);
  server.ipv4.hosts = hosts;
  EXPECT_TRUE(co_await dns::lookup("site.test"));
}

SCRIPTED_TEST(a_full_cache, forgets_the_name_that_was_used_least_lately) {
  dns::options settings = server.options();
  settings.max_cached = 2;
  dns::resolver names(settings);
  for (const char* name : {"a.test", "b.test", "a.test", "c.test", "a.test"}) {
    co_await names.lookup(name).or_fail();
  }
  EXPECT_EQ(server.ipv4_questions, 3U);
  co_await names.lookup("b.test").or_fail();
  EXPECT_EQ(server.ipv4_questions, 4U);
}

SCRIPTED_TEST(a_lookup, is_shared_and_outlives_the_caller_who_began_it) {
  server.ipv4.time_to_live_s = 0;
  co_await with_group([](task_group& callers) {
    callers.spawn([]() -> task<> {
      EXPECT_EQ((co_await cancel_once_waiting(dns::lookup("site.test"))).error(), errc::cancelled);
    });
    for (int i = 0; i != 20; ++i) {
      callers.spawn([]() -> task<> {
        co_await yield().or_fail();
        co_await dns::lookup("site.test").or_fail();
      });
    }
  }).or_fail();
  EXPECT_EQ(server.ipv4_questions, 1U);
}

SCRIPTED_TEST(a_lookup, beyond_the_limit_fails_and_those_pending_end_with_their_resolver) {
  server.ipv4.silent = true;
  const auto before = open_descriptors();
  {
    dns::options settings = server.options();
    settings.max_pending = 2;
    dns::resolver names(settings);
    for (const char* name : {"a.test", "b.test", "a.test"}) {
      EXPECT_EQ((co_await within(2ms, names.lookup(name))).error(), errc::timed_out);
    }
    EXPECT_EQ((co_await names.lookup("c.test")).error(), errc::limit_exceeded);
    co_await until([&] { return server.ipv4_questions == 2; }).or_fail();
  }
  co_await until([&] { return open_descriptors() == before; }).or_fail();
}

SCRIPTED_TEST(a_lookup, leaves_no_descriptor_and_no_timer) {
  dns::options settings = server.options();
  settings.timeout = 50ms;
  dns::resolver names(settings);
  const auto before = open_descriptors();
  co_await names.lookup("site.test").or_fail();
  EXPECT_EQ(open_descriptors(), before);
  const std::uint64_t fired = count_of(shard_counter::timers_fired);
  co_await sleep_for(120ms).or_fail();
  EXPECT_EQ(count_of(shard_counter::timers_fired), fired + 1);
}

TEST(a_lookup, that_is_pending_does_not_hold_up_the_end_of_the_runtime) {
  const auto before = open_descriptors();
  run_task([] {
    return with_scripted_server([](scripted_server& server) -> task<> {
      server.ipv4.silent = server.ipv6.silent = true;
      (void)co_await cancel_once_waiting(dns::lookup("site.test"));
      co_await until([&] { return server.ipv4_questions == 1; }).or_fail();
    });
  });
  EXPECT_EQ(open_descriptors(), before);
}

SCRIPTED_TEST(connecting, prefers_ipv6_unless_the_source_is_ipv4) {
  site host;
  host.open("127.0.0.1");
  host.open("::1");
  server.ipv6 = {.hosts = {"::1"}, .delay = 5ms};
  co_await dns::lookup("site.test").or_fail();
  EXPECT_EQ(co_await reach(host.named("site.test")).or_fail(), host.at("::1"));
  EXPECT_EQ(co_await reach(host.named("site.test"), {.source = ip("127.0.0.1")}).or_fail(),
            host.at("127.0.0.1"));
}

/// On the simulator's clock, if the IPv6 answer comes `lag` after the IPv4 one. The simulator has
/// no IPv6, so that attempt fails at once.
task<duration> time_to_connect(duration lag) {
  using enum address_family;
  detail::name_lookup lookup("site.test");
  lookup.expect_answers();
  lookup.take_answer(ipv4, detail::name_records{.addresses = {ip("127.0.0.1")}});
  const time_point began = now();
  duration taken{};
  const auto answer_late = [&]() -> task<> {
    co_await sleep_for(lag).or_fail();
    lookup.take_answer(ipv6, detail::name_records{.addresses = {ip("::1")}});
  };
  const auto connect = [&]() -> task<> {
    co_await detail::connect_to_any(lookup, 7, {}, ipv6, "site.test:7").or_fail();
    taken = now() - began;
  };
  co_await together(answer_late, connect).or_fail();
  co_return taken;
}

SIMULATION_TEST(connecting, waits_for_the_ipv6_answer_for_at_most_50_ms) {
  const tcp::listener open = co_await tcp::listen(address::loopback(7)).or_fail();
  EXPECT_EQ(co_await time_to_connect(20ms).or_fail() / 10ms, 2);
  EXPECT_EQ(co_await time_to_connect(1s).or_fail() / 10ms, 5);
}

SCRIPTED_TEST(connecting, passes_dead_addresses_and_closes_their_sockets) {
  site host;
  host.deaden("::1");
  host.deaden("127.0.0.1");
  host.open("127.0.0.2");
  server.ipv6.hosts = {"::1"};
  server.ipv4.hosts = {"127.0.0.1", "127.0.0.2"};
  co_await dns::lookup("site.test").or_fail();
  const auto before = open_descriptors();
  const tcp::connection made = co_await tcp::connect(host.named("site.test")).or_fail();
  EXPECT_EQ(made.peer_address().value(), host.at("127.0.0.2"));
  EXPECT_EQ(open_descriptors(), before + 1);
}

SCRIPTED_TEST(connecting, does_not_wait_out_a_family_that_gets_no_answer) {
  site host;
  host.open("127.0.0.1");
  host.open("::1");
  server.ipv6.silent = true;
  EXPECT_EQ(co_await reach(host.named("old.test")).or_fail(), host.at("127.0.0.1"));
  server.ipv6 = {.hosts = {"::1"}};
  server.ipv4.silent = true;
  EXPECT_EQ(co_await reach(host.named("new.test")).or_fail(), host.at("::1"));
}

SCRIPTED_TEST(connecting, takes_an_answer_that_comes_after_the_others_have_failed) {
  site host;
  host.open("::1");
  server.ipv6 = {.hosts = {"::1"}, .delay = 150ms};
  EXPECT_EQ(co_await reach(host.named("site.test")).or_fail(), host.at("::1"));
}

SCRIPTED_TEST(connecting, reports_what_each_address_said) {
  const site host;
  server.ipv6.hosts = {"::1"};
  server.ipv4.hosts = {"127.0.0.1", "127.0.0.2"};
  const error failure = (co_await reach(host.named("site.test"))).error();
  EXPECT_EQ(failure, std::errc::connection_refused);
  EXPECT_THAT(failure.message(), HasSubstr(host.named("site.test")));
  for (const char* each : {"::1", "127.0.0.1", "127.0.0.2"}) {
    EXPECT_THAT(failure.message(), HasSubstr(host.at(each).to_string() + ": Connection refused"));
  }
}

SCRIPTED_TEST(connecting, leaks_nothing_wherever_it_is_cancelled) {
  site host;
  host.deaden("::1");
  host.deaden("127.0.0.1");
  server.ipv6 = {.hosts = {"::1"}, .time_to_live_s = 0};
  const auto before = open_descriptors();
  for (duration limit = 1us; limit < 400ms; limit *= 4) {
    EXPECT_EQ((co_await within(limit, reach(host.named("site.test")))).error(), errc::timed_out);
  }
  co_await until([&] { return open_descriptors() == before; }).or_fail();
}

SCRIPTED_TEST(connecting, to_localhost_reaches_either_family) {
  for (const char* only : {"127.0.0.1", "::1"}) {
    site host;
    host.open(only);
    EXPECT_EQ(co_await reach(host.named("localhost")).or_fail(), host.at(only));
  }
  EXPECT_EQ(count_of(shard_counter::name_lookups), 0U);
}

TEST(a_simulation, connects_by_number_and_to_localhost_and_has_no_dns_or_udp) {
  const dnsmasq server({});
  expect_to_pass([&]() -> task<> {
    co_await dns::configure(server.options()).or_fail();
    const tcp::listener open = co_await tcp::listen(address::loopback(7)).or_fail();
    for (const char* target : {"127.0.0.1:7", "localhost:7"}) co_await reach(target).or_fail();
    EXPECT_EQ((co_await reach("site.test:7")).error(), errc::unsupported);
    EXPECT_EQ(udp::bind(address::loopback(0)).error(), errc::unsupported);
  });
}

}  // namespace
}  // namespace pinshard::test
