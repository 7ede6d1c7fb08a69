// The system calls on a TCP or Unix socket that never wait, and so need no driver.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/net/tcp/options.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>

#include <cstdint>

namespace pinshard::detail::kernel {

/// Sockets accepted from it inherit the options.
result<descriptor> open_listening_socket(const address& local, const tcp::options& settings);
/// The same, for one that another process has opened.
result<descriptor> adopt_listening_socket(descriptor socket, const tcp::options& settings);
[[nodiscard]] bool is_stream_listener(const descriptor& socket) noexcept;
/// An empty one if there is none, or on any failure. It leaves the listener non-blocking, for every
/// process that has it, which suits both drivers.
[[nodiscard]] descriptor accept_if_waiting(const descriptor& listener) noexcept;
result<descriptor> open_socket_to(const address& peer, const tcp::options& settings);

result<address> local_address_of(const descriptor& socket);
result<address> peer_address_of(const descriptor& socket);
result<> set_no_delay(const descriptor& socket, bool on);
[[nodiscard]] std::uint32_t unacknowledged_bytes(const descriptor& socket) noexcept;
[[nodiscard]] std::uint32_t unread_bytes(const descriptor& socket) noexcept;
/// The errno that the next call would fail with, or 0. That call then no longer does.
[[nodiscard]] int take_error(const descriptor& socket) noexcept;

/// Sends the end of the stream. Gives 0 or an errno.
[[nodiscard]] int end_output(const descriptor& socket) noexcept;
/// Makes closing send a reset. A Unix socket has none.
void reset_on_close(const descriptor& socket) noexcept;
/// Frees the port now, though the descriptor must stay open until its accept has settled. That
/// goes for every process that has the socket.
void stop_listening(const descriptor& socket) noexcept;

}  // namespace pinshard::detail::kernel
