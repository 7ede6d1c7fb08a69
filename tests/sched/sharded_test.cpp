// Services with an instance on every shard.
#include "../support/job_test.hpp"

#include <pinshard/sched/sharded.hpp>

#include <gmock/gmock.h>

#include <exception>
#include <stdexcept>

namespace pinshard::test {
namespace {

/// Throws when it has been moved too often on shard 1.
struct brittle {
  explicit brittle(int moves) : moves_left(moves) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): its purpose
  brittle(brittle&& other) : moves_left(other.moves_left) {
    // A plain throw would have clang-tidy blame the move of whatever holds one of these.
    if (this_shard() == 1 && moves_left-- == 0) std::rethrow_exception(std::make_exception_ptr(0));
  }

  int moves_left;
};

}  // namespace
}  // namespace pinshard::test

template <>
inline constexpr bool pinshard::enable_sendable<pinshard::test::brittle> = true;

namespace pinshard::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Cannot be moved, and checks that it is only ever touched at home.
class store {
 public:
  enum class flaw : std::uint8_t { none, constructor, start, stop };

  explicit store(shared_count alive, flaw on_shard_one = flaw::none)
      : alive_(std::move(alive)), flaw_(home_ == 1 ? on_shard_one : flaw::none) {
    if (flaw_ == flaw::constructor) throw std::runtime_error("no room");
    ++*alive_;
  }
  ~store() {
    EXPECT_EQ(this_shard(), home_);
    EXPECT_FALSE(running_);
    --*alive_;
  }

  result<> start() {
    if (flaw_ == flaw::start) return errc::unsupported;
    running_ = true;
    return {};
  }
  task<> stop() {
    co_await sleep_for(1us).or_fail();
    running_ = false;
    stopping_.set();
    if (flaw_ == flaw::stop) co_await fail(errc::unsupported);
  }

  void put(const std::string& key, int value) {
    EXPECT_EQ(this_shard(), home_);
    entries_[key] = value;
  }
  task<int> get(const std::string& key) {
    co_await yield().or_fail();
    if (!entries_.contains(key)) co_return errc::invalid_argument;
    co_return entries_[key];
  }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  task<unsigned> outstay(shared_count arrived) {
    ++*arrived;
    co_await stopping_.wait().or_fail();
    co_await sleep_for(1ms).or_fail();
    co_return home_;
  }

 private:
  unsigned home_ = this_shard();
  shared_count alive_;
  flaw flaw_;
  bool running_ = false;
  event stopping_;
  std::map<std::string, int> entries_;
};

TASK_TEST(a_sharded_service, is_called_on_one_shard_or_all_from_tasks_and_jobs) {
  const shared_count alive = make_count();
  const auto look_up = [](sharded<store> stores) -> job<int> {
    co_return co_await stores.call(1, &store::get, std::string("a"));
  };
  const auto use = [&](sharded<store> stores) -> task<> {
    EXPECT_EQ(*alive, 2);
    co_await stores.call(1, &store::put, std::string("a"), 5).or_fail();
    EXPECT_EQ(*co_await offload(look_up, stores), 5);
    EXPECT_EQ((co_await stores.call(0, &store::get, std::string("a"))).error(),
              errc::invalid_argument);
    co_await stores.call_all(&store::put, std::string("b"), 1).or_fail();
    EXPECT_EQ(stores.local().size(), 1U);
    EXPECT_THAT(*co_await stores.call_all([](auto& each) { return each.size(); }),
                ElementsAre(1, 2));
    EXPECT_EQ(*co_await stores.map_reduce(&store::size, std::size_t{10}, std::plus()), 13U);
    EXPECT_EQ((co_await stores.call_all(&store::get, std::string("a"))).error(),
              errc::invalid_argument);
  };
  co_await with_sharded<store>(use, alive).or_fail();
  EXPECT_EQ(*alive, 0);
}

TASK_TEST(a_sharded_service, is_stopped_and_destroyed_at_home_whatever_goes_wrong) {
  const shared_count alive = make_count();
  int bodies = 0;
  const auto body = [&](const sharded<store>& /*stores*/) { ++bodies; };
  EXPECT_THAT(
      (co_await with_sharded<store>(body, alive, store::flaw::constructor)).error().message(),
      HasSubstr("no room"));
  EXPECT_EQ((co_await with_sharded<store>(body, alive, store::flaw::start)).error(),
            errc::unsupported);
  EXPECT_EQ(bodies, 0);
  EXPECT_EQ((co_await with_sharded<store>(body, alive, store::flaw::stop)).error(),
            errc::unsupported);
  const auto linger = [](const sharded<store>& /*stores*/) { return sleep_for(forever); };
  EXPECT_EQ((co_await within(2ms, with_sharded<store>(linger, alive))).error(), errc::timed_out);
  EXPECT_EQ(*alive, 0);
}

TASK_TEST(a_sharded_service, outlives_the_calls_in_progress_and_refuses_later_ones) {
  const shared_count arrived = make_count();
  co_await with_group([&](task_group& outside) {
    const auto leak_a_handle = [&](const sharded<store>& stores) {
      outside.spawn([stores, arrived]() -> task<> {
        EXPECT_EQ(*co_await stores.call(1, &store::outstay, arrived), 1U);
        EXPECT_EQ((co_await stores.call(1, &store::size)).error(), errc::closed);
      });
      return until([&] { return *arrived == 1; });
    };
    return with_sharded<store>(leak_a_handle, make_count());
  }).or_fail();
}

TASK_TEST(a_sharded_service, is_called_everywhere_though_the_handle_that_was_asked_is_gone) {
  const auto body = [](sharded<store> stores) -> task<> {
    auto sizes = stores.call_all(&store::size);
    auto total = stores.map_reduce(&store::size, std::size_t{7}, std::plus{});
    (void)sharded<store>(std::move(stores));
    EXPECT_THAT(co_await std::move(sizes).or_fail(), ElementsAre(0, 0));
    EXPECT_EQ(co_await std::move(total).or_fail(), 7U);
  };
  co_await with_sharded<store>(body, make_count()).or_fail();
}

TASK_TEST(a_sharded_service, stops_whichever_move_of_an_argument_throws) {
  const auto body = [](sharded<store> stores) -> task<> {
    const auto take = [](store& /*instance*/, const brittle& /*argument*/) {};
    int moves = 0;
    while (!co_await stores.call(1, take, brittle(moves))) ++moves;
    EXPECT_GT(moves, 0);
  };
  co_await with_sharded<store>(body, make_count()).or_fail();
}

struct plain_service {
  bool stop() { return std::exchange(number, 0U) != 0; }
  unsigned number = 1 + this_shard();
};

TASK_TEST(a_sharded_service, gives_its_data_members_and_may_stop_with_a_value) {
  const auto body = [](sharded<plain_service> services) -> task<> {
    EXPECT_EQ(*co_await services.call(1, &plain_service::number), 2U);
    EXPECT_EQ(*co_await services.map_reduce(&plain_service::number, 0U, std::plus()), 3U);
  };
  co_await with_sharded<plain_service>(body).or_fail();
}

}  // namespace
}  // namespace pinshard::test
