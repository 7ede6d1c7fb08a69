// Just enough HTTP to read an admin port's reply.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <functional>
#include <string>

namespace admin_client {

/// Appends what has come. More was expected, so the end of the stream is an error.
using receiver = std::function<pinshard::result<>(std::string& so_far)>;

/// Fails with errc::failed if the peer is something else than an admin port.
pinshard::result<std::string> receive_body(const receiver& receive);

}  // namespace admin_client
