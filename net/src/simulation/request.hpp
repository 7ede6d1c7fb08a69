// What the simulated kernel does for each kind of operation.
#pragma once

#include "kernel.hpp"

#include <pinshard/reactor/detail/driver.hpp>

#include <memory>
#include <string>
#include <vector>

namespace pinshard::detail::simulation {

/// One submission. It is attempted when it enters the kernel and after each change of its socket,
/// until it has ended.
class request {
 public:
  struct answer {
    int value = 0;
    /// If there is any, this is for operation::on_data().
    std::string data{};
  };

  static std::unique_ptr<request> accept(kernel& system, bool many, shard_counters& tally);
  static std::unique_ptr<request> connect(std::span<const std::byte> peer);
  static std::unique_ptr<request> receive(std::size_t wanted, shard_counters& tally);
  static std::unique_ptr<request> send(const buffer_queue& data, shard_counters& tally);
  static std::unique_ptr<request> poll(readiness wanted);

  request() = default;
  request(request&&) = delete;
  request& operator=(request&&) = delete;
  virtual ~request() = default;

  /// For the trace.
  [[nodiscard]] virtual std::string_view name() const noexcept = 0;
  /// Adds to `answers`, and says whether it has ended.
  [[nodiscard]] virtual bool attempt(world& around, socket& target) = 0;
  /// Halts the run if its owner has not kept what the kernel holds.
  virtual void check_memory(world& /*around*/) const noexcept {}

  /// The driver takes them after each attempt.
  std::vector<answer> answers;

 protected:
  bool end_with(int value) {
    answers.push_back({value});
    return true;
  }
};

}  // namespace pinshard::detail::simulation
