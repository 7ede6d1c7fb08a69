// Tasks on one shard: failing, groups, deadlines, and waiting for each other.
#include "check.hpp"

#include <pinshard/sched/channel.hpp>
#include <pinshard/sched/descriptor_wait.hpp>
#include <pinshard/sched/event.hpp>
#include <pinshard/sched/group.hpp>
#include <pinshard/sched/mutex.hpp>
#include <pinshard/sched/promise.hpp>
#include <pinshard/sched/race.hpp>
#include <pinshard/sched/resource_pool.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/semaphore.hpp>
#include <pinshard/sched/task.hpp>
#include <pinshard/sched/time.hpp>

#include <unistd.h>

#include <array>
#include <chrono>
#include <concepts>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace program {

using namespace pinshard;

static_assert(sendable<promise<int>> && sendable<future<int>> && !sendable<task<>>);

task<int> half_of(int number) {
  if (number < 0) throw std::domain_error("negative");
  if (number % 2 != 0) co_return errc::invalid_argument;
  co_return number / 2;
}

task<> pass_on(result<int> number, result<> permission) {
  co_await permission.or_fail();
  if (co_await number.or_fail() == 0) co_await fail({errc::failed, "zero"});
  co_await result<>().or_fail();
  EXPECT(co_await result<int>(3).or_fail() == 3);
}

task<> failures() {
  static_assert(std::same_as<task<int>::value_type, int>);
  task<int> later = half_of(8);
  EXPECT(co_await std::move(later).or_fail() == 4);
  EXPECT((co_await half_of(7)).error() == errc::invalid_argument);
  EXPECT((co_await half_of(-1)).error() == errc::exception);
  EXPECT(co_await pass_on(1, {}));
  EXPECT((co_await pass_on(0, {})).error() == errc::failed);
  EXPECT((co_await pass_on(errc::timed_out, {})).error() == errc::timed_out);
  EXPECT((co_await pass_on(1, errc::closed)).error() == errc::closed);
}

task<> add_to(int& sum, int amount) {
  co_await yield().or_fail();
  sum += amount;
}

task<> wait_for_ever() {
  co_await sleep_for(forever).or_fail();
}

task<> groups() {
  int sum = 0;
  co_await with_group([&](task_group& all) {
    all.spawn(add_to, std::ref(sum), 1);
    all.spawn([&] { sum += 2; });
    EXPECT(all.size() == 3);
  }).or_fail();
  EXPECT(sum == 3);

  const result<> spoilt = co_await with_group([](task_group& all) -> task<> {
    all.spawn(wait_for_ever);
    co_await half_of(1).or_fail();
  });
  EXPECT(spoilt.error() == errc::invalid_argument);

  co_await with_group([](task_group& all) -> task<> {
    all.spawn(wait_for_ever);
    all.cancel();
    EXPECT((co_await check_cancelled()).error() == errc::cancelled);
    EXPECT(co_await shielded(sleep_for(1ms)));
  }).or_fail();
}

task<> deadlines() {
  const time_point deadline = now() + 1ms;
  co_await sleep_until(deadline).or_fail();
  EXPECT(now() >= deadline);
  EXPECT((co_await within(1ms, wait_for_ever())).error() == errc::timed_out);
  EXPECT((co_await within(now() + 1ms, sleep_until(never))).error() == errc::timed_out);
  EXPECT(co_await within(forever, [] { return half_of(4); }).or_fail() == 2);

  const auto [slow, quick] = co_await race(sleep_for(forever), half_of(6)).or_fail();
  EXPECT(slow.error() == errc::cancelled && quick.value() == 3);
}

task<> events() {
  event ready;
  co_await with_group([&](task_group& all) -> task<> {
    all.spawn([&] { ready.set(); });
    co_await ready.wait().or_fail();
  }).or_fail();
  EXPECT(ready.is_set());
  ready.reset();
  EXPECT((co_await within(1ms, ready.wait())).error() == errc::timed_out);
}

task<> locks() {
  mutex door;
  {
    const mutex::guard inside = co_await door.lock().or_fail();
    EXPECT(!door.try_lock());
  }
  EXPECT(door.try_lock());

  semaphore seats(3);
  semaphore::permit two;
  two = co_await seats.acquire(2).or_fail();
  EXPECT(seats.available() == 1 && seats.try_acquire() && !seats.try_acquire(2));
  EXPECT((co_await seats.acquire(4)).error() == errc::invalid_argument);
  co_await with_group([&](task_group& all) -> task<> {
    all.spawn([&]() -> task<> { EXPECT(co_await seats.acquire(3)); });
    while (seats.waiting() == 0) co_await yield().or_fail();
    two.release();
  }).or_fail();
  EXPECT(seats.available() == 3);
}

task<> channels() {
  channel<std::string> words(3);
  EXPECT(words.try_receive().error() == errc::would_block);
  const std::string second = "two";
  co_await words.send("one").or_fail();
  EXPECT(words.try_send(second) && words.try_send("three"));
  EXPECT(words.try_send("four").error() == errc::would_block);
  EXPECT(words.size() == 3 && words.capacity() == 3);

  words.close();
  EXPECT((co_await words.send("four")).error() == errc::closed);
  EXPECT(words.try_receive().value() == "one");
  EXPECT(co_await words.receive().or_fail() == "two");
  EXPECT(co_await words.receive().or_fail() == "three");
  EXPECT((co_await words.receive()).error() == errc::closed);
}

task<> pools() {
  int made = 0;
  const resource_pool_options one{
      .max_resources = 1, .max_waiters = 4, .wait_timeout = 1ms, .name = "a ticket"};
  resource_pool<std::string> tickets(one, [&] { return std::to_string(++made); });
  {
    const resource_pool<std::string>::lease held = co_await tickets.acquire().or_fail();
    EXPECT(*held == "1" && held->size() == 1 && tickets.in_use() == 1);
    const error refusal = (co_await tickets.acquire()).error();
    EXPECT(refusal == errc::timed_out && refusal.message().contains("a ticket"));
  }
  EXPECT(tickets.idle() == 1 && tickets.waiting() == 0);
  auto again = co_await tickets.acquire().or_fail();
  EXPECT(*again == "1");
  again.discard();
  EXPECT(*co_await tickets.acquire().or_fail() == "2");
}

task<> promises() {
  auto [answer, asked] = make_promise<int>();
  const future<int> answered = std::move(asked);
  EXPECT(answer.set(42) && !answer.set(errc::failed));
  EXPECT(co_await answered.get().or_fail() == 42);
  const future<> forgotten = make_promise().second;
  EXPECT((co_await forgotten.get()).error() == errc::closed);

  std::jthread library;
  co_await await_callback([&](const promise<>& done) {
    library = std::jthread([done] { done.set(); });
  }).or_fail();

  std::vector<promise<int>> pending;
  const auto start = [&](promise<int> done) { pending.push_back(std::move(done)); };
  const auto abort = [&] { pending.front().set(-1); };
  const auto [aborted, other] = co_await race(await_callback<int>(start, abort), yield()).or_fail();
  EXPECT(aborted.value() == -1 && other);
}

task<> foreign_descriptors() {
  std::array<int, 2> ends{};
  EXPECT(::pipe(ends.data()) == 0);
  EXPECT((co_await within(1ms, readable(ends[0]))).error() == errc::timed_out);
  EXPECT(co_await writable(ends[1]));
  EXPECT(::write(ends[1], "x", 1) == 1);
  EXPECT(co_await readable(ends[0]));
  for (const int end : ends) ::close(end);
}

void main() {
  RUN(failures);
  RUN(groups);
  RUN(deadlines);
  RUN(events);
  RUN(locks);
  RUN(channels);
  RUN(pools);
  RUN(promises);
  RUN(foreign_descriptors);
}

}  // namespace program

int main() {
  program::main();
  return check::exit_code();
}
