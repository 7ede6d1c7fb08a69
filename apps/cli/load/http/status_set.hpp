// The statuses that count as right.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace load {

class status_set {
 public:
  /// Any success or redirection.
  status_set() = default;
  /// "200", or a list in which x is any digit: "2xx,404".
  static pinshard::result<status_set> parse(std::string_view text);

  [[nodiscard]] bool contains(int status) const;
  /// "2xx or 404".
  [[nodiscard]] std::string to_string() const;

 private:
  explicit status_set(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {}

  std::vector<std::string> patterns_{"2xx", "3xx"};
};

}  // namespace load
