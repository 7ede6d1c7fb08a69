// Opens the burst client's sockets.
#pragma once

#include <netinet/in.h>

#include <chrono>
#include <string>

namespace burst {

/// A server that makes no progress for this long has failed.
constexpr std::chrono::seconds stall_limit{10};

/// Closing it sends a reset, which leaves no TIME_WAIT entry to use up the next run's ports.
int open_socket();

int connect_to(const sockaddr_in& server);

/// Asks once, on a connection of its own, to learn how this server words its reply.
std::string sample_plaintext_reply(const sockaddr_in& server, bool tls);

}  // namespace burst
