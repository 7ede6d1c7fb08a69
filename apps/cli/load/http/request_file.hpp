// The file of requests that --requests names.
#pragma once

#include "request.hpp"

#include <string>
#include <vector>

namespace load {

/// Gives at least one request. An error names the file and the line.
///
///     # A comment.
///     9 GET /items/1
///     POST /items
///       header Content-Type: application/json
///       body {"name": "pin"}
pinshard::result<std::vector<http_request>> read_request_file(const std::string& path);

}  // namespace load
