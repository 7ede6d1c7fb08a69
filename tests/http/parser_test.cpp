// The parser of heads, against Boost.Beast and against the scanner, on heads that were tampered
// with.
#include "../../net/src/http/head.hpp"
#include "../../net/src/http/syntax.hpp"
#include "../fuzz/input.hpp"
#include "beast_oracle.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <tuple>
#include <vector>

namespace pinshard::test {
namespace {

using namespace detail::http1;
using namespace std::string_view_literals;

constexpr std::array methods{"GET"sv, "POST"sv, "OPTIONS"sv, "M-SEARCH"sv, "HEAD"sv, "CONNECT"sv};
constexpr std::array targets{"/"sv,
                             "/a/path/of/more/than/sixteen/bytes!$"sv,
                             "/items/a%20b?full=1"sv,
                             "/find?words=100%&more=?\"and-so-on-for-a-while\""sv,
                             "/?"sv,
                             "http://there:81/a?b"sv,
                             "*"sv};
constexpr std::array versions{"1.1"sv, "1.1"sv, "1.1"sv, "1.1"sv, "1.0"sv, "1.0"sv, "1.7"sv};
constexpr std::array hosts{"Host: here"sv, "host:a-long_name.example.com:8080 "sv,
                           "HOST:\t[::1]:80"sv, "Host:"sv};
constexpr std::array fields{"Content-Length: 5"sv,
                            "content-length:005 , 5"sv,
                            "Content-Length: 18446744073709551615"sv,
                            "Transfer-Encoding: chunked"sv,
                            "TRANSFER-ENCODING:\tChunked "sv,
                            "Transfer-Encoding: gzip, chunked"sv,
                            "Connection: close"sv,
                            "Connection: Keep-Alive"sv,
                            "connection: ,upgrade , keep-alive,"sv,
                            "Proxy-Connection: close"sv,
                            "Expect: 100-continue"sv,
                            "User-Agent: Mozilla/5.0 (X11; Linux x86_64)\tGecko \xc3\xa9"sv,
                            "X_9.a-name-of-more-than-sixteen-bytes:"sv,
                            "A:b"sv};

class forger {
 public:
  std::string next_head() {
    std::string head = pick(methods) + " " + pick(targets) + " HTTP/" + pick(versions) + "\r\n";
    const std::size_t lines = 1 + below(4);
    const std::size_t host_line = below(lines);
    for (std::size_t line = 0; line < lines; ++line) {
      head += ((line == host_line) != (below(30) == 0) ? pick(hosts) : pick(fields)) + "\r\n";
    }
    head += "\r\n";
    for (std::size_t changes = below(3); changes != 0; --changes) tamper_with(head);
    return below(2) == 0 ? head : head + "GET /next HTTP/1.1\r\n folded\r\n\r\n";
  }

 private:
  // Not a distribution, since those differ between standard libraries.
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string pick(const auto& choices) { return std::string() += choices[below(choices.size())]; }

  void tamper_with(std::string& head) {
    const std::size_t at = below(head.size());
    const std::string byte = below(2) == 0 ? pick("\r\n\t :,;#?%/[]-+019\0\x7f"sv)
                                           : std::string(1, static_cast<char>(below(256)));
    switch (below(6)) {
      case 0:
        head.erase(at, 1 + below(2));
        break;
      case 1:
        head[at] = static_cast<char>(head[at] ^ (1 << below(8)));
        break;
      case 2:
        head.insert(at, below(2) == 0 ? "\r\n" : head.substr(below(head.size()), below(20)));
        break;
      default:
        head.replace(at, below(2), byte);
    }
  }

  std::mt19937_64 random_{9112};
};

using fuzz::exact_copy;

auto summary(const head_size& size) {
  return size ? std::tuple(*size, 0, ""sv)
              : std::tuple(std::size_t{0}, size.error().status, size.error().reason);
}

void expect_same_refusal(const head_size& ours, const opinion& theirs) {
  ASSERT_FALSE(ours) << theirs.reason;
  // Both refuse an unknown coding, but if its list is malformed only one may see "chunked" at the
  // end, and so blame the length.
  const auto blames_length = [](std::string_view reason) { return reason.contains("ambiguous"); };
  if (theirs.unknown_coding && blames_length(ours.error().reason) != blames_length(theirs.reason)) {
    return;
  }
  EXPECT_EQ(summary(ours), summary(std::unexpected(refusal{theirs.status, theirs.reason})));
}

void expect_same_head(const head_size& size, const request_head& ours, const opinion& theirs) {
  const std::string host = theirs.host.value_or("");
  request_head split;
  split.method = theirs.method;
  split.target = theirs.target;
  split.host = host;
  if (!interpret_target(split)) {
    EXPECT_EQ(summary(size), summary(std::unexpected(refusal{400, "the target is malformed"})));
    return;
  }
  EXPECT_EQ(summary(size), summary(theirs.size));
  EXPECT_EQ(std::tie(ours.method, ours.target, ours.path, ours.query, ours.host),
            std::tie(split.method, split.target, split.path, split.query, split.host));
  EXPECT_EQ(std::tie(ours.length, ours.http_1_0, ours.keep_alive, ours.expects_continue),
            std::tie(theirs.length, theirs.http_1_0, theirs.keep_alive, theirs.expects_continue));
}

TEST(the_parser, agrees_with_beast_and_the_scanner_on_tampered_heads) {
  constexpr int cases = 100'000;
  const detail::request_limits limits;
  forger source;
  std::map<std::string_view, int> outcomes;
  for (int round = 0; round < cases && !HasFailure(); ++round) {
    const exact_copy input(source.next_head());
    SCOPED_TRACE(testing::PrintToString(input.text()));
    request_head head;
    const head_size size = read_head(input.text(), limits, head);
    const head_size scanned = head_scanner().scan(input.text(), limits);
    ++outcomes[size.value_or(0) != 0 ? "accepted" : std::get<2>(summary(size))];
    if (scanned.value_or(0) == 0) {
      EXPECT_EQ(summary(size), summary(scanned));
    } else if (const opinion theirs = ask_beast(std::string(input.text().substr(0, *scanned)));
               theirs.status != 0) {
      expect_same_refusal(size, theirs);
    } else {
      expect_same_head(size, head, theirs);
    }
  }
  EXPECT_GT(outcomes["accepted"], cases / 5);
  EXPECT_EQ(outcomes.size(), 17U) << "acceptance, a wait for more, and every reason to refuse";
}

TEST(the_parser, waits_for_the_rest_of_a_head_wherever_it_is_cut) {
  const detail::request_limits limits;
  forger source;
  for (int round = 0; round < 2000 && !HasFailure(); ++round) {
    const std::string whole = source.next_head();
    request_head head;
    const std::size_t size = read_head(whole, limits, head).value_or(0);
    for (std::size_t cut = 0; cut < size; ++cut) {
      head = {};
      const exact_copy start(std::string_view(whole).substr(0, cut));
      EXPECT_EQ(summary(read_head(start.text(), limits, head)), summary(0)) << start.text();
    }
  }
}

template <chars Kind>
void expect_wide_steps_to_match_the_table(char filler) {
  for (int byte = 0; byte < 256; ++byte) {
    for (const std::size_t size : {7U, 8U, 15U, 16U, 17U, 32U, 40U}) {
      for (std::size_t at = 0; at < size; ++at) {
        std::vector<char> run(size, filler);
        run[at] = static_cast<char>(byte);
        const char* const end = run.data() + size;
        const char* const stop = skip_few(Kind, run.data(), end);
        ASSERT_TRUE(skip<Kind>(run.data(), end) == stop &&
                    consists_of<Kind>({run.data(), size}) == (stop == end))
            << "byte " << byte << " at " << at << " of " << size;
      }
    }
  }
}

TEST(a_run_of_characters, ends_at_the_same_byte_in_wide_steps_as_in_single_ones) {
  for (const char filler : {'a', '!'}) {
    expect_wide_steps_to_match_the_table<chars::token>(filler);
    expect_wide_steps_to_match_the_table<chars::value>(filler);
    expect_wide_steps_to_match_the_table<chars::query>(filler);
    expect_wide_steps_to_match_the_table<chars::path>(filler);
    expect_wide_steps_to_match_the_table<chars::host>(filler);
  }
}

}  // namespace
}  // namespace pinshard::test
