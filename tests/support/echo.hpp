// A handler that sends every byte back.
#pragma once

#include <pinshard/net/tcp.hpp>

#include <utility>

namespace pinshard::test {

inline task<> echo(tcp::connection& peer) {
  for (;;) {
    buffer data = co_await peer.read().or_fail();
    if (data.empty()) co_return;
    co_await peer.write(std::move(data)).or_fail();
  }
}

}  // namespace pinshard::test
