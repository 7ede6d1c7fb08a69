// The entry point of every GoogleTest program.
#include "backend.hpp"
#include "built_with.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <iostream>
#include <string>

namespace {

/// A suite with "io_uring" or "epoll" in its name is for that driver alone.
void leave_out_the_other_driver() {
  std::string filter = GTEST_FLAG_GET(filter);
  filter += filter.contains('-') ? ':' : '-';
  filter += pinshard::test::on_epoll() ? "*io_uring*.*" : "*epoll*.*";
  GTEST_FLAG_SET(filter, filter);
}

/// A test with the word "tls" in its name, or in its suite's, needs OpenSSL.
class tls_skipper final : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    const std::string words = std::string("_") + test.test_suite_name() + "_" + test.name() + "_";
    if (words.contains("_tls_"))
      GTEST_SKIP() << test.name() << " needs a build with -Dopenssl=enabled";
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (!pinshard::test::on_epoll() && pinshard::test::backend_under_test() != "uring") {
    std::cerr << "PINSHARD_TEST_BACKEND must be uring or epoll\n";
    return 2;
  }

  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  // Death tests start shards, so they need a fresh process and not only a fork.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleTest(&argc, argv);
  leave_out_the_other_driver();
  if constexpr (PINSHARD_BUILT_WITH_OPENSSL == 0) {
    testing::UnitTest::GetInstance()->listeners().Append(new tls_skipper);  // which owns it
  }
  return RUN_ALL_TESTS();
}
