// Calls, channels and blocking calls: each message arrives once, in order, and wakes its shard.
#include "choices.hpp"
#include "scenarios.hpp"

#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/shards.hpp>
#include <pinshard/sched/shared_channel.hpp>

#include <vector>

namespace pinshard::scenarios {
namespace {

unsigned any_shard() {
  return up_to(shard_count()) - 1;
}

/// It has no timer that could make up for a lost wake-up.
task<> relay(unsigned hops) {
  if (sim::chance(0.3)) sim::compute(any_time(300us));
  if (hops != 0) co_await call_on(any_shard(), relay, hops - 1).or_fail();
}

task<> call_in_order() {
  const unsigned callee = any_shard();
  unsigned arrived = 0;
  const auto arrive = [&arrived](unsigned number) {
    expect(arrived++ == number, "call {} overtook another", number);
  };
  co_await with_group([&](task_group& calls) {
    for (unsigned number = 0, count = up_to(40); number != count; ++number) {
      calls.spawn([&, number] { return call_on(callee, arrive, number); });
    }
  }).or_fail();
}

task<> cancel_a_call() {
  bool running = false;
  const auto linger = [&running]() -> task<> {
    running = true;
    const result<> slept = co_await sleep_for(sim::chance(0.5) ? forever : any_time(200us));
    running = false;
    co_await slept.or_fail();
  };
  (void)co_await within(any_time(300us), call_on(any_shard(), linger));
  expect(!running, "a cancelled call ended before its function did");
}

task<> cancel_a_blocking_call() {
  unsigned begun = 0;
  unsigned ended = 0;
  const result<> outcome = co_await within(any_time(2ms), run_blocking([&] {
                                             ++begun;
                                             sim::compute(any_time(1ms));
                                             ++ended;
                                           }));
  expect(begun == ended && ended == (outcome ? 1 : 0),
         "a blocking call began {} times and ended {} times: {}", begun, ended,
         outcome.error().message());
}

struct parcel_service {
  static constexpr unsigned max_parcels = 30;

  task<> produce(unsigned producer) {
    for (unsigned number = 0, count = up_to(max_parcels); number != count; ++number) {
      const unsigned parcel = (producer * max_parcels) + number;
      co_await impatiently(impatience, [&] { return parcels.send(parcel); }).or_fail();
      ++times_sent[parcel];
    }
  }

  task<> consume() {
    for (std::vector<int> newest(producers, -1);;) {
      const result<unsigned> parcel =
          co_await impatiently(impatience, [&] { return parcels.receive(); });
      if (parcel.error() == errc::closed) co_return;
      const unsigned taken = co_await parcel.or_fail();
      const auto number = static_cast<int>(taken % max_parcels);
      expect(std::exchange(newest[taken / max_parcels], number) < number, "parcel {} was late",
             taken);
      ++times_received[taken];
    }
  }

  task<> produce_all() {
    co_await with_group([this](task_group& all) {
      for (unsigned each = 0; each != producers; ++each) {
        all.spawn(
            [this, each] { return call_on(any_shard(), [this, each] { return produce(each); }); });
      }
    }).or_fail();
    parcels.close();
  }

  double impatience = one_of({0.0, 0.5});
  unsigned producers = up_to(4);
  shared_channel<unsigned> parcels{up_to(4)};
  std::vector<int> times_sent = std::vector<int>(std::size_t{producers} * max_parcels);
  std::vector<int> times_received = times_sent;
};

task<> pass_parcels() {
  parcel_service service;
  co_await with_group([&](task_group& all) {
    all.spawn([&] { return service.produce_all(); });
    for (unsigned left = up_to(4); left != 0; --left) {
      all.spawn([&] { return call_on(any_shard(), [&] { return service.consume(); }); });
    }
  }).or_fail();
  expect(service.times_sent == service.times_received, "a parcel was lost or doubled");
}

task<> relay_for_a_while() {
  return relay(up_to(30));
}

}  // namespace

task<> messages() {
  return sim::run_host(2, any_host(), [] {
    return with_group([](task_group& all) {
      for (unsigned left = up_to(8); left != 0; --left) {
        const auto errand = one_of({relay_for_a_while, call_in_order, cancel_a_call,
                                    cancel_a_blocking_call, pass_parcels});
        all.spawn([errand] { return call_on(any_shard(), errand); });
      }
    });
  });
}

}  // namespace pinshard::scenarios
