// A listening socket, for programs that accept connections themselves or need to learn their port.
#pragma once

#include <pinshard/net/tcp/connection.hpp>

#include <memory>

namespace pinshard {
namespace detail {
class acceptor;
}

namespace tcp {

/// Belongs to the shard that made it, and must be destroyed there. That frees the port at once.
class listener : detail::shard_local {
 public:
  /// For the library.
  explicit listener(std::shared_ptr<detail::acceptor> owned) noexcept;
  listener(listener&& other) noexcept;
  listener& operator=(listener&& other) noexcept;
  ~listener();

  /// With the port that was really chosen.
  [[nodiscard]] address local_address() const noexcept;

  /// The next connection, at home on this shard. While the process is out of descriptors it waits.
  /// Cancellation loses no connection: one that races it is returned or stays for the next call.
  task<connection> accept();

  /// Stops listening. A pending accept() fails with errc::closed, unless a connection races this.
  void close() noexcept;

 private:
  friend const std::shared_ptr<detail::acceptor>& acceptor_of(const listener& source) noexcept {
    return source.acceptor();
  }
  [[nodiscard]] const std::shared_ptr<detail::acceptor>& acceptor() const noexcept;

  std::shared_ptr<detail::acceptor> acceptor_;
};

/// The port is never shared: if any other socket listens on it, this fails and names the port.
result<listener> listen(const address& local, const options& settings = {});

}  // namespace tcp
}  // namespace pinshard
