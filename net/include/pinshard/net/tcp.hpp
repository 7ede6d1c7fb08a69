// All of TCP: connections, listeners, servers and the buffered reader.
#pragma once

#include <pinshard/net/tcp/connection.hpp>
#include <pinshard/net/tcp/listener.hpp>
#include <pinshard/net/tcp/options.hpp>
#include <pinshard/net/tcp/reader.hpp>
#include <pinshard/net/tcp/server.hpp>
