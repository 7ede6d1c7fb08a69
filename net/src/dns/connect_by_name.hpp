// Happy Eyeballs (RFC 8305), apart from where its addresses come from.
#pragma once

#include "name_lookup.hpp"

#include <pinshard/net/tcp/connection.hpp>

namespace pinshard::detail {

/// Tries the addresses of `lookup` as they come in, and begins with the family `first` if there is
/// a choice. `target` is for messages. Cancellation closes every attempt.
task<tcp::connection> connect_to_any(name_lookup& lookup, std::uint16_t port, tcp::options settings,
                                     address_family first, std::string target);

}  // namespace pinshard::detail
