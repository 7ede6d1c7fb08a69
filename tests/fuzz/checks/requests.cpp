// Checks the server's reading of requests: their heads, their bodies, and where each one ends.
#include "../../http/beast_oracle.hpp"
#include "../check.hpp"
#include "../input.hpp"
#include "http/body_decoder.hpp"
#include "http/head.hpp"
#include "http/syntax.hpp"
#include "plain_chunks.hpp"

#include <fmt/core.h>

#include <tuple>

namespace pinshard::fuzz {
namespace {

using namespace detail::http1;
using detail::request_limits;

constexpr request_limits tight_limits{.line_limit = request_limits::min_head,
                                      .header_limit = request_limits::min_head,
                                      .body_limit = 40};
constexpr refusal cut_short{400, "cut short"};

struct seen_request {
  std::string head;
  std::string body;
  bool operator==(const seen_request&) const = default;
};

struct transcript {
  std::vector<seen_request> requests;
  int refused_with = 0;
  std::string_view reason;
  bool operator==(const transcript&) const = default;
};

void verify_malformed(std::string_view chunks) {
  constexpr std::size_t longest_size_line = 4096;
  verify(chunks.size() >= longest_size_line || !plain::take_chunked_body(chunks),
         "a plain decoder refuses the chunks that we refuse");
}

/// Makes the calls that a connection makes, without the waiting.
class request_reader {
 public:
  request_reader(pieces stream, const request_limits& limits) : stream_(stream), limits_(limits) {}

  transcript read_all() {
    while (await_request()) {
      if (const std::optional<refusal> refused = read_request()) {
        seen_.refused_with = refused->status;
        seen_.reason = refused->reason;
        break;
      }
    }
    return seen_;
  }

 private:
  bool receive() {
    const std::string_view more = stream_.next();
    input_ += more;
    return !more.empty();
  }

  /// Skips empty lines, and says whether anything else comes.
  bool await_request() {
    do {
      while (input_.starts_with(crlf)) input_.erase(0, crlf.size());
    } while ((input_.empty() || input_ == "\r") && receive());
    return !input_.empty();
  }

  head_size await_head() {
    request_head unused;
    head_size size = read_head(exact_copy(input_).text(), limits_, unused);
    for (head_scanner scanner; size == 0U; size = scanner.scan(input_, limits_)) {
      if (!receive()) return std::unexpected(cut_short);
    }
    return size;
  }

  std::optional<refusal> read_request() {
    const head_size size = await_head();
    if (!size) return size.error();
    const exact_copy text(input_);
    request_head head;
    const head_size parsed = parse_head(text.text(), head);
    if (!parsed) return parsed.error();
    verify(*parsed == *size, "the scanner and the parser find the same end");
    verify(*size - head.fields.size() <= limits_.line_limit + (2 * crlf.size()) &&
               head.fields.size() <= limits_.header_limit,
           "a head is within its limits");
    if (head.length > limits_.body_limit) return refusal{.status = 413, .reason{}};

    seen_.requests.push_back({.head = input_.substr(0, *size), .body{}});
    input_.erase(0, *size);
    return read_body(head.length, seen_.requests.back().body);
  }

  std::optional<refusal> read_body(std::optional<std::uint64_t> length, std::string& body) {
    std::string framed;
    for (body_decoder decoder(length, limits_); !decoder.done();) {
      if (input_.empty() && !receive()) return cut_short;
      const auto found = decoder.next(exact_copy(input_).text());
      if (!found) {
        if (found.error().status == 400) verify_malformed(framed + input_);
        return found.error();
      }
      const std::size_t taken = found->framing + found->data;
      verify(taken != 0 && taken <= input_.size(), "the decoder takes some of what it is given");
      body.append(input_, found->framing, found->data);
      framed.append(input_, 0, taken);
      input_.erase(0, taken);
      verify(body.size() <= limits_.body_limit, "a body is within its limit");
    }
    verify(body.size() == length.value_or(body.size()), "a body is as long as its head says");
    std::string_view rest = framed;
    verify(length || (plain::take_chunked_body(rest) == body && rest.empty()),
           "a plain decoder finds the same body in the chunks, and the same end");
    return std::nullopt;
  }

  pieces stream_;
  request_limits limits_;
  std::string input_;
  transcript seen_;
};

void verify_fields(std::string_view lines) {
  for (std::string_view rest = lines; !rest.empty();) {
    const http::field each = take_field(rest);
    verify(is_token(each.name) && std::ranges::all_of(each.value, is_value_char),
           "a field holds no character that could end it");
    const std::optional<std::string_view> first = find_field(lines, each.name);
    verify(first && first->data() <= each.value.data(), "a field is found by its name");
  }
}

void compare_with_beast(std::string_view stream) {
  // The oracle's regular expressions recurse for each character.
  const std::string_view start = stream.substr(0, 1024);
  const std::size_t size = head_scanner().scan(start, {}).value_or(0);
  if (size == 0) return;
  request_head ours;
  const head_size parsed = parse_head(start, ours);
  const test::opinion theirs = test::ask_beast(std::string(start.substr(0, size)));
  if (!parsed) {
    verify(theirs.status != 0 || parsed.error().reason == "the target is malformed",
           "Beast refuses what we refuse");
    return;
  }
  verify(theirs.status == 0, "Beast accepts what we accept");
  const auto meaning = [](const auto& head) {
    return std::tie(head.method, head.target, head.length, head.http_1_0, head.keep_alive,
                    head.expects_continue);
  };
  verify(*parsed == theirs.size && meaning(ours) == meaning(theirs), "Beast reads the same head");

  request_head general{
      .method = ours.method, .target = ours.target, .path{}, .query{}, .host{}, .fields{}};
  verify(interpret_target(general) && general.path == ours.path && general.query == ours.query,
         "the quick way to split a target agrees with the general one");
  verify_fields(ours.fields);
}

/// A line of cuts, and then what a client sends.
void check_requests(std::string_view input) {
  const std::string_view cuts = take_line(input);
  for (const request_limits& limits : {request_limits(), tight_limits}) {
    verify(request_reader({input, cuts}, limits).read_all() ==
               request_reader({input, ""}, limits).read_all(),
           "requests mean the same wherever they are cut");
  }
  compare_with_beast(input);
}

/// A line of cuts, a line of the sizes of chunks, and then a body.
void check_chunks(std::string_view input) {
  const std::string_view cuts = take_line(input);
  const std::string_view sizes = take_line(input);
  const std::string head = "PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::string next_head = "GET / HTTP/1.0\r\n\r\n";
  std::string stream = head;
  pieces chunks(input, sizes);
  for (std::string_view chunk = chunks.next(); !chunk.empty(); chunk = chunks.next()) {
    stream += fmt::format("{:x}\r\n{}\r\n", chunk.size(), chunk);
  }
  stream += "0\r\n\r\n" + next_head;

  const transcript sent{.requests = {{head, std::string(input)}, {next_head, ""}}, .reason{}};
  verify(request_reader({stream, cuts}, {}).read_all() == sent,
         "a chunked body arrives as it was sent, and so does the request after it");
}

const registration requests("requests", check_requests);
const registration chunks("chunks", check_chunks);

}  // namespace
}  // namespace pinshard::fuzz
