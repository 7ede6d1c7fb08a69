// Lets members in and out, and puts each line in their inboxes.
#include "rooms.hpp"

namespace chat {

bool rooms::can_join(const std::string& room) const {
  return members_.size() < max_rooms || members_.contains(room);
}

void rooms::deliver(const std::string& room, const line& said) {
  const auto found = members_.find(room);
  if (found == members_.end()) return;
  for (member* each : found->second) each->put(said);
}

member::member(rooms& here, std::string room) : here_(&here), room_(std::move(room)) {
  here_->members_[room_].insert(this);
  keeping_up.set();
}

member::~member() {
  const auto own = here_->members_.find(room_);
  own->second.erase(this);
  if (own->second.empty()) here_->members_.erase(own);
}

void member::put(const line& said) {
  unsent_bytes_ += said->size() + overhead;
  if (unsent_bytes_ > few_bytes) keeping_up.reset();
  if (unsent_bytes_ <= max_bytes && inbox_.try_send(said)) return;
  inbox_.close();
  fell_behind.set();
}

pinshard::task<line> member::take() {
  line said = co_await inbox_.receive().or_fail();
  unsent_bytes_ -= said->size() + overhead;
  if (unsent_bytes_ <= few_bytes) keeping_up.set();
  co_return said;
}

}  // namespace chat
