// Where a shard keeps its defaults.
#include "server_defaults.hpp"

#include <pinshard/sched/detail/shard.hpp>

namespace pinshard::detail {
namespace {

struct defaults_service final : shard_service {
  explicit defaults_service(shard& /*home*/) noexcept {}
  server_defaults values;
};

}  // namespace

server_defaults& local_server_defaults() {
  return shard::current().service<defaults_service>().values;
}

}  // namespace pinshard::detail
