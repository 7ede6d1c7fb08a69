// Keeps routes in order, and answers for those that are missing.
#include <pinshard/net/http/router.hpp>

#include "pattern.hpp"
#include "status.hpp"
#include "syntax.hpp"

#include <algorithm>
#include <set>

namespace pinshard::http {
namespace {

using namespace detail::http1;

task<response> ready(response answer) {
  co_return answer;
}

}  // namespace

void router::add(std::string method, std::string pattern, handler answer) {
  const auto is_small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  if (!is_token(method) || std::ranges::any_of(method, is_small)) {
    detail::panic("a route's method must be one word in capitals", method.c_str());
  }
  if (const char* flaw = flaw_in_pattern(pattern)) detail::panic(flaw, pattern.c_str());
  auto later = routes_.begin();
  for (; later != routes_.end(); ++later) {
    const auto order = compare_patterns(pattern, later->pattern);
    if (std::is_lt(order)) break;
    if (std::is_eq(order) && method == later->method) {
      detail::panic("two routes have the same method and match the same paths", pattern.c_str());
    }
  }
  routes_.insert(later, {std::move(method), std::move(pattern), std::move(answer)});
}

task<response> router::operator()(request& asked) const {
  const std::string_view path = asked.path();
  const route* chosen = find(asked.method(), path);
  if (chosen == nullptr && asked.method() == "HEAD") chosen = find("GET", path);
  if (chosen != nullptr) [[likely]] {
    asked.route_ = chosen->pattern;
    return chosen->answer(asked);
  }

  const std::string allowed = methods_for(path);
  if (allowed.empty()) return otherwise_ ? (*otherwise_)(asked) : ready(stock_response(404));
  response answer = asked.method() == "OPTIONS" ? response(204) : stock_response(405);
  answer.add_header("Allow", allowed);
  return ready(std::move(answer));
}

const router::route* router::find(std::string_view method, std::string_view path) const noexcept {
  for (const route& each : routes_) {
    if (each.method == method && matches(each.pattern, path)) return &each;
  }
  return nullptr;
}

/// "*" asks about the server as a whole.
std::string router::methods_for(std::string_view path) const {
  std::set<std::string_view> methods;
  for (const route& each : routes_) {
    if (path == "*" || matches(each.pattern, path)) methods.insert({each.method, "OPTIONS"});
  }
  if (methods.contains("GET")) methods.insert("HEAD");
  std::string list;
  for (const std::string_view method : methods) {
    list.append(list.empty() ? "" : ", ").append(method);
  }
  return list;
}

}  // namespace pinshard::http
