// Everything that an HTTP server or client needs.
#pragma once

#include <pinshard/net/http/client.hpp>
#include <pinshard/net/http/encoding.hpp>
#include <pinshard/net/http/handler.hpp>
#include <pinshard/net/http/request.hpp>
#include <pinshard/net/http/response.hpp>
#include <pinshard/net/http/router.hpp>
#include <pinshard/net/http/server.hpp>
#include <pinshard/net/http/static_files.hpp>
