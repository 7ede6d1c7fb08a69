// What one check has to say.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace doctor {

enum class severity : std::uint8_t {
  ok,
  note,     ///< Some workloads would gain from a change.
  unknown,  ///< The fact cannot be read here.
  warning,  ///< A server runs, but worse than it could.
  failure,  ///< No server can run.
};

struct fix {
  /// For a shell. Whatever comes from the machine goes through shell_word().
  std::string command;
  /// When or where to run it, if that needs saying.
  std::string remark{};
};

struct finding {
  /// Scripts depend on these names.
  std::string_view check;
  severity level = severity::ok;
  std::string summary;
  std::vector<fix> fixes{};
};

using findings = std::vector<finding>;

[[nodiscard]] inline finding unreadable(std::string_view check, const std::string& path) {
  return {check, severity::unknown, "cannot read " + path};
}

[[nodiscard]] inline bool can_run(const findings& found) {
  return std::ranges::count(found, severity::failure, &finding::level) == 0;
}

}  // namespace doctor
