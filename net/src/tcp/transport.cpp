// Keeps a transport's streams, to squeeze them and to wind them down.
#include "transport.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/units.hpp>

namespace pinshard::detail {

tcp::connection transport::own(stream& made, shard_counter counted_as) noexcept {
  home_->tally().add(counted_as);
  streams_.push_back(made);
  return tcp::connection(made);
}

void transport::wind_down(time_point deadline) noexcept {
  streams_.for_each([](stream& each) {
    require(!each.owned(), "a connection outlived its runtime: destroy it in a task");
    each.drain();
  });
  home_->timers().arm(*this, deadline);
}

void transport::on_memory_tight() noexcept {
  streams_.for_each([](stream& each) { each.squeeze(); });
  if (streams_.empty() || !warnings_.allows(home_->turn_time())) return;
  log_warning(
      "the connections' queues hold over {}, so each now gets only a little: look for peers that "
      "do not read, or raise --queue-memory",
      format_size(home_->limits().queue_memory));
}

void transport::on_deadline() noexcept {
  streams_.for_each([](stream& each) { each.abort(); });
}

}  // namespace pinshard::detail
