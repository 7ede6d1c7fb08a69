// Where shards go on imaginary machines, and how the CPU quota is found.
#include "../../sched/src/topology/cpu_quota.hpp"
#include "../../sched/src/topology/topology.hpp"
#include "../support/errors.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

namespace pinshard::detail {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Two nodes of two cores with two threads each. Siblings are neighbours here...
constexpr const char* siblings_adjacent = "package:2 numa:1 core:2 pu:2";
// ...and four apart here, as most x86 machines number them.
constexpr const char* siblings_apart = "package:2 numa:1 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)";

cpu_allowance all_eight(std::optional<double> quota = {}) {
  return {.cpus = {0, 1, 2, 3, 4, 5, 6, 7}, .quota = quota};
}

result<placement> place(const char* machine, const runtime_options& options,
                        const cpu_allowance& allowed = all_eight()) {
  return topology::synthetic(machine).value().place(options, allowed);
}

std::vector<unsigned> each(unsigned seat::* field, const result<placement>& plan) {
  std::vector<unsigned> values;
  for (const seat& taken : plan->seats) values.push_back(taken.*field);
  return values;
}

TEST(placing, fills_every_core_before_any_sibling) {
  EXPECT_THAT(each(&seat::cpu, place(siblings_adjacent, {})), ElementsAre(0, 2, 4, 6, 1, 3, 5, 7));
  EXPECT_THAT(each(&seat::cpu, place(siblings_apart, {.shards = 5})), ElementsAre(0, 1, 2, 3, 4));
}

TEST(placing, gives_each_shard_the_memory_of_its_own_node) {
  EXPECT_THAT(each(&seat::numa_node, place(siblings_apart, {})),
              ElementsAre(0, 0, 1, 1, 0, 0, 1, 1));
}

TEST(placing, ranks_the_other_shards_by_the_caches_that_they_share) {
  const topology machine = topology::synthetic("package:2 l3:2 core:2 pu:2").value();
  const cpu_allowance allowed{.cpus = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
  const auto plan = machine.place({.cpus = {12, 4, 2, 0, 1, 3, 8}}, allowed);
  EXPECT_THAT(machine.neighbours_by_distance(plan->seats, 3),
              ElementsAre(ElementsAre(4), ElementsAre(2, 5), ElementsAre(1), ElementsAre(0, 6)));
}

TEST(placing, counts_a_lone_allowed_sibling_as_a_core) {
  EXPECT_THAT(each(&seat::cpu, place(siblings_adjacent, {}, {.cpus = {0, 1, 3, 7}})),
              ElementsAre(0, 3, 7, 1));
}

TEST(placing, works_on_a_machine_that_reports_no_cores) {
  EXPECT_THAT(each(&seat::cpu, place("pu:3", {}, {.cpus = {0, 1, 2}})), ElementsAre(0, 1, 2));
}

TEST(placing, stays_within_the_quota_but_always_has_a_shard) {
  EXPECT_THAT(each(&seat::cpu, place(siblings_adjacent, {}, all_eight(2.5))), ElementsAre(0, 2));
  EXPECT_EQ(place(siblings_adjacent, {}, all_eight(64))->seats.size(), 8U);
  const auto starved = place(siblings_adjacent, {}, all_eight(0.2));
  EXPECT_EQ(starved->seats.size(), 1U);
  EXPECT_TRUE(starved->crowded);
  EXPECT_TRUE(starved->warnings.empty());
}

TEST(placing, begins_where_the_kernel_has_put_it_if_a_quota_leaves_cpus_to_others) {
  cpu_allowance allowed = all_eight(3);
  allowed.present_cpu = 5;
  EXPECT_THAT(each(&seat::cpu, place(siblings_adjacent, {}, allowed)), ElementsAre(5, 6, 0));
  allowed.quota = 8;
  EXPECT_EQ(place(siblings_adjacent, {}, allowed)->seats.front().cpu, 0U);
}

TEST(placing, follows_a_list_of_cpus_in_its_order) {
  const auto plan = place(siblings_adjacent, {.cpus = {5, 0, 1}});
  EXPECT_THAT(each(&seat::cpu, plan), ElementsAre(5, 0, 1));
  EXPECT_FALSE(plan->crowded);
}

TEST(placing, allows_more_shards_than_cpus_or_quota_with_a_warning) {
  const auto shared = place(siblings_adjacent, {.shards = 3, .cpus = {2, 4}});
  EXPECT_THAT(each(&seat::cpu, shared), ElementsAre(2, 4, 2));
  EXPECT_THAT(shared->warnings, ElementsAre(HasSubstr("3 shards share 2 CPUs")));
  EXPECT_THAT(place(siblings_adjacent, {.shards = 4}, all_eight(2))->warnings,
              ElementsAre(HasSubstr("quota of 2")));
}

TEST(placing, refuses_what_cannot_be_and_names_the_choices) {
  EXPECT_EQ(place(siblings_adjacent, {.cpus = {3}}, {.cpus = {0, 1, 2, 6}}).error().message(),
            "CPU 3 is not available to this process: choose from 0-2,6");
  EXPECT_EQ(place(siblings_adjacent, {.shards = 0}).error(), errc::invalid_argument);
  EXPECT_EQ(place(siblings_adjacent, {.shards = 1025}).error(), errc::invalid_argument);
}

class the_quota : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "pinshard-XXXXXX";
    root = mkdtemp(name.data());
  }
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  }

  std::filesystem::path root;
};

TEST_F(the_quota, is_the_tightest_on_the_way_down_in_cgroup_v2) {
  write("proc/self/mountinfo", "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw");
  write("proc/self/cgroup", "0::/pods/pod/app");
  write("sys/fs/cgroup/pods/cpu.max", "max 100000");
  write("sys/fs/cgroup/pods/pod/cpu.max", "150000 100000");
  write("sys/fs/cgroup/pods/pod/app/cpu.max", "400000 100000");
  write("sys/fs/cgroup/pods/other/cpu.max", "1000 100000");
  EXPECT_EQ(read_cpu_quota(root), 1.5);
}

TEST_F(the_quota, is_found_in_a_cgroup_v1_container_that_sees_only_its_own_group) {
  write("proc/self/mountinfo",
        "40 30 0:35 /docker/a /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "41 30 0:36 /docker/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct");
  write("proc/self/cgroup", "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/a");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000");
  EXPECT_EQ(read_cpu_quota(root), 3.0);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(read_cpu_quota(root), std::nullopt);
}

TEST_F(the_quota, is_absent_without_cgroups) {
  EXPECT_EQ(read_cpu_quota(root), std::nullopt);
}

}  // namespace
}  // namespace pinshard::detail
