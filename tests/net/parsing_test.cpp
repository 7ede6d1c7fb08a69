// Addresses, times, sizes and lists of CPUs, as people type them.
#include <pinshard/net/address.hpp>
#include <pinshard/net/units.hpp>

#include "../support/errors.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

namespace pinshard {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(an_address, reads_back_what_it_writes) {
  for (const char* text : {"127.0.0.1:80", "0.0.0.0:0", ":65535", "[::1]:443", "[::]:1",
                           "[2001:db8::7]:8080", "[fe80::1%3]:22"}) {
    EXPECT_EQ(address::parse(text)->to_string(), text);
  }
}

TEST(an_address, knows_loopback_by_name_and_by_number) {
  EXPECT_EQ(*address::parse("localhost:7"), address::loopback(7));
  EXPECT_EQ(address::parse("[fe80::1%lo]:7")->zone(), 1U);
  EXPECT_TRUE(address::parse("127.9.9.9:7")->is_loopback());
  EXPECT_TRUE(address::parse("[::1]:7")->is_loopback());
  EXPECT_FALSE(address::parse(":7")->is_loopback());
  EXPECT_FALSE(address::parse("[7f00::]:7")->is_loopback());
}

TEST(an_address, gives_its_host_alone) {
  EXPECT_EQ(address::parse("192.0.2.1:80")->host(), "192.0.2.1");
  EXPECT_EQ(address::parse("[fe80::1%3]:80")->host(), "fe80::1%3");
  EXPECT_EQ(address::parse(":80")->host(), "");
  EXPECT_EQ(address::parse("unix:a")->host(), "");
}

TEST(an_address, is_a_key_of_ordered_and_of_hashed_containers) {
  std::set<address> ordered;
  std::set<std::size_t> hashes;
  for (int round = 0; round != 2; ++round) {
    for (const char* text : {"127.0.0.1:1", "127.0.0.1:2", "127.0.0.2:1", "unix:a", "unix:b"}) {
      ordered.insert(*address::parse(text));
      hashes.insert(std::hash<address>()(*address::parse(text)));
    }
  }
  EXPECT_EQ(ordered.size(), 5U);
  EXPECT_EQ(hashes.size(), 5U);
}

TEST(a_bad_address, gets_a_message_that_says_what_to_write) {
  const auto complaint = [](std::string_view text) {
    return address::parse(text).error().message();
  };
  for (const char* text : {"", "8080", "127.0.0.1", "[::1]", "tcp://127.0.0.1:80"}) {
    EXPECT_THAT(complaint(text), HasSubstr("write host:port")) << text;
  }
  for (const char* text : {":", ":65536", ":-1", ":80x", ": 80", ":http"}) {
    EXPECT_THAT(complaint(text), HasSubstr("from 0 to 65535")) << text;
  }
  EXPECT_THAT(complaint("::1:80"), HasSubstr("goes in brackets"));
  EXPECT_THAT(complaint("[1.2.3.4]:80"), HasSubstr("must be an IPv6 address"));
  EXPECT_THAT(complaint("[:80"), HasSubstr("must be an IPv6 address"));
  EXPECT_THAT(complaint("[fe80::1%no-such]:80"), HasSubstr("no such interface"));
  EXPECT_THAT(complaint("256.0.0.1:80"), HasSubstr("must be an IP address"));
  EXPECT_THAT(complaint(std::string_view("1.2.3.4\0x:80", 12)), HasSubstr("'1.2.3.4\\x00x:80'"));
  EXPECT_THAT(address::resolve_blocking("127.1:80").error().message(), HasSubstr("an IP address"));
  EXPECT_THAT(address::resolve_blocking("127.0.0.1 x:80").error().message(),
              HasSubstr("a host's name may have only letters"));
}

TEST(a_time, is_read_with_its_unit) {
  EXPECT_EQ(*parse_duration("0"), 0ns);
  EXPECT_EQ(*parse_duration("250ms"), 250ms);
  EXPECT_EQ(*parse_duration("1.5 s"), 1500ms);
  EXPECT_EQ(*parse_duration("0.05ms"), 50us);
  EXPECT_EQ(*parse_duration("7µs"), 7us);
  EXPECT_EQ(*parse_duration("5m"), 5min);
  EXPECT_EQ(*parse_duration("2h"), 2h);
  for (const char* text : {"", "5", "s", "-1s", "1e3s", "1..5s", "5 days", "nan", "9999999999h"}) {
    EXPECT_THAT(parse_duration(text).error().message(), HasSubstr("is not a time")) << text;
  }
}

TEST(a_time, is_written_in_the_largest_exact_unit) {
  EXPECT_EQ(format_duration(300s), "5min");
  EXPECT_EQ(format_duration(1500ms), "1500ms");
  EXPECT_EQ(format_duration(3us), "3us");
  EXPECT_EQ(format_duration(0s), "0");
}

TEST(a_size, is_read_in_binary_units) {
  EXPECT_EQ(*parse_size("512"), 512U);
  EXPECT_EQ(*parse_size("64KiB"), 65'536U);
  EXPECT_EQ(*parse_size("1.5 MiB"), 1'572'864U);
  for (const char* text : {"", "64k", "64KB", "1.5", "-1", "KiB", "99999999999GiB"}) {
    EXPECT_THAT(parse_size(text).error().message(), HasSubstr("is not a size")) << text;
  }
}

TEST(a_size, is_written_in_the_largest_exact_unit) {
  EXPECT_EQ(*parse_size(format_size(1025)), 1025U);
  EXPECT_EQ(format_size(1'572'864), "1536KiB");
  EXPECT_EQ(format_size(std::uint64_t{128} << 20U), "128MiB");
}

TEST(a_quantity, is_exact_to_its_last_digit) {
  EXPECT_EQ(*parse_size("9007199254740993"), 9'007'199'254'740'993U);
  EXPECT_EQ(*parse_duration("31536000.000000001s"), 8760h + 1ns);
  EXPECT_EQ(*parse_duration(".0014999us"), 1ns);
  EXPECT_EQ(*parse_duration("0.0015us"), 2ns);
  EXPECT_EQ(*parse_size("2."), 2U);
  for (const char* text : {".", "1.00000000000000000001", "4000000000000000001"}) {
    EXPECT_FALSE(parse_size(text)) << text;
  }
}

TEST(a_number, must_be_whole_text_within_its_range) {
  EXPECT_EQ(*parse_integer("-3", -3, 3), -3);
  EXPECT_EQ(parse_integer("4", 1, 3).error().message(), "'4' is not a whole number from 1 to 3");
  EXPECT_FALSE(parse_integer("2.0", 1, 3));
  EXPECT_FALSE(parse_integer("99999999999999999999", 1, INT64_MAX));
  EXPECT_EQ(*parse_number("2.5", 1, 3), 2.5);
  EXPECT_FALSE(parse_number("nan", 1, 3));
}

TEST(a_list_of_cpus, names_each_once_however_often_it_is_repeated) {
  EXPECT_EQ(parse_cpu_list("0-8191,0-8191,5")->size(), 8192U);
}

TEST(a_list_of_cpus, is_read_as_taskset_does) {
  EXPECT_THAT(*parse_cpu_list("0-3,8"), ElementsAre(0, 1, 2, 3, 8));
  EXPECT_THAT(*parse_cpu_list("5,0-6:3,0"), ElementsAre(5, 0, 3, 6));
  for (const char* text : {"", ",", "1,", "3-1", "-1", "0-", "a", "0-4:0", "0-99999999"}) {
    EXPECT_EQ(parse_cpu_list(text).error(), errc::invalid_argument) << text;
  }
}

}  // namespace
}  // namespace pinshard
