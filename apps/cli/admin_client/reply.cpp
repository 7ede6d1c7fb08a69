// Checks a reply's status, and finds the end of its body.
#include "reply.hpp"

#include <pinshard/net/units.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <utility>

namespace admin_client {
namespace {

using namespace pinshard;

constexpr std::size_t largest_head = std::size_t{16} << 10U;
constexpr std::size_t largest_body = std::size_t{16} << 20U;

/// The peer is there, and is something else.
error stranger(const std::string& sign) {
  return {errc::failed, sign};
}

/// `head` ends with the line break of its last header.
result<std::size_t> body_length(std::string head) {
  const auto status = parse_integer(head.substr(std::min(head.size(), 9UZ), 3), 100, 999);
  if (!status) return stranger("its reply is not HTTP");
  if (*status != 200) return stranger(fmt::format("it answers /stats with status {}", *status));

  for (char& letter : head) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  constexpr std::string_view name = "\r\ncontent-length:";
  const std::size_t found = head.find(name);
  if (found == std::string::npos) return stranger("its reply has no Content-Length");
  const std::size_t start = head.find_first_not_of(" \t", found + name.size());
  const auto length = parse_integer(head.substr(start, head.find_first_of(" \t\r", start) - start),
                                    0, std::numeric_limits<std::int64_t>::max());
  if (!length) return stranger("its Content-Length is not a number");
  if (std::cmp_greater(*length, largest_body)) {
    return stranger(fmt::format("its reply is larger than {}", format_size(largest_body)));
  }
  return static_cast<std::size_t>(*length);
}

}  // namespace

result<std::string> receive_body(const receiver& receive) {
  constexpr std::string_view protocol = "HTTP/1.";
  constexpr std::string_view blank_line = "\r\n\r\n";
  std::string reply;
  while (!reply.contains(blank_line)) {
    if (reply.size() > largest_head) return stranger("its reply's headers do not end");
    if (result<> got = receive(reply); !got) return got.error();
    if (!protocol.starts_with(reply.substr(0, protocol.size()))) {
      return stranger("its reply is not HTTP");
    }
  }
  const std::size_t head_end = reply.find(blank_line);
  const auto length = body_length(reply.substr(0, head_end + 2));
  if (!length) return length.error();
  reply.erase(0, head_end + blank_line.size());
  while (reply.size() < *length) {
    if (result<> got = receive(reply); !got) return got.error();
  }
  reply.resize(*length);
  return reply;
}

}  // namespace admin_client
