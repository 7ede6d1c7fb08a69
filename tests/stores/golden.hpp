// Samples of each format that was ever released. Add to them, and never change one.
#pragma once

#include <pinshard/sched/cache_options.hpp>

#include <string_view>

namespace pinshard::test {

using namespace std::string_view_literals;

/// Since the epoch. They live for most of a century from then.
inline constexpr duration golden_birth = 1'700'000'000s;
inline constexpr lifespan golden_life{
    .soft_ttl = 2'500'000'000s, .hard_ttl = 3'000'000'000s, .jitter = -5s};

inline constexpr std::string_view golden_value_v1 =
    "PSCR"                                 // magic
    "\x01\x00\x00\x00"                     // version
    "\x00\x00\x2a\x36\xfe\x9c\x97\x17"     // made
    "\x00\x00\x7a\x22\xc1\xc8\xb1\x22"     // soft TTL
    "\x00\x00\x2c\xf6\x1a\x24\xa2\x29"     // hard TTL
    "\x00\x0e\xfa\xd5\xfe\xff\xff\xff"     // jitter
    "\x04\x00\x00\x00\x00\x00\x00\x00"     // size of the key
    "\x05\x00\x00\x00\x00\x00\x00\x00"     // size of the value
    "page"                                 // key
    "hello"                                // value
    "\x59\xc3\xe0\xeb\x6d\x0a\x1e\x30"sv;  // checksum

inline constexpr std::string_view golden_lease_file_v1 =
    "PSCR"                                 // magic
    "\x01\x00\x00\x00"                     // version
    "\x00\x00\x2a\x36\xfe\x9c\x97\x17"     // made
    "\x00\x00\x2c\xf6\x1a\x24\xa2\x29"     // soft TTL
    "\x00\x00\x2c\xf6\x1a\x24\xa2\x29"     // hard TTL
    "\x00\x00\x00\x00\x00\x00\x00\x00"     // jitter
    "\x04\x00\x00\x00\x00\x00\x00\x00"     // size of the key
    "\x07\x00\x00\x00\x00\x00\x00\x00"     // size of the value
    "page"                                 // key
    "token-1"                              // value
    "\x97\x20\x67\x5b\x89\x62\x74\x6f"sv;  // checksum

}  // namespace pinshard::test
