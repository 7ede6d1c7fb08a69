// The process's listening sockets, which it may inherit and may pass on to its successor.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

namespace pinshard::detail::kernel {

/// A listening socket on its way from one process to the next.
struct heirloom {
  descriptor socket{};
  /// What its last listener asked for, which is all that tells one on port 0 from the others.
  std::optional<address> asked{};
  /// Clients count on it, so the next process is not ready without it.
  bool expected = false;
  /// It came from the service manager, which keeps it open too.
  bool activated = false;
};

/// For any thread. Sockets keep their order from one process to the next.
class listener_registry {
 public:
  enum class coverage : std::uint8_t {
    /// An expected socket's listener does not accept yet, one that is insisted on has none, or all
    /// that accepted have closed.
    lacking,
    /// An expected socket has no listener, or some other listener does not accept yet.
    partial,
    full,
  };

  static listener_registry& of_process();

  /// Keeps it for the listener that asks for it. It must be a listening TCP or Unix socket.
  result<> inherit(heirloom given);
  /// `usual` if the service manager passed that or nothing. Otherwise the address of the first
  /// socket that it passed, which a listener on port 0 then cannot take.
  address choose_default(const address& usual);
  /// The program is known to want the expected socket that was asked for so, however late it asks.
  void insist_on(const address& asked);
  /// An empty one if none suits.
  descriptor claim(const address& asked);
  [[nodiscard]] bool has_unclaimed() const;
  /// The address of an unclaimed socket that holds `port`.
  [[nodiscard]] std::optional<address> unclaimed_on(std::uint16_t port) const;
  /// Says which sockets nobody has claimed, and closes them so that their clients are refused.
  /// That would not work for the service manager's, which stay for a later listener or version.
  std::vector<address> give_up_unclaimed();

  /// For as long as a listener uses it.
  void add(const descriptor& socket, const address& asked, const address& bound);
  /// The admin port's is handed on like any other, but says nothing of whether the program serves.
  void set_aside(const address& bound) noexcept;
  void note_accepting(const descriptor& socket) noexcept;
  void remove(const descriptor& socket) noexcept;

  [[nodiscard]] coverage covered() const;
  /// Whether some have accepted, and none does now.
  [[nodiscard]] bool all_have_closed() const;
  /// `changed`, unless it is empty, is called under the lock whenever covered() may have changed.
  void observe(std::function<void()> changed);

  /// Copies of all, whether in use or unclaimed.
  result<std::vector<heirloom>> share();
  /// Whether another process may have any of them, and go on accepting when this one has stopped.
  [[nodiscard]] bool shared() const noexcept;

 private:
  /// One that is expected stays when its socket has gone, to show that it is missing.
  struct entry : heirloom {
    [[nodiscard]] bool unclaimed() const noexcept { return static_cast<bool>(socket); }
    [[nodiscard]] bool in_use() const noexcept { return number_in_use >= 0; }

    address bound{};
    int number_in_use = -1;
    bool accepting = false;
    bool insisted_on = false;
    bool aside = false;
  };

  [[nodiscard]] bool none_is_left() const noexcept;
  void tell_observer() const noexcept;

  mutable std::mutex lock_;
  std::vector<entry> entries_;
  std::function<void()> changed_;
  bool has_accepted_ = false;
  bool shared_ = false;
};

}  // namespace pinshard::detail::kernel
