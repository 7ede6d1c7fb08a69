// Checks host names, and reads IP addresses that have no port.
#include "host_name.hpp"

#include "../text.hpp"

#include <algorithm>
#include <ranges>

namespace pinshard::detail {
namespace {

// RFC 1035, section 2.3.4.
constexpr std::size_t longest_name = 253;
constexpr std::size_t max_label_size = 63;

std::string_view without_root(std::string_view name) noexcept {
  return name.ends_with('.') ? name.substr(0, name.size() - 1) : name;
}

bool may_be_in_a_name(char each) noexcept {
  return (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9') || each == '-' ||
         each == '_' || each == '.';
}

}  // namespace

bool is_meant_as_a_name(std::string_view host) noexcept {
  return !host.starts_with('[') && !host.contains(':') &&
         host.find_first_not_of("0123456789.") != std::string_view::npos;
}

result<std::string> normal_host_name(std::string_view host) {
  const auto wrong = [host](const char* why) {
    return error(errc::invalid_argument, in_quotes(host) + " is not a host's name: " + why);
  };
  std::string name(host);
  for (char& each : name) {
    if (each >= 'A' && each <= 'Z') each = static_cast<char>(each - 'A' + 'a');
  }
  if (!std::ranges::all_of(name, may_be_in_a_name)) {
    return wrong("it may have only ASCII letters, digits, '-', '_' and '.'");
  }
  if (without_root(name).size() > longest_name) return wrong("it may have at most 253 characters");
  for (const auto label : std::views::split(without_root(name), '.')) {
    if (label.empty() || label.size() > max_label_size) {
      return wrong("each part between dots must have from 1 to 63 characters");
    }
  }
  return name;
}

bool is_localhost(std::string_view name) noexcept {
  return without_root(name) == "localhost" || without_root(name).ends_with(".localhost");
}

result<address> parse_ip_address(std::string_view host) {
  const bool needs_brackets = host.contains(':') && !host.starts_with('[');
  const std::string text(host);
  result<address> read = address::parse(needs_brackets ? "[" + text + "]:0" : text + ":0");
  if (read && !read->host_bytes().empty()) return read;
  return error(errc::invalid_argument, in_quotes(host) + " is not an IP address");
}

result<std::vector<address>> parse_name_servers(std::string_view list) {
  std::vector<address> servers;
  for (const auto part : std::views::split(list, ',')) {
    const std::string_view text(part.begin(), part.end());
    result<address> read = parse_ip_address(text);
    if (!read) read = address::parse(text);
    if (!read || read->host_bytes().empty()) {
      return error(errc::invalid_argument,
                   in_quotes(text) + " is not a name server: write 192.0.2.1, ::1, [::1]:5353");
    }
    servers.push_back(*std::move(read));
  }
  if (servers.empty()) return error(errc::invalid_argument, "give an IP address");
  return servers;
}

}  // namespace pinshard::detail
