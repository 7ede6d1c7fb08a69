// Chooses what carries a socket's bytes.
#pragma once

#include "transport.hpp"

namespace pinshard::detail {

/// The calling shard's, of the kind that the options name or else the address implies.
result<transport*> transport_to_listen_on(const address& local, const tcp::options& settings);
result<transport*> transport_to_reach(const address& peer, const tcp::options& settings);

/// Empties what a stream has packed on any shard. Only the kernel's streams can move.
tcp::connection adopt_moved(stream_contents& moved);

}  // namespace pinshard::detail
