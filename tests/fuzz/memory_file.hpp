// A file that is only in memory, for the parsers that take a path.
#pragma once

#include "check.hpp"

#include <pinshard/reactor/detail/descriptor.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <string>

namespace pinshard::fuzz {

class memory_file {
 public:
  explicit memory_file(std::string_view contents) : file_(memfd_create("input", MFD_CLOEXEC)) {
    verify(write(file_.number(), contents.data(), contents.size()) == std::ssize(contents),
           "the input can be put in a file");
  }

  [[nodiscard]] std::string path() const {
    return "/proc/self/fd/" + std::to_string(file_.number());
  }

 private:
  detail::descriptor file_;
};

}  // namespace pinshard::fuzz
