// The kinds of command that the checks suggest.
#pragma once

#include "finding.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace doctor {

/// Sets a limit of the user's shell. Unlike ulimit, it can raise the hard one.
[[nodiscard]] fix raise_limit(std::string_view resource, std::uint64_t value);
[[nodiscard]] fix write_as_root(std::string_view value, std::string_view path,
                                std::string remark = {});
[[nodiscard]] fix set_sysctl(std::string_view name, std::string_view value,
                             std::string remark = {});
/// By a file of its own for GRUB, called after `purpose`.
[[nodiscard]] fix add_boot_parameter(std::string_view purpose, std::string_view parameter,
                                     std::string remark);

}  // namespace doctor
