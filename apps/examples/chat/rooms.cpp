// Lets members in and out, and puts each line in their inboxes.
#include "rooms.hpp"

namespace chat {

bool rooms::can_join(const std::string& room) const {
  return members_.size() < most_rooms || members_.contains(room);
}

void rooms::deliver(const std::string& room, const line& said) {
  const auto found = members_.find(room);
  if (found == members_.end()) return;
  for (member* each : found->second) {
    if (each->inbox.try_send(said)) continue;
    each->inbox.close();
    each->fell_behind.set();
  }
}

member::member(rooms& here, std::string room) : here_(&here), room_(std::move(room)) {
  here_->members_[room_].insert(this);
}

member::~member() {
  const auto own = here_->members_.find(room_);
  own->second.erase(this);
  if (own->second.empty()) here_->members_.erase(own);
}

}  // namespace chat
