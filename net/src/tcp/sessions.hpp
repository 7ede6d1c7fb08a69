// The connections that one server has on one shard, each with its handler.
#pragma once

#include <pinshard/net/tcp/server.hpp>
#include <pinshard/sched/detail/census.hpp>
#include <pinshard/sched/event.hpp>

#include <cstddef>

namespace pinshard::detail {

class reception;

/// Made, used and destroyed on one shard.
class sessions final : private task_source {
 public:
  sessions(tcp::handler serve_one, reception& server) noexcept;
  sessions(sessions&&) = delete;
  sessions& operator=(sessions&&) = delete;
  ~sessions();

  /// Starts a handler for a connection that admission has counted on this shard.
  void start(tcp::connection peer);

  /// Asks every session to finish, and says whether all did by the deadline.
  task<bool> drain(time_point deadline);
  /// After drain(): cancels those that are left, and gives the number that had work in progress.
  std::size_t cut_off_the_rest() noexcept;
  /// Ends when every session has. Gives the number cut off meanwhile, as they came back from a
  /// move.
  task<std::size_t> finish();

 private:
  class session;

  void report_to(census& taking) const override;

  tcp::handler serve_one_;
  reception* server_;
  mutable intrusive_list<session> live_;
  event emptied_;
  bool rebalances_;
  bool secures_;
  bool draining_ = false;
  time_point drain_began_;
  std::size_t cut_off_ = 0;
};

}  // namespace pinshard::detail
