// The protocol of http:// targets.
#pragma once

#include "../protocol.hpp"
#include "request_mix.hpp"

namespace load {

[[nodiscard]] protocol_maker speak_http(request_mix requests);

}  // namespace load
