// What can be told of a host from its spelling alone.
#pragma once

#include <pinshard/net/address.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace pinshard::detail {

/// False for what was meant as an IP address, even a mistyped one such as "127.1".
[[nodiscard]] bool is_meant_as_a_name(std::string_view host) noexcept;

/// In lower case. The error says which rule it breaks.
result<std::string> normal_host_name(std::string_view host);

/// For a normal name: whether it is localhost or ends in .localhost (RFC 6761, section 6.3).
[[nodiscard]] bool is_localhost(std::string_view name) noexcept;

/// "192.0.2.1", "::1" or "[::1]", with port 0.
result<address> parse_ip_address(std::string_view host);

/// IP addresses with or without a port, between commas.
result<std::vector<address>> parse_name_servers(std::string_view list);

}  // namespace pinshard::detail
