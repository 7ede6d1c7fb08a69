// Spells each command for a shell.
#include "fixes.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <utility>

namespace doctor {

fix raise_limit(std::string_view resource, std::uint64_t value) {
  return {fmt::format("sudo prlimit --pid $$ --{}={}", resource, value)};
}

fix write_as_root(std::string_view value, std::string_view path, std::string remark) {
  return {fmt::format("echo {} | sudo tee {}", shell_word(value), shell_word(path)),
          std::move(remark)};
}

fix set_sysctl(std::string_view name, std::string_view value, std::string remark) {
  return {fmt::format("sudo sysctl -w {}={}", name, shell_word(value)), std::move(remark)};
}

fix add_boot_parameter(std::string_view purpose, std::string_view parameter, std::string remark) {
  fix added = write_as_root(fmt::format("GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {}\"", parameter),
                            fmt::format("/etc/default/grub.d/{}.cfg", purpose), std::move(remark));
  added.command += " && sudo update-grub";
  return added;
}

}  // namespace doctor
