// Stands in for this suite in a build without DPDK. The end-to-end tests ask such a build for it.
#include <gtest/gtest.h>

TEST(without_dpdk, the_whole_suite) {
  GTEST_SKIP() << "it needs a build with -Ddpdk=enabled";
}
