// The transport that uses the native stack.
#pragma once

#include "../../tcp/transport.hpp"
#include "../ip/host.hpp"

#include <pinshard/net/native.hpp>
#include <pinshard/sched/detail/poller.hpp>

#include <optional>

namespace pinshard::detail::native {

/// What a runtime's shards share. The last of them to stop closes the device.
struct shared_stack {
  shared_stack(std::unique_ptr<device> port, unsigned shards, const native_network& given,
               const secrets& keys, const native_limits& limits);

  const native_network network;
  station machine;
  /// Any shard's queue may get another's packets, so none stops polling until all are done.
  std::atomic<unsigned> shards_at_work = 0;
};

/// Until start() it has no addresses, and may not be asked to listen or connect.
class native_transport final : public transport, private poller {
 public:
  explicit native_transport(shard& home) noexcept : transport(home) {}
  /// The calling shard's.
  static native_transport& local() { return shard::current().service<native_transport>(); }

  void start(std::shared_ptr<shared_stack> shared);
  [[nodiscard]] bool running() const noexcept { return host_ != nullptr; }
  [[nodiscard]] shared_stack& shared() const noexcept { return *shared_; }
  [[nodiscard]] host& stack() const noexcept { return *host_; }

  [[nodiscard]] bool has_address(const address& local) const noexcept;
  [[nodiscard]] bool can_listen_on(const address& local) const noexcept;
  [[nodiscard]] bool is_neighbour(const address& peer) const noexcept;

  result<std::shared_ptr<acceptor>> listen(const address& local,
                                           const tcp::options& settings) override;
  task<tcp::connection> connect(address peer, tcp::options settings) override;
  tcp::connection adopt(control_block& socket, const tcp::options& settings);

  void wind_down(time_point deadline) noexcept override;
  [[nodiscard]] bool wound_down() const noexcept override {
    return !running() || shared_->shards_at_work == 0;
  }

 private:
  void poll() noexcept override;
  void flush() noexcept override;
  [[nodiscard]] bool has_work() noexcept override { return host_->has_input(); }
  [[nodiscard]] time_point last_busy() const noexcept override { return last_busy_; }
  void on_deadline() noexcept override;

  std::shared_ptr<shared_stack> shared_;
  std::unique_ptr<host> host_;
  time_point last_busy_;
  bool at_work_ = false;
};

socket_settings socket_settings_of(const tcp::options& settings) noexcept;

/// As start_dpdk(), on a device that has a queue for each shard.
task<> start_on(std::unique_ptr<device> port, native_network network, secrets keys,
                native_limits limits = {});

}  // namespace pinshard::detail::native
