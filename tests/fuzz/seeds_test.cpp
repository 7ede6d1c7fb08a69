// Gives every check its seeds, and then mutants of them, without libFuzzer.
#include "seeds.hpp"
#include "check.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace pinshard::fuzz {
namespace {

/// The slowest checks get fewer, so that the suite takes seconds under a sanitizer too.
int mutants_for(const std::string& check) {
  if (check == "config-file" || check == "command-line") return 150;
  return check == "frames" || check == "segments" || check == "values" ? 500 : 2000;
}

testing::AssertionResult passes(const std::string& check, const std::string& input) {
  try {
    if (run_check(check + "\n" + input)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "there is no check '" << check << "'";
  } catch (const std::exception& broken) {
    return testing::AssertionFailure()
           << broken.what() << "\nfor " << testing::PrintToString(input);
  }
}

TEST(every_seed, passes_the_check_that_it_names) {
  ASSERT_FALSE(all_seeds().empty());
  for (const seed& each : all_seeds()) EXPECT_TRUE(passes(each.check, each.input)) << each.name;
}

class a_check : public testing::TestWithParam<std::string> {};

TEST_P(a_check, holds_for_mutants_of_its_seeds) {
  std::vector<std::string> inputs;
  for (const seed& each : all_seeds()) {
    if (each.check == GetParam()) inputs.push_back(each.input);
  }
  ASSERT_FALSE(inputs.empty()) << "without a seed, libFuzzer never runs it either";
  std::mt19937_64 random(1);
  for (int left = mutants_for(GetParam()); left != 0; --left) {
    ASSERT_TRUE(passes(GetParam(), mutant_of(inputs, random)));
  }
}

std::vector<std::string> names_of_checks() {
  std::vector<std::string> names;
  for (const auto& [name, run] : all_checks()) names.emplace_back(name);
  return names;
}

std::string as_test_name(const testing::TestParamInfo<std::string>& check) {
  std::string name = check.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(, a_check, testing::ValuesIn(names_of_checks()), as_test_name);

}  // namespace
}  // namespace pinshard::fuzz
