// Host names, from a name server of the program's own.
#include "check.hpp"

#include <pinshard/net/dns.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/net/udp.hpp>
#include <pinshard/sched/group.hpp>

#include <cctype>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace program {

using namespace pinshard;
using namespace std::string_view_literals;

/// By RFC 1035: shop.test is 127.0.0.1, and there is no other name.
task<> answer(udp::socket& socket, udp::datagram query) {
  constexpr std::size_t header_size = 12;
  const std::string_view asked = query.data.text();
  const std::size_t name_end = asked.find('\0', header_size) + 1;
  const std::string_view question = asked.substr(header_size, name_end + 4 - header_size);
  std::string small(question);  // a client may ask in any case
  for (char& letter : small)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const bool known = small.starts_with("\4shop\4test\0"sv);
  const bool answered = known && question.ends_with("\0\1\0\1"sv);

  buffer reply(asked.substr(0, 2));
  reply.append(known ? "\x81\x80"sv : "\x81\x83"sv);
  reply.append(answered ? "\0\1\0\1\0\0\0\0"sv : "\0\1\0\0\0\0\0\0"sv);
  reply.append(question);
  if (answered) reply.append("\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\x7f\0\0\1"sv);
  co_await socket.send(std::move(reply), query.peer).or_fail();
}

task<> ask(address name_server) {
  const dns::options options{.name_servers = {name_server},
                             .timeout = 30s,
                             .attempts = 1,
                             .max_pending = 8,
                             .max_cached = 8,
                             .max_ttl = 1min};
  const std::vector shop{address::loopback(80)};

  dns::resolver own(options);
  EXPECT(co_await own.lookup("shop.test.", 80).or_fail() == shop);
  EXPECT((co_await own.lookup("other.test.")).error() == errc::name_not_found);

  co_await dns::configure(options).or_fail();
  EXPECT(co_await dns::lookup("shop.test.", 80).or_fail() == shop);
  EXPECT(co_await dns::lookup("127.0.0.1", 80).or_fail() == shop);

  const tcp::listener door = tcp::listen(address::loopback(0)).value();
  EXPECT(co_await tcp::connect("shop.test.:" + std::to_string(door.local_address().port())));
}

task<> lookups() {
  udp::socket socket = udp::bind(address::loopback(0)).value();
  const address name_server = socket.local_address();
  co_await with_group([&](task_group& servers) -> task<> {
    servers.spawn([&] { return udp::serve(std::move(socket), answer); });
    co_await ask(name_server).or_fail();
    servers.cancel();
  }).or_fail();
}

void main() {
  RUN(lookups);
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
