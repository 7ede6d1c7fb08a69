// The echo server's WebSocket mode.
#pragma once

#include "workload.hpp"

#include <pinshard/net/http.hpp>

namespace echo {

/// `cost` may be null, and otherwise must outlive the handler.
pinshard::http::handler over_websocket(const workload* cost);

}  // namespace echo
