// From a command line to an exit code.
#include <pinshard/net/app.hpp>

#include "../kernel/listener_registry.hpp"
#include "app_life.hpp"
#include "certificate_reloader.hpp"
#include "configure.hpp"
#include "exit.hpp"
#include "handover.hpp"
#include "oversight.hpp"
#include "restarter.hpp"
#include "settings.hpp"
#include "signal_watcher.hpp"
#include "stop_signals.hpp"

#include <pinshard/reactor/detail/descriptor.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <span>

namespace pinshard {
namespace {

using detail::complain;
using detail::exit_failure;
using detail::exit_usage;

/// Otherwise a socket could take the number of standard error, and its peer would get the log.
void occupy_closed_standard_streams() noexcept {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

void make_room_for_descriptors() noexcept {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  // Once there are threads, each doubling of the descriptor table stalls an accept for an RCU grace
  // period. Using a high number for a moment grows it now.
  const auto high = static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 65'536) - 1);
  const detail::descriptor probe(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, high));
}

result<> load_certificate(detail::app_settings& settings) {
  if (settings.tls_identity.certificate_file.empty()) return {};
  settings.tls.identities = {settings.tls_identity};
  auto loaded = tls::server_context::load(settings.tls);
  if (loaded) settings.servers.tls = *loaded;
  return loaded.error();
}

result<runtime> start(const detail::app_settings& settings) {
  auto shards = runtime::start(settings.runtime);
  if (!shards || !settings.dpdk) return shards;
  const result<> started = shards->run([options = *settings.dpdk] { return start_dpdk(options); });
  if (!started) return started.error();
  return shards;
}

/// No tool of the kernel's sees these packets.
void log_packet_counts(const runtime& stopped) {
  std::string counts;
  for (auto number = std::to_underlying(detail::first_native_counter);
       number != detail::counter_count; ++number) {
    const auto which = static_cast<shard_counter>(number);
    std::uint64_t sum = 0;
    for (unsigned shard = 0; shard != stopped.shard_count(); ++shard) {
      sum += stopped.counters_of(shard)[which];
    }
    if (sum != 0) counts += fmt::format(" {}={}", name_of(which), sum);
  }
  log_info("the native stack has stopped:{}", counts);
}

std::string reason_not_to_restart(const detail::app_settings& settings) {
  if (settings.dpdk) {
    return "two processes cannot share a DPDK port: stop this one, and start another";
  }
  if (getpid() == 1) return "a container ends with its first process: roll out a new one instead";
  return {};
}

int live(const detail::program_description& about, const app_options& options,
         detail::app_settings settings, const app_task& main, std::span<const char* const> words) {
  const std::string& program = about.name;
  occupy_closed_standard_streams();
  make_room_for_descriptors();
  set_log_level(settings.least_logged);
  result<detail::descriptor> predecessor = detail::inherit_sockets();
  if (!predecessor) return complain(program, predecessor.error(), exit_failure);
  auto& listeners = detail::kernel::listener_registry::of_process();
  if (!settings.listen_was_given && !settings.dpdk) {
    settings.listen = listeners.choose_default(settings.listen);
  }
  if (*predecessor) listeners.insist_on(settings.listen);

  const detail::stop_signals signals;
  std::optional<detail::certificate_reloader> reloads;
  if (options.server) reloads.emplace();
  if (const result<> loaded = load_certificate(settings); !loaded) {
    return complain(program, loaded.error(), exit_failure);
  }
  std::optional<detail::restarter> restarts;
  if (options.server) {
    detail::restarter::setup given{.run = detail::command::of_this_process(words),
                                   .drain_timeout = settings.servers.drain_timeout,
                                   .predecessor = *std::move(predecessor),
                                   .refusal = reason_not_to_restart(settings)};
    settings.servers.on_accepting = std::bind_front(&detail::restarter::on_accepting,
                                                    &restarts.emplace(std::move(given), signals));
  }

  auto shards = start(settings);
  if (!shards) {
    const bool misuse = shards.error() == errc::invalid_argument;
    return complain(program, shards.error(), misuse ? exit_usage : exit_failure);
  }
  for (const std::string& warning : settings.warnings) log_warning("{}", warning);
  for (const std::string& warning : shards->warnings()) log_warning("{}", warning);

  detail::app_life life(options, settings, main, signals.source());
  std::optional<detail::oversight> overseen;
  if (restarts) {
    const result<> opened =
        overseen.emplace(*shards, settings, signals).open_admin_port(about, *restarts, life);
    if (!opened) return complain(program, opened.error(), exit_failure);
  }

  const result<> outcome = shards->run([&] { return life.run(); }, signals.source().get_token());
  overseen.reset();
  shards->stop(settings.servers.drain_timeout);
  if (!outcome) return complain(program, outcome.error(), exit_failure);
  if (settings.dpdk) log_packet_counts(*shards);
  return 0;
}

}  // namespace

std::string_view version() noexcept {
  return PINSHARD_VERSION;
}

int run_app(int argc, const char* const* argv, const app_options& options, const app_task& main) {
  // Reading the flags can take a name lookup, and a restart that comes too early must not be fatal.
  std::optional<detail::signal_disposition> until_it_has_a_handler;
  if (options.server) until_it_has_a_handler.emplace(SIGUSR2, detail::ignore_signal);

  const auto program = detail::describe_program(options.name, options.description, options.version);

  detail::app_settings settings{.listen = address::loopback(options.port)};
  const std::span words(argv, static_cast<std::size_t>(argc));
  const auto reply = detail::configure(words.subspan(argc > 0 ? 1 : 0), options, program, settings);
  if (!reply) return complain(program.name, reply.error(), exit_usage);
  if (!reply->empty()) {
    for (const std::string& warning : settings.warnings) log_warning("{}", warning);
    flush_log();
    return detail::print_reply(program.name, *reply);
  }
  try {
    return live(program, options, settings, main, words);
  } catch (const std::exception& thrown) {
    return complain(program.name, error(errc::exception, thrown.what()).during("starting"),
                    exit_failure);
  }
}

int run_app(int argc, const char* const* argv, const app_task& main) {
  return run_app(argc, argv, {}, main);
}

}  // namespace pinshard
