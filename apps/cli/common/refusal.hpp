// The error for something that the user wrote wrongly.
#pragma once

#include <pinshard/reactor/error.hpp>

#include <fmt/format.h>

#include <utility>

namespace cli {

template <class... Args>
pinshard::error refusal(fmt::format_string<Args...> words, Args&&... args) {
  return {pinshard::errc::invalid_argument, fmt::format(words, std::forward<Args>(args)...)};
}

}  // namespace cli
