// Pipelined requests are each handled once and answered in order, through rebalancing and a drain.
#include "choices.hpp"
#include "scenarios.hpp"

#include <pinshard/net/http.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/job.hpp>

#include <map>
#include <vector>

namespace pinshard::scenarios {
namespace {

const address site = sim::address_of(2, 80);

struct order {
  unsigned id = 0;
  std::size_t size = 0;
  duration work{};
  enum class kind : std::uint8_t { get, stream, post, post_in_chunks } how{};
};

struct ledger {
  std::vector<order> orders{};
  std::map<unsigned, int> handled{};
  bool drains = false;
  /// A connection may fail at any moment.
  bool breaks = false;
};

task<> write_in_pieces(order asked, http::body_writer& out) {
  for (std::size_t sent = 0; sent != asked.size;) {
    const std::size_t size = sim::pick((asked.size - sent + 3) / 4, asked.size - sent);
    co_await out.write(pattern(asked.id, sent, size)).or_fail();
    sent += size;
    co_await maybe_pause(1ms).or_fail();
  }
}

task<http::response> answer(http::request& request, ledger& books) {
  const order asked = books.orders.at(std::stoul(request.parameter("id")));
  expect(++books.handled[asked.id] == 1, "request {} was handled twice", asked.id);
  sim::compute(asked.work);
  co_await maybe_pause(1ms).or_fail();
  if (asked.how == order::kind::stream) {
    co_return http::response(
        200, "text/plain", [asked](http::body_writer& out) { return write_in_pieces(asked, out); });
  }
  if (asked.how == order::kind::get) {
    co_return http::text(co_await offload(pattern, asked.id, 0U, asked.size).or_fail());
  }
  co_return http::response(200, "text/plain", co_await request.read_all().or_fail());
}

std::string request_for(const order& asked) {
  const bool posts = asked.how >= order::kind::post;
  std::string text =
      fmt::format("{} /orders/{} HTTP/1.1\r\nHost: shop\r\n", posts ? "POST" : "GET", asked.id);
  if (!posts) return text + "\r\n";
  if (asked.how == order::kind::post) {
    return text + fmt::format("Content-Length: {}\r\n\r\n", asked.size) +
           pattern(asked.id, 0, asked.size);
  }
  text += "Transfer-Encoding: chunked\r\n\r\n";
  for (std::size_t sent = 0, size = 0; sent != asked.size; sent += size) {
    size = sim::pick(1, asked.size - sent);
    text += fmt::format("{:x}\r\n{}\r\n", size, pattern(asked.id, sent, size));
  }
  return text + "0\r\n\r\n";
}

task<std::string> read_body(tcp::reader& from, std::string head) {
  constexpr std::string_view length = "Content-Length: ";
  if (const std::size_t at = head.find(length); at != std::string::npos) {
    const buffer body =
        co_await from.read_exactly(std::stoul(head.substr(at + length.size()))).or_fail();
    co_return std::string(body.text());
  }
  for (std::string body;;) {
    const buffer line = co_await from.read_until("\r\n").or_fail();
    if (line.empty()) co_return errc::unexpected_end;
    const std::size_t size = std::stoul(std::string(line.text()), nullptr, 16);
    const buffer chunk = co_await from.read_exactly(size + 2).or_fail();
    if (size == 0) co_return body;
    body += chunk.text().substr(0, size);
  }
}

/// Takes from the front of `unanswered` each that is answered, until the server closes.
task<> exchange(std::span<const order>& unanswered, std::size_t depth, duration patience) {
  tcp::connection server = co_await tcp::connect(site, {.idle_timeout = patience}).or_fail();
  tcp::reader replies(server);
  while (!unanswered.empty()) {
    const auto batch =
        unanswered.first(std::min<std::size_t>(sim::pick(1, depth), unanswered.size()));
    for (const order& each : batch) co_await server.write(request_for(each)).or_fail();
    for (const order& each : batch) {
      const std::string head((co_await replies.read_until("\r\n\r\n").or_fail()).text());
      if (head.empty()) co_await fail(errc::unexpected_end);
      const std::string body = co_await read_body(replies, head).or_fail();
      expect(head.starts_with("HTTP/1.1 200 ") && body == pattern(each.id, 0, each.size),
             "request {} got a wrong answer: {}", each.id, head);
      unanswered = unanswered.subspan(1);
      if (head.contains("Connection: close")) co_return;
    }
  }
}

task<> be_a_client(ledger& books, std::span<const order> unanswered, std::size_t depth) {
  // A reset is sent only once, so where packets are lost a silent client may never hear of it.
  const result<> outcome = co_await exchange(unanswered, depth, books.breaks ? 1h : forever);
  if (books.breaks) co_return;
  expect(unanswered.empty() || books.drains, "a client was left with {} requests: {}",
         unanswered.size(), outcome.error().message());
  for (const order& each : unanswered) {
    expect(!books.handled.contains(each.id), "request {} was handled and never answered: {}",
           each.id, outcome.error().message());
  }
}

task<> run_server(ledger& books, const sim::host_options& machine) {
  return sim::run_host(2, machine, [&books] {
    http::router routes;
    for (const char* method : {"GET", "POST"}) {
      routes.add(method, "/orders/{id}",
                 [&books](http::request& request) { return answer(request, books); });
    }
    return http::serve(site, routes, {.shed = false, .connection = any_limits()});
  });
}

std::vector<order> any_orders(unsigned count) {
  std::vector<order> orders(count);
  for (unsigned id = 0; id != count; ++id) {
    orders[id] = {id, any_size(20'000), any_time(200us), static_cast<order::kind>(sim::pick(0, 3))};
  }
  return orders;
}

/// Every other client is heavy, so that one of two shards is busy for long enough to shed some.
std::vector<order> skewed_orders(unsigned clients, unsigned each) {
  std::vector<order> orders(std::size_t{clients} * each);
  for (unsigned id = 0; id != orders.size(); ++id) {
    orders[id] = {id, any_size(100), id / each % 2 == 0 ? 15ms : 0ms, order::kind::post};
  }
  return orders;
}

}  // namespace

task<> requests() {
  const bool skewed = sim::chance(0.25);
  const bool native = !skewed && sim::chance(0.15);
  sim::host_options machine = any_host(skewed || native ? 2 : 64);
  machine.stack = native ? tcp::stack::native : tcp::stack::kernel;
  const unsigned clients = skewed ? 6 : up_to(6);
  const unsigned each = skewed ? 16 : up_to(12);
  ledger books{.drains = sim::chance(0.5), .breaks = sim::chance(0.3)};
  if (books.breaks) {
    sim::set_faults(
        {.resets = 0.02, .partitions = 0.005, .packet_loss = 0.03, .packet_duplication = 0.03});
  }
  books.orders = skewed ? skewed_orders(clients, each) : any_orders(clients * each);

  const auto server = [&]() -> task<> {
    const duration life = books.drains ? 1s + sim::pick(0ns, skewed ? 700ms : 10ms) : forever;
    const result<> ended = co_await within(life, run_server(books, machine));
    if (ended.error() != errc::timed_out) co_await ended.or_fail();
  };
  const auto visit = [&](task_group& all) -> task<> {
    co_await sleep_for(1s).or_fail();
    for (std::size_t client = 0; client != clients; ++client) {
      const auto own = std::span<const order>(books.orders).subspan(client * each, each);
      all.spawn(be_a_client, std::ref(books), own, skewed ? 1U : 5U);
      if (skewed) co_await sleep_for(1ms).or_fail();
    }
  };
  const sim::host_options visitors{.runtime = {.shards = 1}, .stack = machine.stack};
  co_await serve_during(server, [&] {
    return sim::run_host(3, visitors, [&] { return with_group(visit); });
  }).or_fail();
}

}  // namespace pinshard::scenarios
