// The stack stays flat without the optimiser's help. This file is always compiled with -O0.
#include "../support/task_test.hpp"

#include <algorithm>
#include <cstdint>

namespace pinshard::test {
namespace {

#ifdef __OPTIMIZE__
#error "these tests prove nothing with optimisation on"
#endif

constexpr int very_many = 1'000'000;

class stack_gauge {
 public:
  void sample() {
    const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    lowest_ = std::min(lowest_, here);
    highest_ = std::max(highest_, here);
  }
  [[nodiscard]] std::uintptr_t spread() const { return highest_ - lowest_; }

 private:
  std::uintptr_t lowest_ = UINTPTR_MAX;
  std::uintptr_t highest_ = 0;
};

struct samples_when_destroyed {
  stack_gauge* gauge;
  ~samples_when_destroyed() { gauge->sample(); }
};

task<int> one(stack_gauge& gauge) {
  gauge.sample();
  co_return 1;
}

task<> fail_at_depth(int depth, stack_gauge& gauge) {
  const samples_when_destroyed local{&gauge};
  if (depth != 0) co_await fail_at_depth(depth - 1, gauge).or_fail();
  co_await fail(depth == 0 ? errc::closed : errc::failed);
}

TASK_TEST(the_stack, stays_flat_over_a_million_awaits_that_finish_at_once) {
  stack_gauge gauge;
  int total = 0;
  for (int i = 0; i < very_many; ++i) total += co_await one(gauge).or_fail();
  EXPECT_EQ(total, very_many);
  EXPECT_LT(gauge.spread(), 16'384U);
}

TASK_TEST(the_stack, stays_flat_while_a_failure_unwinds_a_deep_chain_of_tasks) {
  stack_gauge gauge;
  EXPECT_EQ((co_await fail_at_depth(very_many / 10, gauge)).error(), errc::closed);
  EXPECT_LT(gauge.spread(), 16'384U);
}

}  // namespace
}  // namespace pinshard::test
