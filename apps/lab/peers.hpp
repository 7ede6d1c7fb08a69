// Asks the lab's other processes.
#pragma once

#include <pinshard/net/address.hpp>
#include <pinshard/sched/task.hpp>

#include <string>

namespace lab {

/// The body of the reply to `GET target`. Any status but 200 is a failure.
pinshard::task<std::string> ask_peer(pinshard::address peer, std::string target);

}  // namespace lab
