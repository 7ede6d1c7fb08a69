// Starts DPDK, and opens the one port that its arguments give.
#include "open.hpp"

#include "eal.hpp"
#include "port.hpp"

#include <fmt/core.h>

#include <atomic>
#include <csignal>

namespace pinshard::detail::native::dpdk {
namespace {

/// Given a free real-time signal, net_tap has the kernel raise it for every packet, and reads only
/// after it has been handled. That wakes a thread each time, and needs one that does not block it.
/// If it finds none while it makes its queues, it simply polls.
class realtime_signals_occupied {
 public:
  realtime_signals_occupied() {
    for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
      struct sigaction action{};
      if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
      if (std::signal(number, [](int) {}) != SIG_ERR) taken_.push_back(number);
    }
  }
  realtime_signals_occupied(realtime_signals_occupied&&) = delete;
  realtime_signals_occupied& operator=(realtime_signals_occupied&&) = delete;
  ~realtime_signals_occupied() {
    for (const int number : taken_) std::signal(number, SIG_DFL);
  }

 private:
  std::vector<int> taken_;
};

result<std::uint16_t> the_only_port() {
  const std::uint16_t count = rte_eth_dev_count_avail();
  if (count == 0) {
    return error(errc::failed,
                 "DPDK finds no port: bind a NIC to vfio-pci and name it with -a, or add a "
                 "virtual one, such as '--vdev net_tap0'");
  }
  if (count > 1) {
    return error(errc::invalid_argument,
                 fmt::format("DPDK finds {} ports, and pinshard uses one: name a single NIC with "
                             "-a, or give --no-pci and a single --vdev",
                             count));
  }
  return static_cast<std::uint16_t>(rte_eth_find_next_owned_by(0, RTE_ETH_DEV_NO_OWNER));
}

}  // namespace

result<std::unique_ptr<device>> open(std::string_view arguments, const port_settings& settings) {
  result<word_list> words = read_arguments(arguments);
  if (!words) return words.error();
  result<std::unique_ptr<memif::sockets>> memif_ends = memif::sockets::divert(*words);
  if (!memif_ends) return memif_ends.error();
  // The EAL cannot start twice, even if it has failed, and a port that was closed is gone.
  if (static std::atomic<bool> tried = false; tried.exchange(true)) {
    return error(errc::unsupported, "DPDK can start only once in a process: start a new process");
  }

  const realtime_signals_occupied for_tap;
  if (result<> started = start_eal(*words, megabytes_for(settings)); !started) {
    return started.error();
  }
  const result<std::uint16_t> id = the_only_port();
  if (!id) return id.error();
  std::unique_ptr<memif::relay> relay;
  if (*memif_ends) {
    relay = std::make_unique<memif::relay>(std::move(*memif_ends), *id, settings.queues);
  }
  auto opened = std::make_unique<port>(*id, std::move(relay));
  if (result<> started = opened->start(settings); !started) return started.error();
  return opened;
}

}  // namespace pinshard::detail::native::dpdk
