// Files, on the driver under test.
#include "../net/tcp_test.hpp"
#include "../support/process.hpp"
#include "scratch_folder.hpp"

#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/file.hpp>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <latch>
#include <set>
#include <thread>

namespace pinshard::test {
namespace {

using testing::HasSubstr;

/// The file's text, or the error's message.
task<std::string> text_or_error(std::string path, read_file_options options = {}) {
  const result<buffer> all = co_await read_file(std::move(path), std::move(options));
  co_return all ? std::string(all->text()) : all.error().message();
}

TASK_TEST(a_file, is_written_and_read_at_offsets_in_any_size) {
  const scratch_folder scratch;
  const std::string text = random_text(1'000'003);
  const std::uint64_t blocking_calls = count_of(shard_counter::blocking_calls);
  file data = co_await file::open(scratch.path("a"), {.mode = file_mode::create}).or_fail();
  co_await data.write(2, text).or_fail();
  co_await data.sync().or_fail();
  EXPECT_TRUE(scratch.text_of("a") == std::string(2, '\0') + text);

  EXPECT_TRUE((co_await data.read(2, text.size()).or_fail()).text() == text);
  EXPECT_EQ((co_await data.read(text.size(), 100).or_fail()).text(), text.substr(text.size() - 2));
  EXPECT_TRUE((co_await data.read(5'000'000, 100).or_fail()).empty());
  EXPECT_TRUE((co_await data.read(0, 0).or_fail()).empty());
  EXPECT_EQ((co_await data.status().or_fail()).size, text.size() + 2);
  EXPECT_EQ(data.status_when_opened().size, 0U);

  constexpr std::uint64_t past_4_gib = std::uint64_t{5} << 30U;
  co_await data.write(past_4_gib, "far").or_fail();
  EXPECT_EQ((co_await data.read(past_4_gib + 1, 9).or_fail()).text(), "ar");
  EXPECT_EQ((co_await data.read(UINT64_MAX, 1)).error(), errc::invalid_argument);
  EXPECT_EQ((co_await data.read(0, SIZE_MAX)).error(), errc::limit_exceeded);

  co_await data.close().or_fail();
  EXPECT_EQ((co_await data.read(0, 1)).error(), errc::closed);
  EXPECT_TRUE(co_await data.close());
  EXPECT_EQ(count_of(shard_counter::blocking_calls) != blocking_calls, on_epoll());
}

TASK_TEST(each_file_mode, keeps_empties_or_makes_the_file) {
  const scratch_folder scratch;
  const auto after_writing = [&](std::string name, file_mode mode) -> task<std::string> {
    file data =
        co_await file::open(scratch.path(name), {.mode = mode, .permissions = 0600}).or_fail();
    co_await data.write(0, "x").or_fail();
    co_return scratch.text_of(name);
  };
  using enum file_mode;
  scratch.put("old", "abc");
  EXPECT_EQ((co_await after_writing("old", read)).error(), std::errc::bad_file_descriptor);
  EXPECT_EQ((co_await after_writing("old", create)).error(), std::errc::file_exists);
  EXPECT_EQ(*co_await after_writing("old", update), "xbc");
  EXPECT_EQ(*co_await after_writing("old", update_or_create), "xbc");
  EXPECT_EQ(*co_await after_writing("old", overwrite), "x");
  EXPECT_EQ((co_await after_writing("new", update)).error().message(),
            "opening '" + scratch.path("new") + "': No such file or directory");
  EXPECT_EQ(*co_await after_writing("new", update_or_create), "x");
  EXPECT_EQ(std::filesystem::status(scratch.path("new")).permissions(),
            std::filesystem::perms{0600});
}

TASK_TEST(a_write_that_only_partly_fits, fails_and_names_the_file) {
  const scratch_folder scratch;
  file data = co_await file::open(scratch.path("a"), {.mode = file_mode::create}).or_fail();
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{.rlim_cur = 100'000'000, .rlim_max = before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const result<> written = co_await data.write(small.rlim_cur - 2, "abcd");
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(written.error().message(), "writing '" + scratch.path("a") + "': File too large");
}

TASK_TEST(opening, refuses_what_is_not_a_regular_file_and_never_waits) {
  const scratch_folder scratch;
  EXPECT_EQ(mkfifo(scratch.path("fifo").c_str(), 0600), 0);
  EXPECT_EQ((co_await file::open(scratch.path("fifo"))).error(), errc::unsupported);
  EXPECT_EQ((co_await file::open(scratch.path("fifo"), {.mode = file_mode::update})).error(),
            errc::unsupported);
  EXPECT_EQ((co_await file::open(scratch.path("site"))).error(), std::errc::is_a_directory);
  EXPECT_EQ((co_await file::open(scratch.path("secret") + '\0' + ".png")).error(),
            errc::invalid_argument);
}

TASK_TEST(read_file, gives_all_up_to_its_limit_even_without_a_size) {
  const scratch_folder scratch;
  scratch.put("empty", "");
  EXPECT_EQ(*co_await text_or_error(scratch.path("empty"), {.limit = 0}), "");
  EXPECT_EQ(*co_await text_or_error(scratch.path("secret"), {.limit = 10}), "the secret");
  EXPECT_THAT(*co_await text_or_error(scratch.path("secret"), {.limit = 9}),
              HasSubstr("secret': it is longer than the limit of 9 bytes"));
  EXPECT_THAT(*co_await text_or_error("/proc/self/limits"), HasSubstr("Max open files"));
  EXPECT_EQ((co_await read_file("/proc/self/limits", {.limit = 50})).error(), errc::limit_exceeded);
}

TASK_TEST(a_file, opens_once_a_lease_on_it_is_given_up) {
  const scratch_folder scratch;
  const detail::descriptor held(open(scratch.path("secret").c_str(), O_RDWR | O_CLOEXEC));
  // The holder is told by a signal, and this one is ignored by default.
  EXPECT_EQ(fcntl(held.number(), F_SETSIG, SIGURG), 0);
  EXPECT_EQ(fcntl(held.number(), F_SETLEASE, F_WRLCK), 0);
  const auto give_up = [&]() -> task<> {
    co_await sleep_for(100ms).or_fail();
    EXPECT_EQ(fcntl(held.number(), F_SETLEASE, F_UNLCK), 0);
  };
  const auto read = [&]() -> task<> {
    EXPECT_EQ(*co_await text_or_error(scratch.path("secret")), "the secret");
  };
  co_await together(give_up, read).or_fail();
}

TEST(a_full_blocking_pool, does_not_hold_up_files) {
  const scratch_folder scratch;
  std::latch released(1);
  const auto fill = [&](task_group& all) -> task<> {
    for (int i = 0; i < 20; ++i) all.spawn([&] { return run_blocking([&] { released.wait(); }); });
    co_await until([] { return queue_depths_of(0).blocking_calls == 18; }).or_fail();
    EXPECT_TRUE(co_await within(patience / 2, read_file(scratch.path("secret"))));
    released.count_down();
  };
  run_task([&] { return with_group(fill); }, {.shards = 1, .blocking_threads = 2});
}

TEST(cancelling_at_any_step, leaks_no_descriptor) {
  const scratch_folder scratch;
  const std::string text = random_text(600'000);
  scratch.put("site/a", text);
  const std::ptrdiff_t before = open_descriptors();
  int cancelled = 0;
  const auto read_it = [&]() -> task<> {
    const result<buffer> all = co_await read_file("a", {.beneath = scratch.path("site")});
    EXPECT_TRUE(all ? all->text() == text : all.error() == errc::cancelled);
    if (!all) ++cancelled;
  };
  run_task([&]() -> task<> {
    for (std::uint64_t round = 0; round < 120; ++round) {
      const std::uint64_t enough = count_of(shard_counter::file_operations) + 1 + (round % 24);
      co_await with_group([&](task_group& readers) -> task<> {
        for (int i = 0; i < 4; ++i) readers.spawn(read_it);
        while (count_of(shard_counter::file_operations) < enough) co_await yield().or_fail();
        readers.cancel();
      }).or_fail();
    }
  });
  EXPECT_GT(cancelled, 100);
  EXPECT_EQ(open_descriptors(), before);
}

TASK_TEST(closing, happens_in_a_cancelled_scope_too) {
  const scratch_folder scratch;
  const std::ptrdiff_t before = open_descriptors();
  file data = co_await file::open(scratch.path("secret")).or_fail();
  co_await with_group([&](task_group& scope) -> task<> {
    scope.cancel();
    EXPECT_TRUE(co_await data.close());
  }).or_fail();
  EXPECT_EQ(open_descriptors(), before);
}

TEST(the_threads_that_serve_files, are_few_and_not_on_the_shards_cpu_alone) {
  const scratch_folder scratch;
  cpu_set_t expected;
  sched_getaffinity(0, sizeof expected, &expected);
  const std::set<std::filesystem::path> earlier(
      std::filesystem::directory_iterator("/proc/self/task"), {});
  const auto write_one = [&](int number) -> task<> {
    const std::string path = scratch.path(std::to_string(number));
    file data = co_await file::open(path, {.mode = file_mode::create}).or_fail();
    co_await data.write(0, "text").or_fail();
    co_await data.sync().or_fail();
  };
  const auto write_many = [&]() -> task<> {
    co_await with_group([&](task_group& writers) {
      for (int i = 0; i < 64; ++i) writers.spawn(write_one, i);
    }).or_fail();
    if (!on_epoll() && CPU_COUNT(&expected) > 1)
      CPU_CLR(static_cast<std::size_t>(sched_getcpu()), &expected);
    // A worker's name ends in the shard's id, but in that which it has outside any container.
    const std::string wanted = on_epoll() ? "blocking-own" : "iou-wrk-";
    int threads = 0;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string name;
      std::ifstream(thread.path() / "comm") >> name;
      if (!name.starts_with(wanted) || earlier.contains(thread.path())) continue;
      ++threads;
      cpu_set_t allowed;
      if (sched_getaffinity(std::stoi(thread.path().filename()), sizeof allowed, &allowed) == 0) {
        EXPECT_TRUE(CPU_EQUAL(&allowed, &expected));
      }
    }
    EXPECT_GE(threads, 1);
    EXPECT_LE(threads, on_epoll() ? 8 : 4);
  };
  run_task(write_many, {.shards = 1});
}

/// Gives what comes of a link that stays inside.
task<std::string> try_to_leave_the_folder() {
  const scratch_folder scratch;
  scratch.put("site/deep/a", "inside");
  scratch.link("site/deep/near", "../deep/a");
  scratch.link("site/relative", "../secret");
  scratch.link("site/absolute", scratch.path("secret"));
  scratch.link("site/up", "..");
  const std::string site = scratch.path("site");
  EXPECT_EQ(*co_await text_or_error("deep/a", {.beneath = site}), "inside");
  EXPECT_EQ(*co_await text_or_error("../secret", {.beneath = site}),
            "opening '../secret' in '" + site + "': the path leads out of the folder");
  const std::vector<std::string> ways_out{"deep/../../secret", "relative", "absolute", "up/secret",
                                          scratch.path("secret")};
  for (const std::string& path : ways_out) {
    EXPECT_FALSE(co_await read_file(path, {.beneath = site})) << path;
    EXPECT_FALSE(co_await file::open(path, {.mode = file_mode::overwrite, .beneath = site}));
  }
  EXPECT_EQ(scratch.text_of("secret"), "the secret");
  co_return co_await text_or_error("deep/near", {.beneath = site});
}

TASK_TEST(a_path_beneath_a_folder, cannot_leave_it) {
  EXPECT_EQ(*co_await try_to_leave_the_folder(), "inside");
}

/// For the calling thread, and those that it starts.
void forbid_openat2(unsigned refusal) {
  std::array<sock_filter, 4> steps{{
      {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_openat2},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | refusal},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
  }};
  const sock_fprog program{.len = steps.size(), .filter = steps.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

TEST(a_path_beneath_a_folder, cannot_leave_it_where_openat2_is_forbidden) {
  const std::ptrdiff_t before = open_descriptors();
  for (const unsigned refusal : {unsigned{ENOSYS}, unsigned{EPERM}}) {
    const std::jthread confined([refusal] {
      forbid_openat2(refusal);
      run_task([]() -> task<> {
        // A ring's calls do not pass through seccomp.
        EXPECT_THAT(*co_await try_to_leave_the_folder(),
                    HasSubstr(on_epoll() ? "symbolic links" : "inside"));
      });
    });
  }
  EXPECT_EQ(open_descriptors(), before);
}

TEST(a_path_beneath_a_folder, holds_while_a_folder_and_a_link_change_places) {
  const scratch_folder scratch;
  scratch.put("site/door/secret", "harmless");
  scratch.put("site/deep/a", "inside");
  scratch.link("site/deep/near", "../deep/a");
  scratch.link("site/other", "..");
  const std::jthread swapper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      renameat2(AT_FDCWD, scratch.path("site/door").c_str(), AT_FDCWD,
                scratch.path("site/other").c_str(), RENAME_EXCHANGE);
      std::this_thread::yield();
    }
  });
  run_task([&]() -> task<> {
    const read_file_options in_site{.beneath = scratch.path("site")};
    for (int round = 0; round < 200; ++round) {
      EXPECT_NE(*co_await text_or_error("door/secret", in_site), "the secret");
      EXPECT_EQ(*co_await text_or_error("deep/near", in_site), "inside");
    }
  });
}

}  // namespace
}  // namespace pinshard::test
