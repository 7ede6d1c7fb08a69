// Errors, results, buffers, times, addresses, units and encodings: all that needs no shard.
#include "check.hpp"

#include <pinshard/net/address.hpp>
#include <pinshard/net/http/encoding.hpp>
#include <pinshard/net/native.hpp>
#include <pinshard/net/units.hpp>
#include <pinshard/reactor/buffer.hpp>
#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/error.hpp>
#include <pinshard/reactor/result.hpp>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <type_traits>
#include <unordered_set>
#include <utility>
#include <vector>

namespace program {

using namespace pinshard;

void error_codes_keep_their_numbers() {
  int number = 0;
  for (const errc code :
       {errc::cancelled, errc::timed_out, errc::closed, errc::shutting_down, errc::unexpected_end,
        errc::limit_exceeded, errc::invalid_argument, errc::unsupported, errc::exception,
        errc::failed, errc::moved, errc::name_not_found, errc::bad_certificate,
        errc::protocol_error, errc::would_block}) {
    EXPECT(make_error_code(code) == std::error_code(++number, error_category()));
    EXPECT(error(code) == code && !error(code).message().empty());
  }
}

void errors() {
  EXPECT(!error());
  EXPECT(error(errc::timed_out) == std::errc::timed_out);
  EXPECT(error(std::errc::timed_out) == errc::timed_out);
  EXPECT(error(errc::cancelled) == std::errc::operation_canceled);
  EXPECT(error(std::make_error_code(std::errc::io_error)) == std::errc::io_error);
  EXPECT(error::from_errno(ENOENT) == std::errc::no_such_file_or_directory);
  EXPECT(error::from_errno(ENOENT, "opening").message().contains("opening"));

  const error sold_out = error(errc::failed, "sold out").during("buying");
  EXPECT(sold_out && sold_out.code() == errc::failed && !sold_out.exception());
  std::ostringstream shown;
  shown << sold_out;
  EXPECT(shown.str() == "buying: sold out");

  const error thrown = error::from_exception(std::make_exception_ptr(std::runtime_error("oops")));
  EXPECT(thrown == errc::exception && thrown.exception() && thrown.message().contains("oops"));
}

result<std::string> name_of_user(int id) {
  if (id != 1) return errc::invalid_argument;
  return "root";
}

result<> admit(int id) {
  if (id != 1) return error(errc::failed, "unknown");
  return {};
}

void results() {
  static_assert(std::same_as<result<int>::value_type, int> && std::is_void_v<result<>::value_type>);

  result<std::string> name = name_of_user(1);
  EXPECT(name && !name.error() && name.value() == "root" && *name == "root");
  name->append("!");
  const result<std::string> copy = name;
  EXPECT(copy.value() == "root!" && *copy == "root!" && copy->size() == 5);
  EXPECT(name_of_user(1).value() == "root" && *name_of_user(1) == "root");

  const result<std::string> nobody = name_of_user(2);
  EXPECT(!nobody && nobody.value_or("guest") == "guest");
  EXPECT(name_of_user(2).value_or("guest") == "guest");
  EXPECT(name_of_user(2).error() == errc::invalid_argument);

  const result<> admitted = admit(1);
  admitted.value();
  EXPECT(admitted && !admitted.error());
  EXPECT(!admit(2) && admit(2).error() == errc::failed);
}

void buffers() {
  static_assert(buffer::max_size >= std::size_t{1} << 30U);
  EXPECT(buffer().empty());

  buffer data("hello");
  data.append(", ");
  data.append(buffer("world").bytes());
  data.remove_prefix(1);
  data.remove_suffix(2);
  const buffer moved = std::move(data);
  EXPECT(moved.text() == "ello, wor" && moved.size() == 9);
  EXPECT(buffer(moved.bytes()).text() == moved.text());

  buffer filled = buffer::uninitialized(3);
  std::ranges::fill(filled.bytes(), std::byte{'x'});
  EXPECT(filled.text() == "xxx");
}

void times() {
  static_assert(std::same_as<duration, std::chrono::nanoseconds>);
  static_assert(std::same_as<shard_clock::duration, duration>);
  constexpr time_point start(1s);
  static_assert(later_by(start, 2s) == start + 2s && later_by(start, forever) == never);
}

void addresses() {
  const address any;
  EXPECT(any.family() == address_family::any && any == address::parse(":0").value());

  const address v4 = address::ipv4({192, 0, 2, 1}, 80);
  EXPECT(v4.family() == address_family::ipv4 && v4.host() == "192.0.2.1" && v4.port() == 80);
  EXPECT(v4.host_bytes().size() == 4 && v4.host_bytes()[0] == 192 && !v4.is_loopback());
  EXPECT(v4 < v4.with_port(81));

  const address v6 = address::ipv6({0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, 80, 1);
  EXPECT(v6.family() == address_family::ipv6 && v6.zone() == 1 && v6.host_bytes().size() == 16);
  EXPECT(address::parse("[::1]:80")->is_loopback() && address::loopback(80).is_loopback());
  EXPECT(address::parse("localhost:80")->is_loopback());
  EXPECT(address::resolve_blocking("192.0.2.1:80").value() == v4);
  EXPECT(address::parse("192.0.2.1:port").error() == errc::invalid_argument);

  const address local = address::unix_socket("/run/app.sock").value();
  EXPECT(local.family() == address_family::unix_socket && local.path() == "/run/app.sock");
  EXPECT(address::unnamed_unix_socket().path().empty());
  EXPECT(!address::unix_socket(std::string(address::max_path_size + 1, 'x')));

  for (const address& each : {any, v4, local}) {
    EXPECT(address::parse(each.to_string()).value() == each);
  }
  EXPECT(std::set{v4, v6, v4}.size() == 2 && std::unordered_set{v4, v6, v4}.size() == 2);
}

void native_networks() {
  const native_network network = native_network::parse("192.0.2.2/24").value();
  EXPECT(network.ip.host() == "192.0.2.2" && network.prefix == 24 && !network.gateway);
  EXPECT(network.has_host(address::ipv4({192, 0, 2, 7}, 0)));
  EXPECT(!network.has_host(address::ipv4({192, 0, 2, 255}, 0)));
}

void units() {
  EXPECT(parse_integer("-7", -10, 10).value() == -7 && !parse_integer("11", -10, 10));
  EXPECT(parse_number("0.25", 0, 1).value() == 0.25 && !parse_number("2", 0, 1));

  for (const char* text : {"3600000000000ns", "3600000000us", "3600000ms", "3600s", "60m", "1h"}) {
    EXPECT(parse_duration(text).value() == 1h);
  }
  EXPECT(parse_duration("1.5 min").value() == 90s && parse_duration("0").value() == 0s);
  EXPECT(!parse_duration("soon"));
  EXPECT(format_duration(250ms) == "250ms");
  const time_between brief(1ms, 1s);
  EXPECT(brief("5ms").value() == 5ms && !brief("5s"));

  for (const char* text : {"1073741824", "1073741824B", "1048576KiB", "1024 MiB", "1GiB"}) {
    EXPECT(parse_size(text).value() == 1U << 30U);
  }
  EXPECT(format_size(65'536) == "64KiB");
  EXPECT(parse_cpu_list("0-4:2,8,8").value() == std::vector<unsigned>{0, 2, 4, 8});
}

void encodings() {
  using fields = std::vector<std::pair<std::string, std::string>>;
  EXPECT(http::parse_form("a=1+2&b=%26").value() == fields{{"a", "1 2"}, {"b", "&"}});
  EXPECT(!http::parse_form("a&b", 1));
  EXPECT(http::percent_encode("a b/~") == "a%20b%2F~");
  const std::string escaped = http::escape_html("plain <b title=\"a\" lang='b'>");
  EXPECT(escaped.starts_with("plain &") && escaped.find_first_of("<>\"'") == std::string::npos);
}

void main() {
  error_codes_keep_their_numbers();
  errors();
  results();
  buffers();
  times();
  addresses();
  native_networks();
  units();
  encodings();
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
