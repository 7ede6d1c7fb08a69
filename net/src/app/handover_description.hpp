// The text of _PINSHARD_HANDOVER, whose format handover.hpp gives, as plain values.
#pragma once

#include <pinshard/net/address.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pinshard::detail {

/// One line. The last three are those of kernel::heirloom.
struct passed_descriptor {
  int number = 0;
  std::string kind{};
  std::optional<address> asked{};
  bool expected = false;
  bool activated = false;

  bool operator==(const passed_descriptor&) const = default;
};

[[nodiscard]] std::string write_description(std::span<const passed_descriptor> passed);
/// Touches no descriptor, and leaves out what it does not understand. Each number comes once.
[[nodiscard]] std::vector<passed_descriptor> read_description(const std::string& description);

}  // namespace pinshard::detail
