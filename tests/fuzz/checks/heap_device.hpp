// A device whose every frame is an allocation of its own size, so that a sanitizer sees each edge.
#pragma once

#include "native/device.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <vector>

namespace pinshard::fuzz {

/// What the device and its test both see. It outlives the device.
struct cable {
  static constexpr std::size_t longest_frame = 1514;

  detail::native::frame make_frame(std::vector<std::byte> bytes) {
    const detail::native::frame made{.data = bytes.data(),
                                     .size = static_cast<std::uint32_t>(bytes.size())};
    frames_in_use.emplace(made.data, std::move(bytes));
    return made;
  }

  std::multimap<const std::byte*, std::vector<std::byte>> frames_in_use;
  std::size_t stray_releases = 0;
  /// For whichever queue asks next.
  std::deque<detail::native::frame> arriving;
  std::vector<std::vector<std::byte>> sent;
};

class heap_device final : public detail::native::device, private detail::native::device_queue {
 public:
  using frame = detail::native::frame;
  static constexpr detail::native::mac_address mac{2, 0, 0, 0, 0, 1};

  explicit heap_device(cable& link) : link_(&link) {}

  [[nodiscard]] const detail::native::device_traits& traits() const noexcept override {
    return traits_;
  }
  device_queue& attach(unsigned /*queue*/) override { return *this; }
  void detach(unsigned /*queue*/) noexcept override {}

 private:
  std::size_t receive(std::span<frame> into) noexcept override {
    if (link_->arriving.empty()) return 0;
    into.front() = link_->arriving.front();
    link_->arriving.pop_front();
    return 1;
  }

  std::size_t allocate(std::span<frame> into) noexcept override {
    into.front() = link_->make_frame(std::vector<std::byte>(cable::longest_frame));
    return 1;
  }

  std::size_t send(std::span<const frame> ready) noexcept override {
    for (const frame& each : ready) link_->sent.emplace_back(each.data, each.data + each.size);
    release(ready);
    return ready.size();
  }

  void release(std::span<const frame> spent) noexcept override {
    for (const frame& each : spent) {
      const auto found = link_->frames_in_use.find(each.data);
      if (found == link_->frames_in_use.end()) {
        ++link_->stray_releases;
      } else {
        link_->frames_in_use.erase(found);
      }
    }
  }

  buffer lend(const frame& /*received*/, std::span<const std::byte> /*payload*/) noexcept override {
    return {};
  }

  cable* link_;
  detail::native::device_traits traits_{.name = "the heap", .mac = mac, .packets_per_queue = 16};
};

}  // namespace pinshard::fuzz
