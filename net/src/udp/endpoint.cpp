// Serves a UDP socket's waiting tasks from its queues, and those from the kernel.
#include "endpoint.hpp"

#include "../server_defaults.hpp"
#include "batch.hpp"

#include <pinshard/net/log.hpp>

#include <cerrno>

namespace pinshard::detail {
namespace {

class udp_service final : public shard_service {
 public:
  explicit udp_service(shard& /*home*/) noexcept {}

  void wind_down(time_point /*deadline*/) noexcept override {
    open.for_each([](const udp_endpoint& each) {
      require(each.closing(), "a UDP socket outlived its runtime: destroy it in a task");
    });
  }
  [[nodiscard]] bool wound_down() const noexcept override { return open.empty(); }

  datagram_batch batch;
  intrusive_list<udp_endpoint> open;
};

/// With its bookkeeping, so that empty datagrams fill a queue too.
std::size_t cost_of(const udp::datagram& queued) noexcept {
  return queued.data.size() + sizeof queued;
}

}  // namespace

receive_wait::progress receive_wait::start() {
  return endpoint_->begin(*this) ? progress::done : progress::pending;
}

send_wait::progress send_wait::start() {
  return endpoint_->begin(*this) ? progress::done : progress::pending;
}

udp_endpoint::udp_endpoint(descriptor socket, address local, std::optional<address> peer,
                           const udp::options& settings)
    : home_(&shard::current()),
      socket_(std::move(socket)),
      local_(std::move(local)),
      peer_(std::move(peer)),
      settings_(settings),
      output_limit_(settings.output_limit.value_or(local_server_defaults().output_limit)) {
  home_->service<udp_service>().open.push_back(*this);
}

void udp_endpoint::require_home() const noexcept {
  home_->require_current("a UDP socket was used off its shard");
}

bool udp_endpoint::begin(receive_wait& receiver) {
  require_home();
  if (try_to_serve(receiver)) return true;
  receivers_.push_back(receiver);
  if (!reading_.busy()) home_->io().poll(reading_, socket_.number(), readiness::readable);
  return false;
}

bool udp_endpoint::try_to_serve(receive_wait& receiver) {
  if (closing_) {
    receiver.set_failure(error_while(errc::closed, "receiving a datagram"));
  } else if (!input_.empty()) {
    receiver.slot().put(std::move(input_.front()));
    input_.pop_front();
  } else if (input_failure_) {
    receiver.set_failure(std::exchange(input_failure_, {}));
  } else {
    return false;
  }
  return true;
}

void udp_endpoint::serve_receivers() {
  while (!receivers_.empty() && try_to_serve(receivers_.front())) receivers_.front().complete();
}

void udp_endpoint::on_readable() noexcept {
  if (closing_) {
    finish_close();
    return;
  }
  if (receivers_.empty()) return;
  fetch();
  serve_receivers();
  if (!receivers_.empty()) home_->io().poll(reading_, socket_.number(), readiness::readable);
}

void udp_endpoint::fetch() {
  const int count = home_->service<udp_service>().batch.receive(socket_.number(), local_, input_);
  if (count >= 0) {
    home_->tally().add(shard_counter::datagrams_received, input_.size());
    home_->tally().add(shard_counter::datagram_drops,
                       static_cast<std::size_t>(count) - input_.size());
  } else if (count != -EAGAIN && count != -EINTR) {
    input_failure_ = error::from_errno(-count).during(peer_ ? "receiving from " + peer_->to_string()
                                                            : "receiving a datagram");
  }
}

bool udp_endpoint::begin(send_wait& sender) {
  require_home();
  if (error fault = fault_in(sender.outgoing())) {
    sender.set_failure(std::move(fault));
    return true;
  }
  if (output_bytes_ >= output_limit_) {
    senders_.push_back(sender);
    return false;
  }
  enqueue(sender.outgoing());
  if (!writing_.busy()) home_->at_end_of_turn(*this);
  return true;
}

error udp_endpoint::fault_in(const udp::datagram& outgoing) const {
  if (closing_) return error_while(errc::closed, "sending a datagram");
  if (outgoing.data.size() > udp::datagram::max_size) {
    return {errc::limit_exceeded, fmt::format("a datagram holds at most {} bytes, and not {}",
                                              udp::datagram::max_size, outgoing.data.size())};
  }
  const address& to = outgoing.peer;
  const auto refuse = [&](std::string_view why) {
    return error(errc::invalid_argument, fmt::format("sending to {}: {}", to, why));
  };
  if (peer_) {
    if (to == address() || to == *peer_) return {};
    return refuse("the socket is connected to " + peer_->to_string());
  }
  if (to.host_bytes().empty() || to.port() == 0) return refuse("it needs a host and a port");
  if (local_.family() == address_family::any || local_.family() == to.family()) return {};
  return refuse("the socket is bound to an address of the other IP version");
}

void udp_endpoint::enqueue(udp::datagram& outgoing) {
  output_bytes_ += cost_of(output_.emplace_back(std::move(outgoing)));
}

void udp_endpoint::dequeue() noexcept {
  output_bytes_ -= cost_of(output_.front());
  output_.pop_front();
  front_has_failed_ = false;
}

void udp_endpoint::send_queue() {
  while (!output_.empty()) {
    const int sent = home_->service<udp_service>().batch.send(socket_.number(), output_);
    home_->tally().add(shard_counter::sends);
    if (sent == -EAGAIN) {
      if (!closing_) home_->io().poll(writing_, socket_.number(), readiness::writable);
      return;
    }
    if (sent < 0) {
      on_send_failure(-sent);
    } else {
      home_->tally().add(shard_counter::datagrams_sent, static_cast<std::uint64_t>(sent));
      for (int i = 0; i != sent; ++i) dequeue();
    }
    while (!senders_.empty() && output_bytes_ < output_limit_) {
      enqueue(senders_.front().outgoing());
      senders_.front().complete();
    }
  }
  flushed_.set();
}

void udp_endpoint::on_send_failure(int number) {
  const address& to = peer_ ? *peer_ : output_.front().peer;
  error failure = error::from_errno(number).during("sending to " + to.to_string());
  if (peer_) {
    // The kernel may be passing on what the network said of an earlier datagram. Then a receive
    // will not hear of it any more, and this datagram has not been tried yet.
    input_failure_ = failure;
    serve_receivers();
    if (!std::exchange(front_has_failed_, true)) return;
  }
  log_debug("dropped a datagram: {}", failure);
  home_->tally().add(shard_counter::datagram_drops);
  if (!first_drop_) first_drop_ = std::move(failure);
  dequeue();
}

void udp_endpoint::on_writable() noexcept {
  if (closing_) {
    finish_close();
  } else {
    home_->at_end_of_turn(*this);
  }
}

task<> udp_endpoint::flush() {
  require_home();
  if (!output_.empty()) {
    flushed_.reset();
    co_await flushed_.wait().or_fail();
  }
  if (first_drop_) co_await fail(std::exchange(first_drop_, {}));
}

void udp_endpoint::begin_close() noexcept {
  require_home();
  if (std::exchange(closing_, true)) return;
  until_settled_ = shared_from_this();
  const error closed = error_while(errc::closed, "sending a datagram");
  while (!senders_.empty()) senders_.front().complete(closed);
  serve_receivers();
  continuation::unlink();
  send_queue();
  if (!output_.empty() && !first_drop_) first_drop_ = closed;
  home_->tally().add(shard_counter::datagram_drops, input_.size() + output_.size());
  input_.clear();
  output_.clear();
  flushed_.set();
  if (reading_.busy()) home_->io().cancel(reading_);
  if (writing_.busy()) home_->io().cancel(writing_);
  finish_close();
}

void udp_endpoint::finish_close() noexcept {
  if (reading_.busy() || writing_.busy()) return;
  socket_.close();
  closed_.set();
  list_node<udp_endpoint>::unlink();
  const auto last = std::move(until_settled_);
}

task<> udp_endpoint::until_closed() {
  co_await closed_.wait().or_fail();
}

}  // namespace pinshard::detail
