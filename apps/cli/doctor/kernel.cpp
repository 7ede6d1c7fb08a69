// Judges the trial servers, the kernel, and what stands between a server and io_uring.
#include "checks.hpp"
#include "fixes.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>

namespace doctor {
namespace {

constexpr std::pair<std::uint64_t, std::uint64_t> oldest_kernel{6, 1};

fix newer_kernel() {
  return {
      "sudo apt-get install -t \"$(lsb_release -cs)-backports\" "
      "\"linux-image-$(dpkg --print-architecture)\"",
      "on Debian, with backports among its sources; then reboot"};
}

fix choose_epoll() {
  return {"export PINSHARD_BACKEND=epoll", "to use epoll without asking for a ring"};
}

fix allow_in_docker() {
  return {R"(jq '.syscalls += [{names: ["io_uring_setup", "io_uring_enter", "io_uring_register"], )"
          R"(action: "SCMP_ACT_ALLOW"}]' default.json > io-uring.json)",
          "for Docker, from a copy of its default profile; then run the container with "
          "--security-opt seccomp=io-uring.json"};
}

std::vector<fix> fixes_for_a_start(const trial& failed) {
  switch (failed.error_number) {
    case EMFILE:
      return {raise_limit("nofile", 1'048'576)};
    case ENFILE:
      return {set_sysctl("fs.file-max", "10000000")};
    case EAGAIN:
      return {raise_limit("nproc", 65'536)};
    default:
      return {{"strace --follow-forks --failed-only pinshard doctor",
               "to see which system call fails"}};
  }
}

bool was_refused(const trial& on_uring) {
  const int number = on_uring.error_number;
  return !on_uring.started() && (number == EPERM || number == EACCES || number == ENOSYS);
}

/// 1 keeps io_uring for privileged processes and one group, and 2 for nobody. Before Linux 6.6
/// there is no such setting.
std::uint64_t io_uring_disabled(const machine& host) {
  return host.number("/proc/sys/kernel/io_uring_disabled").value_or(0);
}

}  // namespace

finding check_server(const trials& tried) {
  constexpr std::string_view check = "server";
  const trial& best = tried.best;
  const std::string running = fmt::format("a server starts {} on {}", counted(best.shards, "shard"),
                                          tried.on_uring.started() ? "io_uring" : "epoll");
  if (best.started() && best.served) {
    return {check, severity::ok, running + ", and answers over loopback"};
  }
  // Another interface may still do.
  const int number = best.error_number;
  if (best.started() && (number == EADDRNOTAVAIL || number == ENETUNREACH || number == ETIMEDOUT)) {
    return {check,
            severity::warning,
            fmt::format("{}, but cannot be reached over loopback: {}", running, best.cause.data()),
            {{"sudo ip link set lo up"},
             {"sudo nft list ruleset", "if it is up, to find the rule that drops its packets"}}};
  }
  return {check, severity::failure, fmt::format("a server cannot run here: {}", best.cause.data()),
          fixes_for_a_start(best)};
}

finding check_kernel(const machine& host) {
  constexpr std::string_view check = "kernel";
  const std::string path = "/proc/sys/kernel/osrelease";
  const std::string release = host.text(path).value_or("");
  const auto parts = split(release, ".");
  const auto major = parts.size() >= 2 ? leading_number(parts[0]) : std::nullopt;
  const auto minor = parts.size() >= 2 ? leading_number(parts[1]) : std::nullopt;
  if (!major || !minor) return unreadable(check, path);
  if (std::pair(*major, *minor) >= oldest_kernel) return {check, severity::ok, "Linux " + release};
  return {check,
          severity::warning,
          fmt::format("Linux {} is older than 6.1, the oldest that pinshard is made for", release),
          {newer_kernel()}};
}

finding check_io_uring(const machine& host, const trials& tried) {
  constexpr std::string_view check = "io_uring";
  const trial& ring = tried.on_uring;
  const auto warning = [&](const std::string& cause, std::vector<fix> fixes) {
    return finding{check, severity::warning, "servers fall back to epoll, because " + cause,
                   std::move(fixes)};
  };
  if (ring.started()) return {check, severity::ok, "every shard gets a ring"};
  if (ring.signal == SIGSYS) {
    return {check,
            severity::warning,
            "a server that asks for a ring is killed before it can fall back to epoll",
            {choose_epoll()}};
  }
  if (!tried.best.started()) return {check, severity::unknown, "no server starts, even on epoll"};
  if (const auto setting = io_uring_disabled(host); setting != 0 && ring.error_number == EPERM) {
    return warning(fmt::format("kernel.io_uring_disabled is {}", setting),
                   {set_sysctl("kernel.io_uring_disabled", "0")});
  }
  if (was_refused(ring)) {
    return warning(
        fmt::format("io_uring is refused ({})", std::system_category().message(ring.error_number)),
        {choose_epoll()});
  }
  if (ring.error_number == EINVAL) return warning("this io_uring is too old", {newer_kernel()});
  if (ring.error_number == ENOMEM) {
    return warning("the rings get too little locked memory", {raise_locked_memory(tried)});
  }
  return {check,
          severity::warning,
          fmt::format("only epoll works: {}", ring.cause.data()),
          {choose_epoll()}};
}

finding check_ring_features(const trials& tried) {
  constexpr std::string_view check = "ring_features";
  const auto& has = tried.on_uring.features;
  if (!tried.on_uring.started() || !has) {
    return {check, severity::unknown, "there is no ring to ask"};
  }
  std::vector<std::string_view> missing;
  if (!has->direct_descriptors) missing.emplace_back("direct-descriptors (6.14)");
  if (!has->no_iowait) missing.emplace_back("no-iowait (6.15)");
  if (!has->receive_cap) missing.emplace_back("receive-cap (6.17)");
  if (missing.empty()) return {check, severity::ok, "direct-descriptors, no-iowait, receive-cap"};
  return {check,
          severity::note,
          fmt::format("servers do without {}", fmt::join(missing, ", ")),
          {newer_kernel()}};
}

finding check_seccomp(const machine& host, const trials& tried) {
  constexpr std::string_view check = "seccomp";
  const trial& ring = tried.on_uring;
  if (ring.signal == SIGSYS) {
    return {check, severity::warning, "a filter kills what calls io_uring", {allow_in_docker()}};
  }
  const auto mode = host.status("Seccomp");
  if (!mode) return unreadable(check, fmt::format("Seccomp in {}", machine::status_file));
  if (*mode == "0") return {check, severity::ok, "no filter"};
  if (ring.started()) return {check, severity::ok, "a filter is on, and allows io_uring"};
  // A filter cannot be read back, so it is blamed only when nothing else explains the refusal.
  if (!was_refused(ring) || (ring.error_number == EPERM && io_uring_disabled(host) != 0)) {
    return {check, severity::unknown, "a filter is on, and may or may not allow io_uring"};
  }
  return {check,
          severity::warning,
          "a filter is on, and is the likely reason that io_uring is refused",
          {allow_in_docker()}};
}

}  // namespace doctor
