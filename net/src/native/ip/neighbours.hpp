// One shard's ARP cache (RFC 826, and RFC 1122, section 2.3.2).
#pragma once

#include "../wire/ethernet.hpp"

#include <pinshard/reactor/detail/timer_wheel.hpp>

#include <unordered_map>

namespace pinshard::detail::native {

/// An address that is in use is asked for again every minute, and serves on meanwhile. One that is
/// not is forgotten.
class neighbours {
 public:
  /// Beyond this many, each new one pushes out one that is known.
  static constexpr std::size_t max_entries = 65'536;

  class client {
   public:
    [[nodiscard]] virtual time_point now() const noexcept = 0;
    virtual void ask_for(ipv4 neighbour) noexcept = 0;
    virtual void on_search_ended(ipv4 neighbour, bool found) noexcept = 0;

   protected:
    ~client() = default;
  };

  neighbours(client& served, timer_wheel& timers) noexcept : client_(&served), timers_(&timers) {}

  /// Null until it is known, in which case a search is under way.
  const mac_address* find(ipv4 neighbour) {
    entry*& recent = recent_[neighbour % recent_.size()];
    if (recent == nullptr || recent->host != neighbour) [[unlikely]] {
      recent = &find_or_ask(neighbour);
    }
    recent->used = true;
    return recent->known ? &recent->mac : nullptr;
  }

  /// For any ARP message. Only one that was meant for us adds an entry.
  void learn(ipv4 neighbour, const mac_address& mac, bool meant_for_us);

 private:
  struct entry final : timer {
    entry(neighbours& cache, ipv4 neighbour) noexcept : owner(&cache), host(neighbour) {}
    void on_deadline() noexcept override { owner->review(*this); }

    neighbours* owner;
    ipv4 host;
    mac_address mac{};
    std::uint8_t unanswered = 0;
    bool known = false;
    bool used = false;
  };

  entry& find_or_ask(ipv4 neighbour);
  entry& add(ipv4 neighbour);
  void ask(entry& wanted) noexcept;
  void review(entry& due) noexcept;
  void forget(const entry& gone) noexcept;

  client* client_;
  timer_wheel* timers_;
  std::unordered_map<ipv4, entry> entries_;
  std::array<entry*, 256> recent_{};  // spares each packet the map's division
};

}  // namespace pinshard::detail::native
