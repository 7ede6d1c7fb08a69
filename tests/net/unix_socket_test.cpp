// What is particular to Unix sockets: their names, their files and their backlog.
#include "../../net/src/socket_address.hpp"
#include "tcp_test.hpp"

#include <pinshard/reactor/detail/descriptor.hpp>

#include <sys/socket.h>

#include <filesystem>
#include <fstream>

namespace pinshard::test {
namespace {

struct scratch_path {
  scratch_path() = default;
  scratch_path(scratch_path&&) = delete;
  scratch_path& operator=(scratch_path&&) = delete;
  ~scratch_path() { std::filesystem::remove(path); }

  [[nodiscard]] address named() const { return *address::unix_socket(path); }

  std::string path = fmt::format("{}pinshard {}.sock", testing::TempDir(), getpid());
};

TEST(a_unix_address, is_read_back_from_its_text_or_refused_with_the_reason) {
  const std::string longest = "unix:" + std::string(address::max_path_size, 'x');
  for (const std::string text : {"unix:/run/a b.sock", "unix:@name", "unix:80", longest.c_str()}) {
    EXPECT_EQ(address::parse(text)->family(), address_family::unix_socket);
    EXPECT_EQ(address::parse(text)->to_string(), text);
  }
  EXPECT_TRUE(address::parse(longest + "x").error().message().contains("at most 107 bytes"));
  EXPECT_TRUE(address::parse("unix:").error().message().contains("a path must follow"));
  EXPECT_TRUE(address::parse("unix:a\nb").error().message().contains("no control character"));
}

TASK_TEST(a_unix_connection, knows_both_its_addresses) {
  const scratch_path place;
  const address source = *address::unix_socket(fmt::format("@{:x<106}", getpid()));
  tcp::listener listener = co_await tcp::listen(place.named()).or_fail();
  EXPECT_EQ(listener.local_address(), place.named());
  tcp::connection nameless = co_await tcp::connect("unix:" + place.path).or_fail();
  EXPECT_EQ(*nameless.peer_address(), place.named());
  EXPECT_TRUE(nameless.set_no_delay(true));
  EXPECT_EQ(*(co_await listener.accept())->peer_address(), address::unnamed_unix_socket());
  const tcp::connection named = co_await tcp::connect(place.named(), {.source = source}).or_fail();
  EXPECT_EQ(*(co_await listener.accept())->peer_address(), source);
}

TASK_TEST(a_unix_listener, holds_its_path_against_another_and_removes_it_afterwards) {
  const scratch_path place;
  tcp::listener listener = co_await tcp::listen(place.named()).or_fail();
  EXPECT_TRUE(tcp::listen(place.named()).error().message().contains("a server listens there"));
  EXPECT_TRUE(co_await tcp::connect(place.named()));
  listener.close();
  EXPECT_FALSE(std::filesystem::exists(place.path));
}

TASK_TEST(a_unix_listener, replaces_the_socket_of_a_server_that_was_killed) {
  const scratch_path place;
  detail::socket_address raw(place.named());
  EXPECT_EQ(bind(detail::descriptor(socket(AF_UNIX, SOCK_STREAM, 0)).number(), raw.get(), raw.size),
            0);
  EXPECT_EQ((co_await tcp::connect(place.named())).error(), std::errc::connection_refused);
  const tcp::listener listener = co_await tcp::listen(place.named()).or_fail();
  EXPECT_TRUE(co_await tcp::connect(place.named()));
}

TASK_TEST(a_unix_listener, removes_no_file_that_is_not_its_own) {
  const scratch_path place;
  tcp::listener listener = co_await tcp::listen(place.named()).or_fail();
  std::filesystem::remove(place.path);
  std::ofstream(place.path) << "precious";
  listener.close();
  EXPECT_EQ(tcp::listen(place.named()).error(), std::errc::address_in_use);
  EXPECT_EQ(std::filesystem::file_size(place.path), 8U);
}

TASK_TEST(a_connect_to_a_full_unix_backlog, waits_for_room) {
  const scratch_path place;
  tcp::listener listener = co_await tcp::listen(place.named(), {.backlog = 1}).or_fail();
  const tcp::connection first = co_await tcp::connect(place.named()).or_fail();
  const tcp::connection one_over = co_await tcp::connect(place.named()).or_fail();
  EXPECT_EQ((co_await within(10ms, tcp::connect(place.named()))).error(), errc::timed_out);
  co_await together([&]() -> task<> { EXPECT_TRUE(co_await tcp::connect(place.named())); },
                    [&]() -> task<> { EXPECT_TRUE(co_await listener.accept()); })
      .or_fail();
}

}  // namespace
}  // namespace pinshard::test
