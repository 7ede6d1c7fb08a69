// Cuts a connection's bytes into messages.
#pragma once

#include <pinshard/net/tcp/connection.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace pinshard::tcp {

/// For one task at a time, on the connection's shard. It reads ahead, so once it is in use all
/// reading should go through it. It holds no memory while it has no bytes.
///
/// Each call gives an empty buffer if the stream ends before the message begins, and fails with
/// errc::unexpected_end if it ends within it. A call that fails or is cancelled takes nothing.
class reader : detail::shard_local {
 public:
  static constexpr std::size_t default_limit = std::size_t{16} << 20U;

  /// A message longer than `limit`, which is at most 512 MiB, fails with errc::limit_exceeded.
  explicit reader(connection& source, std::size_t limit = default_limit) noexcept;

  /// To the reader each call is a message, so after a length, check that its payload came.
  task<buffer> read_exactly(std::size_t size);
  /// The message includes its delimiter, which must not be empty. `limit` can lower the reader's
  /// own, as for a short line before a long payload.
  task<buffer> read_until(std::string delimiter, std::size_t limit = SIZE_MAX);
  /// Whatever was read ahead, or else the connection's next bytes.
  task<buffer> read();

  /// As connection::offer_move(), and what was read ahead moves too. The connection's own never
  /// moves it while a reader holds some of its bytes.
  result<> offer_move();

  /// How many bytes were read ahead.
  [[nodiscard]] std::size_t buffered() const noexcept { return ahead_.size(); }

 private:
  task<bool> read_ahead();
  buffer take(std::size_t size);

  connection* source_;
  std::size_t limit_;
  buffer ahead_;
};

}  // namespace pinshard::tcp
