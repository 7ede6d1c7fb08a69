// The ranges of TCP options.
#include "settings.hpp"

#include "../server_defaults.hpp"

#include <pinshard/reactor/buffer.hpp>

namespace pinshard::detail {
namespace {

bool is_size(std::optional<std::size_t> bytes) {
  return !bytes || (*bytes >= 1 && *bytes <= buffer::max_size);
}

}  // namespace

void fill_in_queue_limits(tcp::options& settings) {
  const server_defaults& defaults = local_server_defaults();
  if (!settings.input_limit) settings.input_limit = defaults.input_limit;
  if (!settings.output_limit) settings.output_limit = defaults.output_limit;
}

result<> check(const tcp::options& settings) {
  const auto wrong = [](const char* rule) {
    return error(errc::invalid_argument, std::string("tcp::options: ") + rule);
  };
  if (!is_size(settings.input_limit) || !is_size(settings.output_limit)) {
    return wrong("input_limit and output_limit must be from 1 byte to 1 GiB");
  }
  if (!is_size(settings.kernel_receive_buffer) || !is_size(settings.kernel_send_buffer)) {
    return wrong("kernel_receive_buffer and kernel_send_buffer must be from 1 byte to 1 GiB");
  }
  if (settings.keepalive &&
      (*settings.keepalive < shortest_keepalive || *settings.keepalive > longest_keepalive)) {
    return wrong("keepalive must be from 1 second to 9 hours");
  }
  if (settings.idle_timeout && *settings.idle_timeout <= 0ns) {
    return wrong("idle_timeout must be positive; for none, use pinshard::forever");
  }
  if (settings.backlog == 0U || settings.backlog > max_backlog) {
    return wrong("backlog must be from 1 to 1000000");
  }
  if (settings.max_connections == 0U) return wrong("max_connections must be at least 1");
  return {};
}

}  // namespace pinshard::detail
