// Who is in which room, on one shard.
#pragma once

#include <pinshard/sched/channel.hpp>
#include <pinshard/sched/event.hpp>
#include <pinshard/sched/task.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace chat {

/// One copy serves every member, on every shard.
using line = std::shared_ptr<const std::string>;

class member;

/// Each shard has one, which knows only that shard's members. A room lasts while it has any.
class rooms {
 public:
  static constexpr std::size_t max_rooms = 1000;

  [[nodiscard]] bool can_join(const std::string& room) const;
  /// Waits for nobody, so a slow member holds up no other.
  void deliver(const std::string& room, const line& said);

 private:
  friend member;

  std::unordered_map<std::string, std::unordered_set<member*>> members_;
};

/// In its room for as long as it lives.
class member {
 public:
  member(rooms& here, std::string room);
  member(member&&) = delete;
  member& operator=(member&&) = delete;
  ~member();

  [[nodiscard]] const std::string& room() const { return room_; }

  void put(const line& said);
  /// Waits for a line. If it is cancelled, it takes none.
  pinshard::task<line> take();

  /// Set while few lines are unsent. A speaker waits for it, so a crowd cannot outrun the sending.
  pinshard::event keeping_up;
  /// Set when a line found the inbox full. No later line gets in, so none is ever skipped.
  pinshard::event fell_behind;

 private:
  static constexpr std::size_t few_bytes = std::size_t{64} << 10U;
  /// Room for a line from each of a crowd at once. The members share the lines' memory.
  static constexpr std::size_t max_bytes = std::size_t{4} << 20U;
  /// What a line counts for besides its text.
  static constexpr std::size_t overhead = 256;

  pinshard::channel<line> inbox_{max_bytes / overhead};
  std::size_t unsent_bytes_ = 0;
  rooms* here_;
  std::string room_;
};

}  // namespace chat
