// What the shards of one native stack have in common.
#pragma once

#include "../tcp/engine.hpp"
#include "flow_directory.hpp"
#include "frame_inbox.hpp"
#include "subnet.hpp"

#include <memory>

namespace pinshard::detail::native {

/// One machine, as the network sees it. Each shard makes a `host` on it, and it must outlive them.
struct station {
  station(std::unique_ptr<device> opened, unsigned shards, subnet own, const secrets& key,
          const native_limits& bounds = {})
      : port(std::move(opened)),
        addresses(std::move(own)),
        keys(key),
        limits(bounds),
        flows(shards, port->traits().rss_table_size),
        inboxes(shards) {}

  const std::unique_ptr<device> port;
  const subnet addresses;
  const secrets keys;
  const native_limits limits;
  flow_directory flows;
  std::vector<frame_inbox> inboxes;  // by shard
};

}  // namespace pinshard::detail::native
