// Checks the parsers of what users write to say where a client goes, and what it asks there.
#include "../check.hpp"
#include "../input.hpp"
#include "../memory_file.hpp"
#include "admin_client/client.hpp"
#include "cache_stores/redis_location.hpp"
#include "http/head.hpp"
#include "load/http/request_file.hpp"
#include "load/http/status_set.hpp"
#include "load/url.hpp"

#include <fmt/core.h>

namespace pinshard::fuzz {
namespace {

/// What follows "redis://".
void check_redis_location(std::string_view input) {
  const auto server = detail::parse_redis_location(input);
  const auto with_secret = detail::parse_redis_location(fmt::format(":{}swordfish@host:0", input));
  verify(!with_secret.error().message().contains("swordfish"), "no error shows a password");
  if (!server) return;
  const auto again =
      detail::parse_redis_location(server->to_string().substr(sizeof "redis://" - 1));
  verify(again && again->host == server->host && again->port == server->port &&
             again->database == server->database,
         "a location reads back as it is shown");
  verify(again->user.empty() && again->password.empty(), "it is shown without its login");
}

/// Our own server is the judge, but for the rules that a load test may want to break.
void verify_is_one_request(const load::http_request& request) {
  const std::string text = load::serialise(request);
  const std::size_t body_size = request.body.value_or("").size();
  verify(detail::http1::head_scanner().scan(text, {}) == text.size() - body_size,
         "a request's head ends where its body begins");
  detail::http1::request_head head;
  if (!detail::http1::parse_head(text, head)) return;
  verify(head.method == request.method && head.target == request.path && head.length == body_size,
         "a server reads the request that was described");
}

void check_load_url(std::string_view input) {
  const auto target = load::url::parse(input);
  if (!target) return;
  verify(target->is_unix() ||
             (target->server.port() != 0 && target->server.family() != address_family::any),
         "a target can be connected to");
  const auto again = load::url::parse(target->to_string());
  verify(again && again->kind == target->kind && again->secure == target->secure &&
             again->server == target->server && again->path == target->path,
         "a target reads back as it is shown");
  if (!target->is_http()) return;
  verify_is_one_request(
      {.method = "GET", .path = target->path, .headers = {{"Host", target->authority}}});
}

void check_admin_address(std::string_view input) {
  const auto server = admin_client::parse_address(input);
  if (!server) return;
  if (server->family() == address_family::unix_socket) {
    const auto again = admin_client::parse_address(server->to_string());
    verify(again && *again == *server, "an admin socket reads back as it is shown");
    return;
  }
  verify(server->port() != 0 && server->family() != address_family::any,
         "an admin address can be connected to");
  const auto again = admin_client::parse_address("http://" + server->to_string() + "/stats");
  verify(again && *again == *server, "an admin address reads back from its URL");
}

void check_request_file(std::string_view input) {
  // "body @FILE" would read whichever file the input named.
  std::string text(input);
  std::erase(text, '@');
  const auto requests = load::read_request_file(memory_file(text).path());
  if (!requests) return;
  verify(!requests->empty(), "a file gives at least one request");
  for (const load::http_request& each : *requests) {
    verify(each.weight != 0, "each request has a weight");
    verify_is_one_request(each);
  }
}

void check_statuses(std::string_view input) {
  const auto expected = load::status_set::parse(input);
  if (!expected) return;
  std::string lowest(expected->to_string(), 0, 3);
  std::ranges::replace(lowest, 'x', '0');
  verify(expected->contains(std::stoi(lowest)), "a set holds what its first pattern stands for");
  verify(!expected->contains(99) && !expected->contains(1000), "a status has three digits");
}

const registration redis_location("redis-location", check_redis_location);
const registration load_url("load-url", check_load_url);
const registration admin_address("admin-address", check_admin_address);
const registration request_file("request-file", check_request_file);
const registration statuses("statuses", check_statuses);

}  // namespace
}  // namespace pinshard::fuzz
