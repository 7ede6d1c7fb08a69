// Everything that an HTTP server needs.
#pragma once

#include <pinshard/net/http/handler.hpp>
#include <pinshard/net/http/request.hpp>
#include <pinshard/net/http/response.hpp>
#include <pinshard/net/http/router.hpp>
#include <pinshard/net/http/server.hpp>
