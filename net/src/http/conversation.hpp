// The requests of one connection, one after another.
#pragma once

#include "exchange.hpp"

namespace pinshard::detail::http1 {

/// Ends when the connection should be closed.
task<> converse(tcp::connection& peer, site& host);

}  // namespace pinshard::detail::http1
