// Accepts from a port of the native stack.
#pragma once

#include "native_transport.hpp"

#include <pinshard/sched/event.hpp>

namespace pinshard::detail::native {

/// All of the port's connections come to the listener's shard until it feeds a server. Then every
/// shard listens, and each connection stays where its flow's hash has put it.
class native_acceptor final : public acceptor {
 public:
  /// The port has been claimed for the calling shard.
  native_acceptor(const address& local, const tcp::options& settings);
  native_acceptor(native_acceptor&&) = delete;
  native_acceptor& operator=(native_acceptor&&) = delete;
  ~native_acceptor() override = default;

  [[nodiscard]] std::string carried_by() const override;
  result<std::size_t> connection_limit() const override;
  task<tcp::connection> accept() override;
  task<> feed(reception& server) override;
  void close() noexcept override;

 private:
  /// The port on one shard.
  struct door {
    explicit door(const native_acceptor& owner);
    /// After this a connection is ready.
    task<> wait();
    tcp::connection accept(const tcp::options& settings);

    native_transport* transport = &native_transport::local();
    event changed;
    std::unique_ptr<listening_port> port;  // null once it is closed
  };

  task<> feed_this_shard(reception& server, std::atomic<unsigned>& open_doors);

  shard* home_ = &shard::current();
  const std::shared_ptr<cookie_watch> cookies_ = std::make_shared<cookie_watch>();
  door door_;
};

}  // namespace pinshard::detail::native
