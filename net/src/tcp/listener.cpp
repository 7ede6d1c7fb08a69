// Ties a listener to its transport's acceptor.
#include <pinshard/net/tcp/listener.hpp>

#include "../server_defaults.hpp"
#include "securing.hpp"
#include "settings.hpp"
#include "transport_choice.hpp"

#include <pinshard/net/log.hpp>

namespace pinshard::tcp {
namespace {

task<connection> accept_from(std::shared_ptr<detail::acceptor> source) {
  detail::local_server_defaults().on_accepting();
  connection peer = co_await source->accept().or_fail();
  detail::secure_as_wanted(peer, source->settings());
  co_return peer;
}

error explain(const error& failure, const address& local) {
  std::string why = failure.message();
  if (failure == std::errc::too_many_files_open) {
    why = "the limit on open files is too low: raise it with ulimit -n";
  } else if (local.family() == address_family::unix_socket) {
    if (failure == std::errc::address_in_use) {
      why = "a server listens there, or another kind of file has that name: choose another";
    } else if (failure == std::errc::no_such_file_or_directory) {
      why = "its folder does not exist";
    }
  } else if (failure == std::errc::address_in_use) {
    why = fmt::format("port {} is in use: stop whatever holds it, or choose another", local.port());
  } else if (failure == std::errc::permission_denied) {
    why = fmt::format(
        "port {} needs privileges: choose one from 1024 up, or grant "
        "CAP_NET_BIND_SERVICE",
        local.port());
  } else if (failure == std::errc::address_not_available) {
    why =
        fmt::format("this machine has no such address: use :{} for every interface", local.port());
  }
  return {failure.code(), fmt::format("cannot listen on {}: {}", local, why)};
}

}  // namespace

listener::listener(std::shared_ptr<detail::acceptor> owned) noexcept
    : acceptor_(std::move(owned)) {}

listener::listener(listener&& other) noexcept = default;

listener& listener::operator=(listener&& other) noexcept {
  listener taken(std::move(other));
  std::swap(acceptor_, taken.acceptor_);
  return *this;
}

listener::~listener() {
  close();
}

address listener::local_address() const noexcept {
  return acceptor()->local_address();
}

task<connection> listener::accept() {
  return accept_from(acceptor());
}

void listener::close() noexcept {
  if (acceptor_) acceptor_->close();
}

const std::shared_ptr<detail::acceptor>& listener::acceptor() const noexcept {
  detail::require(acceptor_ != nullptr, "a listener was used after it was moved from");
  return acceptor_;
}

result<listener> listen(const address& local, const options& settings) {
  if (result<> checked = detail::check(settings); !checked) return checked.error();
  const detail::server_defaults& defaults = detail::local_server_defaults();
  options filled = settings;
  if (!filled.idle_timeout) filled.idle_timeout = defaults.idle_timeout;
  if (!filled.drain_timeout) filled.drain_timeout = defaults.drain_timeout;
  if (!filled.max_connections) filled.max_connections = defaults.max_connections;
  if (!filled.rebalance) filled.rebalance = defaults.rebalance;
  if (!filled.backlog) filled.backlog = defaults.backlog;
  if (!filled.tls) filled.tls = defaults.tls;
  if (!filled.keepalive) filled.keepalive = defaults.keepalive;
  if (!filled.kernel_receive_buffer) filled.kernel_receive_buffer = defaults.kernel_receive_buffer;
  if (!filled.kernel_send_buffer) filled.kernel_send_buffer = defaults.kernel_send_buffer;
  detail::fill_in_queue_limits(filled);

  const auto carrier = detail::transport_to_listen_on(local, filled);
  if (!carrier) return explain(carrier.error(), local);
  auto made = (*carrier)->listen(local, filled);
  if (!made) return explain(made.error(), local);
  return listener(*std::move(made));
}

}  // namespace pinshard::tcp
