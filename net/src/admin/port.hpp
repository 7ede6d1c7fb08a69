// The admin port: an HTTP server with a thread of its own, so that no shard can hold it up.
#pragma once

#include "subject.hpp"

#include <pinshard/net/address.hpp>
#include <pinshard/sched/runtime.hpp>

#include <memory>
#include <thread>

namespace pinshard::detail::admin {

/// It must end before the shards that it shows stop.
class port {
 public:
  /// Returns once it listens. Like any listener, it is handed on at a restart.
  static result<std::unique_ptr<port>> open(const address& local, subject shown);

  port(subject shown, runtime own) noexcept : subject_(std::move(shown)), own_(std::move(own)) {}

  /// On any thread. Stops accepting, so that a successor gets all that comes from now on.
  void retire() noexcept { serving_.request_stop(); }

 private:
  subject subject_;
  runtime own_;
  std::jthread serving_;
};

}  // namespace pinshard::detail::admin
