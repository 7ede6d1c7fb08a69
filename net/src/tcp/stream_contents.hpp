// All that a stream is while it passes from one shard to another.
#pragma once

#include <pinshard/net/tcp/connection.hpp>
#include <pinshard/reactor/detail/buffer_queue.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>

#include <memory>

namespace pinshard::detail {

struct packed_layer;

/// It is in no driver and on no budget, so any thread may own it.
struct stream_contents {
  descriptor socket;
  buffer_queue input;
  buffer_queue output;
  /// Those that are not the socket's own.
  tcp::options settings;
  /// The stream that lay on this one, if there was one.
  std::unique_ptr<packed_layer> layer;
};

struct packed_layer {
  packed_layer() = default;
  packed_layer(packed_layer&&) = delete;
  packed_layer& operator=(packed_layer&&) = delete;
  virtual ~packed_layer() = default;

  /// Makes the successor, which then has `contents` to unpack.
  virtual tcp::connection cover(tcp::connection below) = 0;

  /// It has no socket.
  stream_contents contents;
};

}  // namespace pinshard::detail
