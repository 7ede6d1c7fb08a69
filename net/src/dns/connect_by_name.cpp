// Connects to a host that is given as text.
#include <pinshard/net/tcp/connection.hpp>

namespace pinshard::tcp {

task<connection> connect(std::string host_and_port, options settings) {
  const address peer = co_await address::parse(host_and_port).or_fail();
  co_return co_await connect(peer, std::move(settings));
}

}  // namespace pinshard::tcp
