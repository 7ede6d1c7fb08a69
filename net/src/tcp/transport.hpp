// The seam between the public TCP types and whatever carries their bytes.
#pragma once

#include "stream.hpp"

#include <pinshard/net/tcp/connection.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>

#include <cstddef>
#include <memory>

namespace pinshard::detail {

/// A transport's listening socket. Shared, because a pending accept may outlast its listener.
class acceptor {
 public:
  acceptor(acceptor&&) = delete;
  acceptor& operator=(acceptor&&) = delete;
  virtual ~acceptor() = default;

  [[nodiscard]] const address& local_address() const noexcept { return local_; }
  [[nodiscard]] const tcp::options& settings() const noexcept { return settings_; }

  /// The next socket, which has no home yet: any shard's transport can adopt it. No more than
  /// `room` are accepted ahead.
  virtual task<descriptor> next(std::size_t room) = 0;
  virtual void close() noexcept = 0;

 protected:
  acceptor(const address& local, const tcp::options& settings) noexcept
      : local_(local), settings_(settings) {}

 private:
  address local_;
  tcp::options settings_;
};

/// One for each shard. Its callers have checked the options.
class transport : public shard_service {
 public:
  virtual result<std::shared_ptr<acceptor>> listen(const address& local,
                                                   const tcp::options& settings) = 0;
  virtual task<tcp::connection> connect(address peer, tcp::options settings) = 0;
  virtual tcp::connection adopt(descriptor socket, const tcp::options& settings) = 0;
};

/// The calling shard's.
transport& local_transport();

}  // namespace pinshard::detail
