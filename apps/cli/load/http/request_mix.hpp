// The requests of a run, ready to send, and the choice among them.
#pragma once

#include "request.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace load {

/// Read-only, so the shards share it.
class request_mix {
 public:
  struct entry {
    std::string text;
    bool is_head;  ///< Then the reply has no body, whatever its headers say.
    std::uint64_t weight_so_far;
  };

  /// There must be at least one.
  explicit request_mix(std::span<const http_request> requests);

  /// Depends on nothing but its arguments, so no connection has to remember what it sent.
  [[nodiscard]] const entry& pick(std::uint64_t connection, std::uint64_t number) const noexcept;
  [[nodiscard]] std::size_t largest() const noexcept { return largest_; }

 private:
  std::vector<entry> entries_;
  std::size_t largest_ = 0;
};

}  // namespace load
