// Sends commands to Redis through hiredis, waiting on the shard's loop.
#pragma once

#include "redis_location.hpp"

#include <pinshard/sched/shared_channel.hpp>
#include <pinshard/sched/task.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace pinshard::detail {

/// The parts that a reply does not have are empty, and a nil has none.
struct redis_reply {
  std::int64_t number = 0;
  std::string text;
  std::vector<redis_reply> elements;
};

using redis_command = std::vector<std::string>;

class redis_connection;

}  // namespace pinshard::detail

/// Between two commands, no shard's ring knows of it.
template <>
inline constexpr bool pinshard::enable_sendable<pinshard::detail::redis_connection> = true;

namespace pinshard::detail {

/// For the tasks of all shards. One that gets one of the few connections sends every command that
/// is waiting along with its own, so a burst costs a few round trips and not one for each command.
/// A connection is made when it is needed, so the cache's back-off is also that of reconnecting.
class redis_client {
 public:
  explicit redis_client(redis_location server);
  redis_client(redis_client&&) = delete;
  redis_client& operator=(redis_client&&) = delete;
  ~redis_client();

  /// An error from Redis is a failure. Cancellation ends the call, and the command may have run.
  /// The commands that were sent along with it then fail with errc::timed_out.
  task<redis_reply> call(redis_command command);

 private:
  struct request;
  using batch = std::vector<std::shared_ptr<request>>;

  /// Empty if another task has taken `own`.
  batch take_batch_with(const std::shared_ptr<request>& own);
  task<> carry(std::unique_ptr<redis_connection>& connection, batch requests);
  task<> exchange(std::unique_ptr<redis_connection>& connection, const batch& requests);

  redis_location server_;
  shared_channel<std::unique_ptr<redis_connection>> idle_;  // null for one that is not connected
  std::mutex lock_;                                         // for unsent_
  batch unsent_;
};

}  // namespace pinshard::detail
