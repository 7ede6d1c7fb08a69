// Load in which every exchange has a connection of its own.
#pragma once

#include "exchanges.hpp"

namespace burst {

/// The three entries that begin a connection are linked, so a turn's must fit in one submission.
constexpr unsigned max_churning = 256;

/// Keeps `at_once` connections on their way for `length`: each opens, has its exchange and resets.
void churn(exchanges& traffic, const sockaddr_in& server, unsigned at_once, nanoseconds length);

}  // namespace burst
