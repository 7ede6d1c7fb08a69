// A warm server calls malloc for no request. This is a program of its own, since it replaces
// malloc.
#include "../net/tcp_test.hpp"

#include <pinshard/net/http.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/sched/channel.hpp>
#include <pinshard/sched/job.hpp>

#include <netinet/in.h>
#include <sys/socket.h>

#include <future>
#include <thread>
#include <vector>

namespace {
constinit thread_local std::uint64_t allocations = 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
void* calloc(std::size_t count, std::size_t size) noexcept {
  ++allocations;
  return __libc_calloc(count, size);
}
void* realloc(void* memory, std::size_t size) noexcept {
  ++allocations;
  return __libc_realloc(memory, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace pinshard::test {
namespace {

constexpr int connections = 50;
constexpr int measured_rounds = 200;

/// Plain blocking sockets, each with one request in flight.
class clients {
 public:
  explicit clients(std::uint16_t port) {
    sockaddr_in server{};
    server.sin_family = AF_INET;
    server.sin_port = htons(port);
    server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    for (int i = 0; i < connections; ++i) {
      const auto& made = sockets_.emplace_back(socket(AF_INET, SOCK_STREAM, 0));
      EXPECT_EQ(connect(made.number(), reinterpret_cast<sockaddr*>(&server), sizeof server), 0);
    }
  }

  void exchange(const std::string& request, const std::string& expected) const {
    for (const auto& each : sockets_) send(each.number(), request.data(), request.size(), 0);
    for (const auto& each : sockets_) {
      std::string reply(expected.size(), '\0');
      recv(each.number(), reply.data(), reply.size(), MSG_WAITALL);
      ASSERT_EQ(reply, expected);
    }
  }

 private:
  std::vector<detail::descriptor> sockets_;
};

struct service {
  std::function<task<>(tcp::listener)> serve;
  std::string request;
  std::string reply;
};

service echoing(const tcp::handler& handler) {
  const std::string line = std::string(63, 'x') + "\n";
  return {[=](tcp::listener source) { return tcp::serve(std::move(source), handler); }, line, line};
}

std::uint64_t allocations_once_warm(const service& offered, runtime_options options) {
  set_log_level(log_level::off);
  options.limits.max_turn = forever;  // or the first requests might not all be answered at once
  runtime shard = start_runtime(options).value();
  std::promise<std::uint16_t> port;
  const std::jthread serving([&](const std::stop_token& stop) {
    (void)shard.run(
        [&] {
          tcp::listener listener = tcp::listen(any_port).value();
          port.set_value(listener.local_address().port());
          return offered.serve(std::move(listener));
        },
        stop);
  });
  const auto count = [&] { return *shard.run([] { return allocations; }); };

  const clients many(port.get_future().get());
  for (int round = 0; round < 10; ++round) {
    many.exchange(offered.request, offered.reply);
    (void)count();  // which takes a frame too
  }
  const std::uint64_t before = count();
  for (int round = 0; round < measured_rounds; ++round)
    many.exchange(offered.request, offered.reply);
  return count() - before;
}

/// How many requests overlap is up to the kernel, and the pool is warm only once it has seen the
/// most. So this holds back the first request of every connection until all have come.
class first_requests {
 public:
  task<> meet() {
    if (++arrived_ == connections) all_here_.set();
    co_await all_here_.wait().or_fail();
  }

 private:
  int arrived_ = 0;
  event all_here_;
};

task<> echo_after_meeting(tcp::connection& peer, first_requests& first) {
  buffer data = co_await peer.read().or_fail();
  co_await first.meet().or_fail();
  co_await peer.write(std::move(data)).or_fail();
  co_await echo(peer).or_fail();
}

TEST(a_warm_server, echoes_without_allocating) {
  first_requests first;
  const auto handler = [&](tcp::connection& peer) { return echo_after_meeting(peer, first); };
  EXPECT_EQ(allocations_once_warm(echoing(handler), {.shards = 1}), 0U);
}

TEST(a_warm_server, reads_lines_under_a_deadline_without_allocating) {
  first_requests first;
  const auto handler = [&](tcp::connection& peer) -> task<> {
    tcp::reader lines(peer);
    buffer line = co_await within(1h, lines.read_until("\n")).or_fail();
    co_await first.meet().or_fail();
    while (!line.empty()) {
      co_await peer.write(std::move(line)).or_fail();
      line = co_await within(1h, lines.read_until("\n")).or_fail();
    }
  };
  EXPECT_EQ(allocations_once_warm(echoing(handler), {.shards = 1}), 0U);
}

TEST(a_warm_server, offloads_jobs_and_passes_messages_without_allocating) {
  first_requests first;
  const auto handler = [&](tcp::connection& peer) -> task<> {
    channel<buffer> relay(1);
    for (bool met = false;; met = true) {
      buffer data = co_await peer.read().or_fail();
      if (data.empty()) co_return;
      co_await relay.send(std::move(data)).or_fail();
      // Its frame is made before the meeting, so that the pool sees as many as there can be.
      auto passing = offload([](buffer same) { return same; }, co_await relay.receive().or_fail());
      if (!met) co_await first.meet().or_fail();
      co_await peer.write(co_await std::move(passing).or_fail()).or_fail();
    }
  };
  EXPECT_EQ(allocations_once_warm(echoing(handler), {.shards = 1}), 0U);
}

TEST(a_warm_server, routes_and_answers_http_without_allocating) {
  first_requests first;
  http::router routes;
  routes.get("/items/{id}", [&](http::request& asked) -> task<http::response> {
    http::response made(200, "", asked.header("Host").value_or(""));
    made.add_header("Date", "today");
    co_await first.meet().or_fail();
    co_return made;
  });
  const service offered{
      .serve = [&](tcp::listener source) { return http::serve(std::move(source), routes); },
      .request = "GET /items/7 HTTP/1.1\r\nHost: here\r\n\r\n",
      .reply = "HTTP/1.1 200 OK\r\nDate: today\r\nContent-Length: 4\r\n\r\nhere"};
  EXPECT_EQ(allocations_once_warm(offered, {.shards = 1}), 0U);
}

TEST(the_count, sees_every_request_when_the_pool_is_off) {
  EXPECT_GE(allocations_once_warm(echoing(echo), {.shards = 1, .pool_size = 0}),
            std::uint64_t{connections} * measured_rounds);
}

}  // namespace
}  // namespace pinshard::test
