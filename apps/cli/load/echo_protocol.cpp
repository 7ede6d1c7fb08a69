// Checks every byte of an echo.
#include "echo_protocol.hpp"

#include "payload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace load {
namespace {

using namespace pinshard;

class echo_protocol final : public protocol {
 public:
  echo_protocol(const payload& source, std::uint64_t connection) noexcept
      : source_(&source), connection_(connection) {}

  [[nodiscard]] bytes request(std::uint64_t number) const noexcept override {
    return source_->request(connection_, number);
  }

  [[nodiscard]] std::size_t largest_request() const noexcept override { return request(0).size(); }

  reading read(std::uint64_t number, bytes& received) override {
    const bytes missing = request(number).subspan(echoed_);
    const std::size_t size = std::min(missing.size(), received.size());
    if (std::memcmp(missing.data(), received.data(), size) != 0) {
      return wrong_byte(number, missing, received);
    }
    received = received.subspan(size);
    echoed_ += size;
    if (size < missing.size()) return std::nullopt;
    echoed_ = 0;
    return reply{};
  }

  reading read_end(std::uint64_t /*number*/, const error& failure) override {
    return failure ? failure : error(errc::unexpected_end, "the server closed the connection");
  }

  error surplus() const override {
    return {errc::failed, "the server sent more bytes than it was given"};
  }

 private:
  error wrong_byte(std::uint64_t number, bytes missing, bytes received) const {
    const auto [sent, got] = std::ranges::mismatch(missing, received);
    const auto offset = echoed_ + static_cast<std::size_t>(sent - missing.begin());
    return {errc::failed,
            fmt::format("wrong byte at offset {} of reply {}: sent {:#04x}, got {:#04x}", offset,
                        number + 1, std::to_integer<int>(*sent), std::to_integer<int>(*got))};
  }

  const payload* source_;
  std::uint64_t connection_;
  std::size_t echoed_ = 0;  // bytes of the reply that is being read
};

}  // namespace

protocol_maker speak_echo(std::size_t request_size) {
  return [source = payload(request_size)](std::uint64_t connection) {
    return std::make_unique<echo_protocol>(source, connection);
  };
}

}  // namespace load
