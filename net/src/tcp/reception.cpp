// Opens and drains a server's sessions on every shard.
#include "reception.hpp"

#include "../diagnosis/task_tree.hpp"
#include "../server_defaults.hpp"
#include "transport_choice.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/net/units.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/time.hpp>

namespace pinshard::detail {
namespace {

constexpr std::size_t max_task_lines = 50;

using sessions_by_shard = std::vector<std::unique_ptr<sessions>>;

/// Says whether it has logged anything.
bool log_cut_off(std::size_t count, duration timeout) {
  if (count == 0 || !local_server_defaults().logs_its_life) return false;
  log_warning("cut off {} connection{} that had not finished after {}", count,
              count == 1 ? "" : "s", format_duration(timeout));
  return true;
}

/// It does not wait for the handlers, since one that cannot be cancelled is just what to report.
task<> cut_off_and_report(const sessions_by_shard& draining, duration timeout) {
  // Everywhere before anything is cancelled, since a connection may be waiting for another shard.
  std::vector<census> tasks(shard_count());
  co_await on_every_shard([&] { tasks[this_shard()] = census::of_this_shard(); }).or_fail();

  std::atomic<std::size_t> cut_off = 0;
  co_await on_every_shard([&] {
    if (const auto& mine = draining[this_shard()]) cut_off += mine->cut_off_the_rest();
  }).or_fail();
  if (!log_cut_off(cut_off, timeout)) co_return;
  // If no thread can be had for it, the drain must go on all the same.
  (void)co_await run_blocking_in(lane::framework, [&tasks] {
    if (!log_enabled(log_level::warning)) return;
    for (const std::string& line : draw_task_tree(tasks, max_task_lines)) log_warning("{}", line);
  });
}

}  // namespace

task<> reception::open(const tcp::handler& serve_one) {
  return on_every_shard([this, &serve_one] {
    sessions_[this_shard()] = std::make_unique<sessions>(serve_one, *this);
  });
}

task<> reception::drain() {
  const duration timeout = settings_.drain_timeout.value_or(0ns);
  const time_point deadline = later_by(now(), timeout);
  sessions_by_shard draining(shard_count());
  std::atomic<bool> late = false;
  co_await on_every_shard([&]() -> task<> {
    const auto& mine = draining[this_shard()] = std::move(sessions_[this_shard()]);
    if (mine && !co_await mine->drain(deadline).or_fail()) late = true;
  }).or_fail();
  if (late) co_await cut_off_and_report(draining, timeout).or_fail();

  std::atomic<std::size_t> stragglers = 0;
  co_await on_every_shard([&]() -> task<> {
    const std::unique_ptr<sessions> mine = std::move(draining[this_shard()]);
    if (mine) stragglers += co_await mine->finish().or_fail();
  }).or_fail();
  log_cut_off(stragglers, timeout);
}

bool reception::take_in(stream_contents& moved, unsigned from) {
  if (!sessions_[this_shard()]) return false;
  admission_.note_move_from(from);
  start(adopt_moved(moved));
  return true;
}

void reception::note_pause(bool limited_by_open_files) {
  shard::current().tally().add(shard_counter::accept_pauses);
  if (!local_server_defaults().logs_its_life || warned_of_limit_.exchange(true)) return;
  log_warning(
      "at the limit of {} connections, so new ones wait until others leave: for more, "
      "raise --max-connections{}",
      admission_.limit(), limited_by_open_files ? " and ulimit -n" : "");
}

}  // namespace pinshard::detail
