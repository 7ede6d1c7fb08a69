// Chooses a handler by the method and the path.
#pragma once

#include <pinshard/net/http/handler.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinshard::http {

/// A handler made of others. Add every route before it is given to serve(), which copies it.
///
/// In a pattern, `{name}` stands for one segment that is not empty, and a final `{name...}` for all
/// the rest. Where several routes fit, the leftmost difference decides: a literal beats a `{name}`,
/// which beats a `{name...}`. A pattern that is malformed, or that repeats another, aborts.
///
/// HEAD falls back on GET. A path that has routes, but none for the method, gets 405, or for
/// OPTIONS 204, each with Allow. Any other path gets 404.
class router {
 public:
  void add(std::string method, std::string pattern, handler answer);

  void get(std::string pattern, handler answer) {
    add("GET", std::move(pattern), std::move(answer));
  }
  void post(std::string pattern, handler answer) {
    add("POST", std::move(pattern), std::move(answer));
  }
  void put(std::string pattern, handler answer) {
    add("PUT", std::move(pattern), std::move(answer));
  }
  void patch(std::string pattern, handler answer) {
    add("PATCH", std::move(pattern), std::move(answer));
  }
  /// For DELETE, which is a keyword.
  void del(std::string pattern, handler answer) {
    add("DELETE", std::move(pattern), std::move(answer));
  }
  /// Answers in place of the 404.
  void otherwise(handler answer) { otherwise_ = std::move(answer); }

  task<response> operator()(request& asked) const;

 private:
  struct route {
    std::string method;
    std::string pattern;
    handler answer;
  };

  [[nodiscard]] const route* find(std::string_view method, std::string_view path) const noexcept;
  [[nodiscard]] std::string methods_for(std::string_view path) const;

  std::vector<route> routes_;  // the most specific first
  std::optional<handler> otherwise_;
};

}  // namespace pinshard::http
