// Who is in which room, on one shard.
#pragma once

#include <pinshard/sched/channel.hpp>
#include <pinshard/sched/event.hpp>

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
  static constexpr std::size_t most_rooms = 1000;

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
  static constexpr std::size_t most_unsent_lines = 256;

  member(rooms& here, std::string room);
  member(member&&) = delete;
  member& operator=(member&&) = delete;
  ~member();

  [[nodiscard]] const std::string& room() const { return room_; }

  pinshard::channel<line> inbox{most_unsent_lines};
  /// Set when a line found the inbox full. No later line gets in, so none is ever skipped.
  pinshard::event fell_behind;

 private:
  rooms* here_;
  std::string room_;
};

}  // namespace chat
