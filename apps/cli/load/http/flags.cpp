// Reads the flags for HTTP, and refuses those that contradict each other.
#include "flags.hpp"

#include "../../common/refusal.hpp"
#include "request_file.hpp"

namespace load {
namespace {

using namespace pinshard;
using cli::refusal;

constexpr std::int64_t deepest_pipeline = 10'000;

result<> add_header(http_plan& http, std::string_view text) {
  auto added = parse_header(text);
  if (added) http.headers.push_back(*added);
  return added.error();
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
  const bool in_handshake = guarded.name == "--header";
  guarded.store = [&target, in_handshake,
                   store = guarded.store](std::string_view text) -> result<> {
    if (!target.is_http() && !(in_handshake && target.kind == scheme::websocket)) {
      return refusal("this flag is only for an HTTP {}target", in_handshake ? "or WebSocket " : "");
    }
    return store(text);
  };
  return guarded;
}

}  // namespace

void add_http_flags(flag_set& flags, plan& wanted) {
  http_plan& http = wanted.http;
  flag_set own;
  own.add("--method", "NAME", http.method, "HTTP: the method (default: GET, or POST with a body)",
          parse_method);
  own.add({.name = "--header",
           .value_name = "TEXT",
           .help = "HTTP and WebSocket: a header, as 'NAME: VALUE'; may be repeated",
           .store = [&http](std::string_view text) { return add_header(http, text); },
           .repeats = true});
  own.add("--body", "TEXT", http.body, "HTTP: the body, or @FILE for a file's bytes",
          [&wanted](std::string_view text) { return body_for(wanted, text); });
  own.add("--requests", "FILE", http.mix,
          "HTTP: requests to mix, each a line of "
          "[WEIGHT] METHOD /PATH and then any lines of "
          "'header NAME: VALUE' and 'body TEXT'",
          [&wanted](std::string_view file) { return mix_for(wanted, file); });
  own.add("--pipeline", http.pipeline, "HTTP: requests to send at once", 1, deepest_pipeline);
  own.add("--expect-status", "LIST", http.expected,
          "HTTP: the right statuses, such as 200 or 2xx,404 (default: 2xx,3xx)", status_set::parse);
  for (const flag& each : own.all()) flags.add(only_for_http(each, wanted.target));
}

}  // namespace load
