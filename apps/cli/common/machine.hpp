// What a server would have if it were started here.
#pragma once

#include <pinshard/reactor/result.hpp>

#include <cstdint>
#include <optional>

namespace cli {

[[nodiscard]] pinshard::result<unsigned> cores_here();
[[nodiscard]] std::optional<std::uint64_t> open_files_here();
/// Of the whole machine, whatever a cgroup allows.
[[nodiscard]] std::optional<std::uint64_t> available_bytes_here();

}  // namespace cli
