// One run of a simulation: its world, its network and its processes, and how it is judged.
#pragma once

#include "ethernet.hpp"
#include "process.hpp"

#include <memory>

namespace pinshard::detail::simulation {

class stage {
 public:
  /// The one that runs on this thread.
  [[nodiscard]] static stage& current() noexcept;
  [[nodiscard]] static sim::report run(std::uint64_t seed, const sim::options& settings,
                                       const sim::body& main);

  stage(std::uint64_t seed, bool traces) : world_(seed, traces), ethernet_(world_) {}

  [[nodiscard]] world& around() noexcept { return world_; }
  void set_faults(const sim::faults& wanted);
  /// Not yet started.
  result<std::unique_ptr<process>> make_process(unsigned host, const sim::host_options& settings,
                                                sim::body main);
  void retire(std::unique_ptr<process> ended) noexcept;

 private:
  void perform(const sim::options& settings, const sim::body& main);
  [[nodiscard]] std::string explain(timeline::halt cause, const sim::options& settings) const;
  void wind_down();
  [[nodiscard]] sim::report verdict();

  world world_;
  ports ports_;
  ethernet ethernet_;
  intrusive_list<process> processes_;
  std::unique_ptr<process> first_;
  std::array<std::uint64_t, counter_count> totals_{};
};

}  // namespace pinshard::detail::simulation
