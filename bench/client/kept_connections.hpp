// Load on connections that stay open from burst to burst.
#pragma once

#include "exchanges.hpp"

namespace burst {

class kept_connections {
 public:
  kept_connections(exchanges& traffic, const sockaddr_in& server, unsigned count, bool tls);

  /// Keeps an exchange in flight on each connection for `length`, and waits for the last replies.
  void closed_loop(nanoseconds length);

  /// Begins `rate` exchanges a second, evenly, each on the connection that has been free longest.
  /// One that finds none free waits, and that counts in its latency.
  void open_loop(nanoseconds length, unsigned rate, bool may_spin);

 private:
  void begin(unsigned slot, steady_clock::time_point due);

  template <typename Handler>
  void for_each_finished(Handler handle);

  exchanges* traffic_;
  unsigned count_;
};

}  // namespace burst
