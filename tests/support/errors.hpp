// Lets GoogleTest print errors.
#pragma once

#include <pinshard/reactor/error.hpp>

#include <ostream>

namespace pinshard {

inline void PrintTo(errc code, std::ostream* out) {
  *out << error(code).message();
}

}  // namespace pinshard
