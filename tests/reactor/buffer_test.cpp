// Buffers, their queue, and the pool behind them.
#include <pinshard/reactor/buffer.hpp>
#include <pinshard/reactor/detail/buffer_queue.hpp>
#include <pinshard/reactor/detail/pool.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace pinshard::detail {
namespace {

std::size_t pieces_in(const buffer_queue& queue) {
  std::size_t count = 0;
  queue.for_each_piece([&](auto /*piece*/) { return ++count != 0; });
  return count;
}

TEST(buffer, is_trimmed_at_both_ends_and_grows) {
  buffer data("hello world");
  data.remove_prefix(6);
  data.remove_suffix(2);
  EXPECT_EQ(data.text(), "wor");
  data.append(std::string(1000, 'x'));
  EXPECT_EQ(data.text(), "wor" + std::string(1000, 'x'));
}

TEST(buffer, can_be_appended_to_itself) {
  buffer data("ab");
  std::string expected = "ab";
  for (int i = 0; i < 12; ++i) {
    data.append(data.text());
    expected += expected;
  }
  EXPECT_EQ(data.text(), expected);
}

TEST(buffer, refuses_sizes_beyond_its_limits) {
  EXPECT_THROW((void)buffer::uninitialized(buffer::max_size + 1), std::length_error);
  EXPECT_DEATH(buffer("abc").remove_prefix(4), "more than size");
}

TEST(buffer, that_the_kernel_may_fill_with_much_starts_on_a_cache_line) {
  std::vector<buffer> kept;
  for (std::size_t size = 4096; size < 300'000; size += size / 8) {
    const auto bytes = kept.emplace_back(buffer::uninitialized(size)).bytes();
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(bytes.data()) % 64, 0) << size;
    EXPECT_EQ(bytes.size(), size);
    std::ranges::fill(bytes, std::byte{1});
  }
  EXPECT_EQ(buffer::uninitialized(buffer::max_size).size(), buffer::max_size);
}

TEST(buffer_queue, gives_back_what_a_string_would) {
  std::mt19937 random(1);
  buffer_queue queue;
  std::string model;
  for (int step = 0; step < 20'000; ++step) {
    if (random() % 2 == 0) {
      const std::string piece(random() % (1U << (random() % 14)), static_cast<char>(step));
      const bool first = random() % 4 == 0;
      first ? queue.push_front(buffer(piece)) : queue.push(buffer(piece));
      model.insert(first ? 0 : model.size(), piece);
    } else if (!model.empty() && random() % 2 == 0) {
      const buffer front = queue.pop();
      ASSERT_FALSE(front.empty());
      ASSERT_TRUE(model.starts_with(front.text()));
      model.erase(0, front.size());
    } else {
      const std::size_t count = std::min<std::size_t>(random() % 500, model.size());
      queue.drop(count);
      model.erase(0, count);
    }
    ASSERT_EQ(queue.size(), model.size());
    ASSERT_EQ(queue.empty(), model.empty());
  }
}

TEST(buffer_queue, packs_small_pieces_without_moving_the_front) {
  buffer_queue queue;
  queue.push(buffer("a"));
  const std::byte* front = queue.front().data();
  for (int i = 0; i < 100'000; ++i) queue.push(buffer("b"));
  EXPECT_EQ(queue.front().data(), front);
  EXPECT_LT(pieces_in(queue), 20U);
}

TEST(buffer_queue, takes_a_large_piece_without_a_copy) {
  buffer_queue queue;
  queue.push(buffer("header"));
  buffer large(std::string(10'000, 'x'));
  const std::byte* bytes = large.bytes().data();
  queue.push(std::move(large));
  (void)queue.pop();
  EXPECT_EQ(queue.front().data(), bytes);
}

class pool : public testing::Test {
 protected:
  void SetUp() override { memory_pool::use_on_this_thread(&pool_); }
  void TearDown() override { memory_pool::use_on_this_thread(nullptr); }
  [[nodiscard]] std::uint64_t misses() const { return tally_[shard_counter::pool_misses]; }
  std::uint64_t returns_once_collected() {
    pool_.collect_returns();
    return tally_[shard_counter::pool_returns];
  }

 private:
  shard_counters tally_;
  memory_pool pool_{1280, tally_};
};

TEST_F(pool, rounds_every_size_up_by_at_most_a_quarter) {
  for (std::size_t size = 1; size <= memory_pool::largest_block + 10; ++size) {
    const std::size_t usable = memory_pool::usable_size(size);
    ASSERT_GE(usable, size);
    ASSERT_LE(usable, size + std::max<std::size_t>(size / 4, 15));
    ASSERT_EQ(memory_pool::usable_size(usable), usable);
  }
}

TEST_F(pool, keeps_no_more_than_its_limit) {
  for (int round = 0; round < 2; ++round) {
    std::vector<void*> blocks(25);
    for (void*& each : blocks) each = memory_pool::allocate(128);
    for (void* each : blocks) memory_pool::free(each, 128);
  }
  EXPECT_EQ(misses(), 25U + 15U);
}

TEST_F(pool, gets_back_a_buffer_that_is_freed_on_a_thread_that_has_no_pool) {
  std::jthread([data = buffer("travels")]() mutable {
    EXPECT_EQ(data.text(), "travels");
    data = {};
  }).join();
  const buffer next("travels");
  EXPECT_EQ(misses(), 1U);
}

TEST_F(pool, gets_back_a_buffer_that_is_freed_on_a_thread_with_another_pool) {
  std::jthread([data = buffer("travels")]() mutable {
    shard_counters tally;
    memory_pool other(1280, tally);
    memory_pool::use_on_this_thread(&other);
    data = {};
    (void)buffer("its own");
    memory_pool::use_on_this_thread(nullptr);
    EXPECT_EQ(tally[shard_counter::pool_misses], 1U);
  }).join();
  const buffer next("travels");
  EXPECT_EQ(misses(), 1U);
}

TEST_F(pool, lets_only_so_much_pile_up_while_it_collects_nothing) {
  constexpr std::size_t size = 1024 - memory_pool::owner_bytes;
  constexpr std::size_t most = memory_pool::max_uncollected_bytes / 1024;
  for (std::size_t round = 1; round <= 2; ++round) {
    std::vector<void*> blocks(2 * most);
    for (void*& each : blocks) each = memory_pool::allocate_owned(size);
    std::jthread([&] {
      for (void* each : blocks) memory_pool::free_owned(each, size);
    }).join();
    EXPECT_EQ(returns_once_collected(), round * most);
  }
}

TEST(buffer, may_outlive_the_pool_that_it_came_from) {
  buffer survivor;
  for (const char* text : {"from the first pool", "from one that has taken over its number"}) {
    shard_counters tally;
    memory_pool brief(1280, tally);
    memory_pool::use_on_this_thread(&brief);
    survivor = buffer(text);
    memory_pool::use_on_this_thread(nullptr);
  }
  EXPECT_EQ(survivor.text(), "from one that has taken over its number");
}

}  // namespace
}  // namespace pinshard::detail
