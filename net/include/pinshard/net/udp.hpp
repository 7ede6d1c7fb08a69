// Sends, receives and serves UDP datagrams, on the kernel's sockets.
#pragma once

#include <pinshard/net/udp/server.hpp>
#include <pinshard/net/udp/socket.hpp>
