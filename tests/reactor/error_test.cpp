// Errors and results.
#include <pinshard/reactor/counters.hpp>
#include <pinshard/reactor/result.hpp>

#include "../support/errors.hpp"

#include <gtest/gtest.h>

#include <cerrno>
#include <future>
#include <memory>
#include <sstream>
#include <stdexcept>

namespace pinshard {
namespace {

TEST(error, is_empty_by_default_and_when_made_from_an_empty_code) {
  EXPECT_FALSE(error());
  EXPECT_FALSE(error(std::error_code()));
  EXPECT_FALSE(error().during("reading"));
  EXPECT_NE(error(), errc::cancelled);
}

TEST(error, says_what_was_being_done) {
  const error failure = error::from_errno(ECONNRESET, "reading");
  EXPECT_EQ(failure.message(), "reading: Connection reset by peer");
  EXPECT_EQ(failure.during("loading a row").message(),
            "loading a row: reading: Connection reset by peer");
  EXPECT_EQ(failure.during("loading a row"), std::errc::connection_reset);
}

TEST(error, keeps_its_own_codes_apart_from_errno) {
  EXPECT_NE(error::from_errno(static_cast<int>(errc::cancelled)), errc::cancelled);
  EXPECT_EQ(error(errc::timed_out), std::errc::timed_out);
  EXPECT_EQ(error(errc::timed_out).code(), std::error_code(errc::timed_out));
}

TEST(error, is_a_timeout_by_either_name_whoever_noticed_it) {
  const error kernels = error::from_errno(ETIMEDOUT);
  EXPECT_EQ(kernels, errc::timed_out);
  EXPECT_EQ(kernels.during("connecting"), errc::timed_out);
  EXPECT_EQ(error(errc::timed_out).during("connecting"), errc::timed_out);
  EXPECT_NE(kernels, errc::cancelled);
  EXPECT_NE(error::from_errno(EINVAL), errc::invalid_argument);  // which would mean bad usage
  EXPECT_EQ(error(errc::invalid_argument), std::errc::invalid_argument);
}

TEST(error, goes_to_a_stream_as_its_message) {
  EXPECT_EQ((std::ostringstream() << error(errc::timed_out).during("asking")).str(),
            "asking: timed out");
}

TEST(error, carries_a_code_of_any_category) {
  const std::error_code foreign = std::future_errc::broken_promise;
  EXPECT_EQ(error(foreign).code(), foreign);
  EXPECT_EQ(error(foreign).message(), foreign.message());
}

TEST(error, keeps_an_exception_through_copies_and_context) {
  error copy;
  {
    const error original = error::from_exception(std::make_exception_ptr(std::out_of_range("7")));
    copy = original.during("parsing");
  }
  EXPECT_EQ(copy, errc::exception);
  EXPECT_EQ(copy.message(), "parsing: exception: 7");
  EXPECT_THROW(std::rethrow_exception(copy.exception()), std::out_of_range);
}

TEST(result, holds_a_value_that_can_only_be_moved) {
  result<std::unique_ptr<int>> held = std::make_unique<int>(4);
  ASSERT_TRUE(held);
  EXPECT_FALSE(held.error());
  EXPECT_EQ(**std::move(held), 4);
}

TEST(result, of_bool_does_not_take_an_error_for_a_value) {
  const result<bool> failed = error(errc::closed);
  EXPECT_FALSE(failed);
  EXPECT_TRUE(result<bool>(false));
  EXPECT_EQ(result<int>(errc::closed).value_or(9), 9);
  EXPECT_TRUE(failed.value_or(true));
}

TEST(result, aborts_with_the_cause_when_a_missing_value_is_used) {
  const result<int> failed = error::from_errno(ENOENT, "opening");
  EXPECT_DEATH((void)*failed, "value of a failed result was used: opening: No such file");
  EXPECT_DEATH((void)result<int>(error()), "needs a value or an error");
}

TEST(counters, have_names_in_the_order_of_the_enumerators) {
  EXPECT_EQ(name_of(shard_counter::turns), "turns");
  EXPECT_EQ(name_of(shard_counter::bytes_sent), "bytes_sent");
  EXPECT_EQ(name_of(shard_counter::idle_timeouts), "idle_timeouts");
}

}  // namespace
}  // namespace pinshard
