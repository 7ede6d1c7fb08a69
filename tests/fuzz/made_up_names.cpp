// Stands in for the C library's look-ups, so that no input reaches a name server or the kernel.
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>

#include <string_view>

namespace {

constexpr in_addr_t documentation_host = 0xc000'0207;  // 192.0.2.7

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

int getaddrinfo(const char* host, const char* /*service*/, const addrinfo* /*hints*/,
                addrinfo** found) {
  if (!std::string_view(host).ends_with(".example")) return EAI_NONAME;
  static sockaddr_in place{};
  place.sin_family = AF_INET;
  place.sin_addr.s_addr = htonl(documentation_host);
  static addrinfo answer{};
  answer.ai_addr = reinterpret_cast<sockaddr*>(&place);
  answer.ai_addrlen = sizeof place;
  *found = &answer;
  return 0;
}

void freeaddrinfo(addrinfo* /*found*/) noexcept {}

unsigned if_nametoindex(const char* name) noexcept {
  return std::string_view(name) == "lo" ? 1 : 0;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
