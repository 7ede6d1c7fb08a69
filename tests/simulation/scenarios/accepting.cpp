// No connection is lost or doubled when accepts and connects are cancelled, or descriptors run out.
#include "choices.hpp"
#include "scenarios.hpp"

#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/event.hpp>

#include <map>

namespace pinshard::scenarios {
namespace {

const address desk = sim::address_of(2, 80);

struct guest_book {
  std::map<std::string, int> signed_by;
  double impatience = one_of({0.0, 0.5, 0.9});
};

task<> take_name(tcp::connection guest, guest_book& book) {
  tcp::reader lines(guest);
  // A caller that gave up its connect leaves without a word.
  const result<buffer> name = co_await lines.read_until("\n");
  if (!name || name->empty()) co_return;
  ++book.signed_by[std::string(name->text())];
  co_await maybe_pause(20ms).or_fail();
  co_await guest.write(name->text()).or_fail();
}

task<> accept_forever(tcp::listener& door, task_group& guests, guest_book& book) {
  for (;;) {
    tcp::connection guest =
        co_await impatiently(book.impatience, [&] { return door.accept(); }).or_fail();
    guests.spawn(take_name, std::move(guest), std::ref(book));
    co_await maybe_pause(5ms).or_fail();
  }
}

task<> keep_the_desk(guest_book& book) {
  tcp::listener door = co_await tcp::listen(desk, {.backlog = one_of({4U, 64U})}).or_fail();
  co_await with_group([&](task_group& all) {
    for (unsigned left = up_to(3); left != 0; --left) {
      all.spawn(accept_forever, std::ref(door), std::ref(all), std::ref(book));
    }
  }).or_fail();
}

task<> sign(guest_book& book, std::string name) {
  co_await sleep_for(any_time(5ms)).or_fail();
  tcp::connection line =
      co_await impatiently(book.impatience / 2, [] { return tcp::connect(desk); }).or_fail();
  co_await line.write(name).or_fail();
  tcp::reader lines(line);
  const buffer answer = co_await lines.read_until("\n").or_fail();
  expect(answer.text() == name && book.signed_by[name] == 1, "{} was accepted {} times", name,
         book.signed_by[name]);
}

}  // namespace

task<> accepting() {
  guest_book book;
  sim::host_options machine = any_host(2);
  machine.open_files = one_of({2U, 3U, 8U, 1024U});
  const auto guests = [&]() -> task<> {
    co_await sleep_for(1s).or_fail();
    co_await with_group([&](task_group& all) {
      for (unsigned left = up_to(16); left != 0; --left) {
        all.spawn(sign, std::ref(book), fmt::format("guest {}\n", left));
      }
    }).or_fail();
  };
  const auto server = [&] {
    return sim::run_host(2, machine, [&] { return keep_the_desk(book); });
  };
  co_await serve_during(server, guests).or_fail();
}

}  // namespace pinshard::scenarios
