// The handler for static files, through a real server.
#include "../http/http_test.hpp"
#include "../support/process.hpp"
#include "scratch_folder.hpp"

#include <pinshard/net/http/static_files.hpp>

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include <array>
#include <thread>

namespace pinshard::test {
namespace {

using testing::AllOf;

const std::string changed_at = "Sun, 06 Nov 1994 08:49:37 GMT";
const std::string a_second_before = "Sun, 06 Nov 1994 08:49:36 GMT";

std::string field_of(const std::string& reply, const std::string& name) {
  const std::size_t line = reply.find("\r\n" + name + ": ");
  if (line == std::string::npos) return "none";
  const std::size_t value = line + name.size() + 4;
  return reply.substr(value, reply.find("\r\n", value) - value);
}

std::string body_of(const std::string& reply) {
  return reply.substr(reply.find("\r\n\r\n") + 4);
}

int status_of(const std::string& reply) {
  return std::stoi(reply.substr(9, 3));
}

class static_files : public testing::Test {
 protected:
  static_files() {
    scratch.put("site/digits.txt", "0123456789");
    set_time("site/digits.txt", 784'111'777);
    scratch.put("site/index.html", "home");
    scratch.put("site/docs/index.html", "docs");
  }

  void set_time(const std::string& name, std::time_t seconds, long nanoseconds = 0) const {
    const std::array<timespec, 2> times{{{seconds, nanoseconds}, {seconds, nanoseconds}}};
    EXPECT_EQ(utimensat(AT_FDCWD, scratch.path(name).c_str(), times.data(), 0), 0);
  }

  [[nodiscard]] http::handler files() const {
    return *http::static_files(scratch.path("site"), options);
  }
  [[nodiscard]] std::string get(const std::string& target) const {
    return answer_to(files(), request_for("GET " + target));
  }
  [[nodiscard]] std::string digits(const std::string& fields) const {
    return answer_to(files(), request_for("GET /digits.txt", fields + "\r\n"));
  }

  /// All that arrives of a large file, if `meanwhile` runs when the first bytes have.
  [[nodiscard]] std::string download(const std::function<task<>()>& meanwhile) const {
    std::string reply;
    const auto visit = [&](tcp::connection& client) -> task<> {
      co_await client.write(request_for("GET /large", closing)).or_fail();
      reply = co_await read_text(client, 1).or_fail();
      co_await meanwhile().or_fail();
      reply += co_await read_text(client).or_fail();
    };
    with_server(files(), visit, {.connection = narrow});
    return reply;
  }

  scratch_folder scratch;
  http::static_files_options options;
};

TEST_F(static_files, get_gives_the_file_and_head_only_its_fields) {
  options.cache_control = "max-age=60";
  const std::string reply = get("/digits.txt?v=1");
  EXPECT_EQ(status_of(reply), 200);
  EXPECT_EQ(body_of(reply), "0123456789");
  EXPECT_EQ(field_of(reply, "Content-Length"), "10");
  EXPECT_EQ(field_of(reply, "Last-Modified"), changed_at);
  EXPECT_EQ(field_of(reply, "Cache-Control"), "max-age=60");
  EXPECT_EQ(
      answer_to(files(), request_for("HEAD /digits.txt", "Range: bytes=0-1\r\n")) + "0123456789",
      reply);
  EXPECT_THAT(answer_to(files(), request_for("DELETE /digits.txt")),
              AllOf(StartsWith("HTTP/1.1 405"), HasSubstr("Allow: GET, HEAD\r\n")));
}

TEST_F(static_files, the_extension_decides_the_content_type) {
  options.content_types = {{"gmi", "text/gemini"}};
  const auto type_of = [&](const std::string& name) {
    scratch.put("site/" + name, "");
    return field_of(get("/" + name), "Content-Type");
  };
  EXPECT_EQ(type_of("a.min.CSS"), "text/css; charset=utf-8");
  EXPECT_EQ(type_of("a.gmi"), "text/gemini");
  EXPECT_EQ(type_of("a.html/html"), "application/octet-stream");
}

TEST_F(static_files, a_folder_gives_its_index_and_gets_its_slash) {
  EXPECT_EQ(body_of(get("/")), "home");
  EXPECT_EQ(body_of(get("/docs/")), "docs");
  EXPECT_THAT(get("/docs?a=b"),
              AllOf(StartsWith("HTTP/1.1 301"), HasSubstr("Location: /docs/?a=b\r\n")));
  EXPECT_EQ(status_of(get("/digits.txt/")), 404);
  scratch.put("site/odd/index.html/a", "");
  EXPECT_EQ(status_of(get("/odd/")), 404);
  options.index = "";
  EXPECT_EQ(status_of(get("/")), 404);
}

TEST_F(static_files, a_folder_that_may_not_be_listed_gets_its_slash_too) {
  const auto set_mode = [&](const std::string& name, mode_t mode) {
    EXPECT_EQ(chmod(scratch.path(name).c_str(), mode), 0);
  };
  for (const char* folder : {"", "site"}) set_mode(folder, 0755);
  set_mode("site/docs", 0111);
  set_mode("site/docs/index.html", 0644);
  set_mode("site/digits.txt", 0);
  std::thread([&] {
    // Root may read anything. This holds for one thread, and for those that it starts.
    constexpr uid_t nobody = 65'534;
    setfsuid(nobody);
    EXPECT_EQ(status_of(get("/docs")), 301);
    EXPECT_EQ(body_of(get("/docs/")), "docs");
    EXPECT_EQ(status_of(get("/digits.txt")), 403);
  }).join();
  set_mode("site/docs", 0755);
}

TEST_F(static_files, a_redirect_never_names_another_host) {
  scratch.put("site/other.test/a", "");
  scratch.put("site/\\other.test/a", "");
  EXPECT_EQ(status_of(get("//other.test")), 404);
  EXPECT_EQ(field_of(get("/\\other.test"), "Location"), "/%5Cother.test/");
  EXPECT_EQ(field_of(get("http://other.test/docs"), "Location"), "/docs/");
}

TEST_F(static_files, under_a_route_the_rest_of_the_path_names_the_file) {
  scratch.put("site/a b%41.txt", "decoded once");
  http::router routes;
  routes.get("/{version}/assets/{file...}", files());
  const auto routed = [&](const std::string& target) {
    return answer_to(routes, request_for("GET " + target));
  };
  EXPECT_EQ(body_of(routed("/1/assets/a%20b%2541.txt")), "decoded once");
  EXPECT_EQ(body_of(routed("/1/assets/")), "home");
  EXPECT_EQ(field_of(routed("/1/assets/docs"), "Location"), "/1/assets/docs/");
  EXPECT_EQ(status_of(routed("/1/assets/" + scratch.path("secret"))), 404);
}

TEST_F(static_files, nothing_outside_hidden_or_irregular_is_served) {
  scratch.put("site/.env", "the secret");
  scratch.put("site/.git/config", "the secret");
  scratch.link("site/relative", "../secret");
  scratch.link("site/absolute", scratch.path("secret"));
  scratch.link("site/up", "..");
  scratch.link("site/loop", "loop");
  scratch.link("site/docs/inside", "../digits.txt");
  ASSERT_EQ(mkfifo(scratch.path("site/fifo").c_str(), 0600), 0);
  for (const std::string& target : std::vector<std::string>{"/../secret",
                                                            "/%2e%2e/secret",
                                                            "/..%2fsecret",
                                                            "/docs/../../secret",
                                                            "/%252e%252e/a",
                                                            "/" + scratch.path("secret"),
                                                            "/digits.txt%00.png",
                                                            "/relative",
                                                            "/absolute",
                                                            "/up",
                                                            "/up/secret",
                                                            "/loop",
                                                            "/fifo",
                                                            "/.env",
                                                            "/%2eenv",
                                                            "/.git/config",
                                                            "/missing",
                                                            "/docs%2Findex.html",
                                                            "/docs//index.html",
                                                            "/" + std::string(5000, 'a')}) {
    EXPECT_EQ(status_of(get(target)), 404) << target;
  }
  EXPECT_EQ(body_of(get("/docs/inside")), "0123456789");
  options.dot_files = true;
  EXPECT_EQ(status_of(get("/.env")), 200);
  EXPECT_EQ(status_of(get("/docs/../digits.txt")), 404);
}

TEST_F(static_files, conditions_are_weighed_in_the_order_of_the_rfc) {
  const std::string tag = field_of(get("/digits.txt"), "ETag");
  const std::vector<std::pair<std::string, int>> cases{
      {"If-None-Match: " + tag, 304},
      {"If-None-Match: \"a,b\", W/" + tag, 304},
      {"If-None-Match: \"a\"\r\nIf-None-Match: " + tag, 304},
      {"If-None-Match: *", 304},
      {"If-None-Match: \"", 200},
      {"If-None-Match: \"a\"\r\nIf-Modified-Since: " + changed_at, 200},
      {"If-Modified-Since: " + changed_at, 304},
      {"If-Modified-Since: Sunday, 06-Nov-94 08:49:37 GMT", 304},
      {"If-Modified-Since: Sunday, 06-Nov-94 08:49:36 GMT", 200},
      {"If-Modified-Since: Sun Nov  6 08:49:37 1994", 304},
      {"If-Modified-Since: " + a_second_before, 200},
      {"If-Modified-Since: " + changed_at + " or so", 200},
      {"If-Match: " + tag, 200},
      {"If-Match: *", 200},
      {"If-Match: W/" + tag, 412},
      {"If-Match: \"a\"\r\nIf-None-Match: " + tag, 412},
      {"If-Unmodified-Since: " + changed_at, 200},
      {"If-Unmodified-Since: " + a_second_before, 412},
      {"If-Match: " + tag + "\r\nIf-Unmodified-Since: " + a_second_before, 200},
      {"Range: bytes=0-1\r\nIf-Range: " + tag, 206},
      {"Range: bytes=0-1\r\nIf-Range: " + changed_at, 206},
      {"Range: bytes=0-1\r\nIf-Range: W/" + tag, 200},
      {"Range: bytes=99-\r\nIf-Range: " + a_second_before, 200},
      {"Range: bytes=0-1\r\nIf-None-Match: " + tag, 304},
  };
  for (const auto& [fields, status] : cases) EXPECT_EQ(status_of(digits(fields)), status) << fields;
  EXPECT_EQ(field_of(digits("If-None-Match: *"), "ETag"), tag);
  set_time("site/digits.txt", 784'111'777, 1000);
  EXPECT_EQ(status_of(digits("If-None-Match: " + tag)), 200);
}

TEST_F(static_files, a_range_gets_its_bytes_or_416_or_the_whole_file) {
  const auto outcome = [&](const std::string& range) {
    const std::string reply = digits("Range: " + range);
    return std::to_string(status_of(reply)) + " " + field_of(reply, "Content-Range") +
           (status_of(reply) == 416 ? "" : " " + body_of(reply));
  };
  const std::string huge = "18446744073709551617";
  EXPECT_EQ(outcome("bytes=0-0"), "206 bytes 0-0/10 0");
  EXPECT_EQ(outcome("BYTES=2-4"), "206 bytes 2-4/10 234");
  EXPECT_EQ(outcome("bytes=9-"), "206 bytes 9-9/10 9");
  EXPECT_EQ(outcome("bytes=-3"), "206 bytes 7-9/10 789");
  EXPECT_EQ(outcome("bytes=8-" + huge), "206 bytes 8-9/10 89");
  EXPECT_EQ(outcome("bytes=-" + huge), "206 bytes 0-9/10 0123456789");
  EXPECT_EQ(outcome("bytes=50-60, ,1-2,70-"), "206 bytes 1-2/10 12");
  for (const std::string& range : {std::string("10-"), huge + "-", std::string("-0,11-12")}) {
    EXPECT_EQ(outcome("bytes=" + range), "416 bytes */10") << range;
  }
  for (const char* range : {"bytes=0-1,3-4", "bytes=4-2", "bytes=", "bytes=-", "bytes=1",
                            "bytes=a-", "bytes=+1-2", "bytes=--1", "lines=0-1"}) {
    EXPECT_EQ(outcome(range), "200 none 0123456789") << range;
  }
  scratch.put("site/digits.txt", "");
  EXPECT_EQ(outcome("bytes=0-"), "416 bytes */0");
  EXPECT_EQ(outcome("bytes=-1"), "200 none ");
}

TEST_F(static_files, a_large_file_arrives_whole_though_another_takes_its_name) {
  const std::string text = random_text(3'000'001);
  scratch.put("site/large", text);
  scratch.put("next", "another");
  const std::string reply = download([&]() -> task<> {
    std::filesystem::rename(scratch.path("next"), scratch.path("site/large"));
    co_return;
  });
  EXPECT_TRUE(body_of(reply) == text);
}

TEST_F(static_files, a_file_is_read_no_faster_than_it_is_sent_and_is_cut_off_if_it_shrinks) {
  scratch.put("site/large", std::string(8'000'000, 'a'));
  const std::string reply = download([&]() -> task<> {
    co_await until([] { return count_of(shard_counter::write_waits) != 0; }).or_fail();
    std::filesystem::resize_file(scratch.path("site/large"), 0);
  });
  EXPECT_EQ(field_of(reply, "Content-Length"), "8000000");
  EXPECT_LT(body_of(reply).size(), 4'000'000U);
}

TEST_F(static_files, a_file_that_is_rewritten_meanwhile_is_cut_off) {
  scratch.put("site/large", std::string(8'000'000, 'a'));
  set_time("site/large", 1);
  const std::string reply = download([&]() -> task<> {
    std::fstream(scratch.path("site/large")) << std::string(8'000'000, 'b');
    co_return;
  });
  EXPECT_LT(body_of(reply).size(), 8'000'000U);
}

TEST_F(static_files, a_client_that_leaves_early_leaves_no_file_open) {
  scratch.put("site/large", std::string(8'000'000, 'a'));
  const std::ptrdiff_t before = open_descriptors();
  with_server(files(), [](tcp::connection& client) -> task<> {
    co_await client.write(request_for("HEAD /large") + request_for("GET /large")).or_fail();
    co_await read_text(client, 10'000).or_fail();
    client.abort();
  });
  EXPECT_EQ(open_descriptors(), before);
}

TEST_F(static_files, a_wrong_folder_or_option_is_an_error_at_the_start) {
  EXPECT_THAT(http::static_files(scratch.path("gone")).error().message(),
              AllOf(StartsWith("serving the files of '"), EndsWith("No such file or directory")));
  EXPECT_EQ(http::static_files(scratch.path("secret")).error(), std::errc::not_a_directory);
  EXPECT_EQ(http::static_files("").error(), errc::invalid_argument);
  const std::string site = scratch.path("site");
  EXPECT_EQ(http::static_files(site, {.index = "../secret"}).error(), errc::invalid_argument);
  EXPECT_EQ(http::static_files(site, {.cache_control = "a\r\nb"}).error(), errc::invalid_argument);
  EXPECT_EQ(http::static_files(site, {.content_types = {{".a", "b/c"}}}).error(),
            errc::invalid_argument);
}

}  // namespace
}  // namespace pinshard::test
