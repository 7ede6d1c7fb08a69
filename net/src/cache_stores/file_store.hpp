// A cache's store in a folder, for the processes of one machine.
#pragma once

#include <pinshard/sched/cache_store.hpp>

#include <filesystem>
#include <memory>

namespace pinshard::detail {

[[nodiscard]] std::shared_ptr<cache_store> make_file_store(std::filesystem::path folder);

}  // namespace pinshard::detail
