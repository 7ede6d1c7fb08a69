// WebSocket by RFC 6455: connections, and how a server and a client come by them.
#pragma once

#include <pinshard/net/websocket/client.hpp>
#include <pinshard/net/websocket/connection.hpp>
#include <pinshard/net/websocket/server.hpp>
