// Sets each client's idle timeout, before its request and after.
#include "visits.hpp"

#include "../http/conversation.hpp"

namespace pinshard::detail::admin {

task<> visits::serve(tcp::connection& peer) {
  std::optional<semaphore::permit> at_ease = unhurried_.try_acquire();
  bool hurried = !at_ease;
  if (hurried) peer.set_idle_timeout(short_patience);

  const auto answer = [&](http::request& asked) {
    at_ease.reset();
    hurried = false;
    peer.set_idle_timeout(usual_patience);
    return answers_.answer(asked);
  };
  http1::site host{.answer = answer, .limits = {}, .shed = false};
  const result<> outcome = co_await http1::converse(peer, host);
  // A close would linger, and keep the place for as long again.
  if (hurried && outcome.error() == errc::timed_out) {
    peer.abort();
    co_return;
  }
  co_await outcome.or_fail();
}

}  // namespace pinshard::detail::admin
