// An echo server whose every shard always has jobs waiting for a slice.
#include <pinshard/net/app.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/job.hpp>

namespace {

using namespace pinshard;

constexpr unsigned jobs_per_shard = 64;

job<> compute_for_ever() {
  for (volatile unsigned hash = 0;; co_await checkpoint()) {
    for (unsigned i = 0; i < 2000; ++i) hash = (hash * 31) + i;
  }
}

task<> echo(tcp::connection& peer) {
  for (;;) {
    buffer data = co_await peer.read().or_fail();
    if (data.empty()) co_return;
    co_await peer.write(std::move(data)).or_fail();
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run_app(argc, argv, [](app& running) {
    for (unsigned i = 0; i < jobs_per_shard * shard_count(); ++i) running.spawn(compute_for_ever);
    return tcp::serve(running.listen_address(), echo);
  });
}
