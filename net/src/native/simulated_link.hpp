// An Ethernet in memory, with faults that repeat from a seed.
#pragma once

#include "device.hpp"

#include <pinshard/reactor/clock.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace pinshard::detail::native {

/// The shares are from 0 to 1, and each frame draws its lot anew.
struct link_faults {
  double loss = 0;
  double duplication = 0;
  /// So many have a bit flipped, or are cut short.
  double corruption = 0;
  duration delay = 0ns;
  /// So many are held back for up to `lateness` more, and are overtaken meanwhile.
  double reordering = 0;
  duration lateness = 1ms;
};

struct simulated_device_options {
  unsigned queues = 1;
  std::uint16_t mtu = 1500;
  /// The size of each queue's pool. A frame that arrives while that is dry is lost.
  std::size_t packets_per_queue = 4096;
  /// Whether it puts each frame on the queue of its flow, or on any.
  bool has_rss = true;
  /// The end of its MAC address. By default devices are numbered as they are plugged in, from 1.
  std::optional<std::uint8_t> number{};
};

/// Any thread may use it, and it lasts as long as any of its devices.
class simulated_link : public std::enable_shared_from_this<simulated_link> {
 public:
  /// Sees each frame as it is sent, and drops it by returning false. It may not use the link.
  using filter = std::function<bool(std::span<const std::byte>)>;

  static std::shared_ptr<simulated_link> make(std::uint64_t seed,
                                              std::function<time_point()> clock);
  simulated_link(simulated_link&&) = delete;
  simulated_link& operator=(simulated_link&&) = delete;
  virtual ~simulated_link() = default;

  virtual std::unique_ptr<device> plug_in(const simulated_device_options& options) = 0;
  virtual void set_faults(const link_faults& faults) = 0;
  virtual void set_filter(filter passes) = 0;
  /// Carries a frame that no device has sent.
  virtual void inject(std::span<const std::byte> bytes) = 0;
  /// When the next frame arrives.
  [[nodiscard]] virtual time_point next_arrival() const = 0;

 protected:
  simulated_link() = default;
};

}  // namespace pinshard::detail::native
