// Reads the flags for HTTP, and refuses those that contradict each other.
#include "flags.hpp"

#include "../text.hpp"
#include "request_file.hpp"

namespace load {
namespace {

using namespace pinshard;

constexpr std::int64_t deepest_pipeline = 10'000;

/// A flag_set passes on only the last value of a flag that is repeated.
result<std::vector<header>> every_header(std::span<const char* const> arguments) {
  constexpr std::string_view joined = "--header=";
  std::vector<header> headers;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    const bool value_follows = word == "--header" && i + 1 < arguments.size();
    if (!value_follows && !word.starts_with(joined)) continue;
    auto added = parse_header(value_follows ? arguments[++i] : word.substr(joined.size()));
    if (!added) return added.error();
    headers.push_back(*std::move(added));
  }
  return headers;
}

result<std::string> body_for(const plan& wanted, std::string_view text) {
  if (wanted.size) return refusal("--size makes a body too: give only one of them");
  return parse_body(text);
}

result<std::vector<http_request>> mix_for(const plan& wanted, std::string_view file) {
  if (wanted.http.method || wanted.http.body || wanted.size) {
    return refusal("the file gives each method and body: leave out --method, --body and --size");
  }
  if (wanted.target.path != "/") {
    return refusal("the file gives each path: leave {:?} out of the target", wanted.target.path);
  }
  return read_request_file(std::string(file));
}

flag only_for_http(flag guarded, const url& target) {
  guarded.store = [&target, store = guarded.store](std::string_view text) -> result<> {
    if (!target.is_http()) return refusal("this flag is only for an http:// target");
    return store(text);
  };
  return guarded;
}

}  // namespace

void add_http_flags(flag_set& flags, plan& wanted, std::span<const char* const> arguments) {
  http_plan& http = wanted.http;
  flag_set own;
  own.add("--method", "NAME", http.method, "HTTP: the method (default: GET, or POST with a body)",
          parse_method);
  own.add("--header", "TEXT", http.headers, "HTTP: a header, as 'NAME: VALUE'; may be repeated",
          [arguments](std::string_view /*last*/) { return every_header(arguments); });
  own.add("--body", "TEXT", http.body, "HTTP: the body, or @FILE for a file's bytes",
          [&wanted](std::string_view text) { return body_for(wanted, text); });
  own.add("--requests", "FILE", http.mix,
          "HTTP: requests to mix, each a line of\n"
          "[WEIGHT] METHOD /PATH and then any lines of\n"
          "'header NAME: VALUE' and 'body TEXT'",
          [&wanted](std::string_view file) { return mix_for(wanted, file); });
  own.add("--pipeline", http.pipeline, "HTTP: requests to send at once", 1, deepest_pipeline);
  own.add("--expect-status", "LIST", http.expected,
          "HTTP: the right statuses, such as 200 or 2xx,404\n(default: 2xx,3xx)",
          status_set::parse);
  for (const flag& each : own.all()) flags.add(only_for_http(each, wanted.target));
}

}  // namespace load
