// The protocol of every target but HTTP: every byte must come back.
#pragma once

#include "protocol.hpp"

namespace load {

[[nodiscard]] protocol_maker speak_echo(std::size_t request_size);

}  // namespace load
