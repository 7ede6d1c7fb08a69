// Starts, runs and joins the shards' threads.
#include "shard_threads.hpp"

#include "shard_options.hpp"

#include <pinshard/sched/detail/signal_mask.hpp>

#include <pthread.h>

#include <future>
#include <string>

namespace pinshard::detail {
namespace {

/// A seccomp profile may refuse with any errno, so this names the failures that are not refusals.
bool epoll_would_help(const error& failure) noexcept {
  return failure != errc::invalid_argument && failure != std::errc::too_many_files_open &&
         failure != std::errc::too_many_files_open_in_system;
}

void run_until_stopped(shard& mine) noexcept {
  shard::set_current(&mine);
  for (mine.step(); !mine.stopped(); mine.step()) mine.wait();
  mine.finish();
  shard::set_current(nullptr);
}

}  // namespace

shard_threads::shard_threads(placement plan, const runtime_options& options)
    : plan_(std::move(plan)),
      commons_{.blocking{options.blocking_threads, plan_.usable_cpus}},
      shards_(plan_.seats.size()) {
  if (options.steal) team_ = std::make_shared<job_team>(static_cast<unsigned>(shards_.size()));
}

shard_threads::~shard_threads() {
  stop(0ns);
}

shard& shard_threads::at(unsigned index) const noexcept {
  return shards_.front()->sibling(index);
}

job_setup shard_threads::job_setup_for(unsigned index, const topology& machine,
                                       duration slice) const {
  if (!team_) return {.team = std::make_shared<job_team>(1), .slice = slice};
  return {.team = team_,
          .place = index,
          .victims = machine.neighbours_by_distance(plan_.seats, index),
          .slice = slice};
}

result<std::unique_ptr<driver>> shard_threads::make_driver(const driver_options& options,
                                                           shard_counters& tally) {
  if (options.backend == backend::epoll) return make_epoll_driver(tally);
  auto made = make_uring_driver(options, tally);
  if (!made && epoll_would_help(made.error())) {
    const std::scoped_lock lock(refusing_);
    uring_refusal_ = made.error();
  }
  return made;
}

result<> shard_threads::build_shard(unsigned index, const topology& machine,
                                    const runtime_options& options) {
  pthread_setname_np(pthread_self(), ("shard-" + std::to_string(index)).c_str());
  if (result<> bound = machine.bind_this_thread(plan_.seats[index]); !bound) return bound;

  shard_setup setup = setup_of(index, options, shards_, commons_);
  if (plan_.crowded) setup.spin = options.spin.value_or(0ns);
  auto made = std::make_unique<shard>(setup, job_setup_for(index, machine, options.slice));
  auto io = make_driver(options.driver, made->tally());
  if (!io) return std::move(io).error();
  made->attach(*std::move(io));
  shards_[index] = std::move(made);
  return {};
}

result<> shard_threads::start(const topology& machine, const runtime_options& options) {
  const signals_blocked inherited;
  std::vector<std::future<result<>>> reports;
  reports.reserve(shards_.size());
  error first_failure;
  try {
    for (unsigned index = 0; index < shards_.size(); ++index) {
      std::packaged_task<result<>()> build(
          [&, index] { return build_shard(index, machine, options); });
      auto report = build.get_future();
      threads_.emplace_back([this, index, build = std::move(build)]() mutable {
        build();
        if (shards_[index]) run_until_stopped(*shards_[index]);
      });
      reports.push_back(std::move(report));
    }
  } catch (const std::system_error& refusal) {
    first_failure =
        error(refusal.code(), "cannot start a shard's thread (" + refusal.code().message() +
                                  "): use fewer shards, or raise ulimit -u");
  }
  // All of them first: they still use the arguments, and get() may throw.
  for (auto& report : reports) report.wait();
  for (auto& report : reports) {
    if (result<> built = report.get(); !built && !first_failure) first_failure = built.error();
  }
  if (!first_failure) commons_.gate->open(*shards_.front());
  return first_failure;
}

void shard_threads::stop(duration grace) noexcept {
  // Before the lock, whose holder would be waiting for this very thread.
  const shard* here = shard::current_or_null();
  require(here == nullptr || &here->commons() != &commons_,
          "a runtime cannot be stopped from one of its own shards");
  require(!commons_.blocking.owns_this_thread(),
          "a runtime cannot be stopped from one of its own blocking calls");

  const std::scoped_lock lock(stopping_);
  commons_.gate->close();
  std::vector<stop_message> messages(threads_.size());
  for (std::size_t index = 0; index < threads_.size(); ++index) {
    messages[index].grace = grace;
    if (shards_[index]) shards_[index]->post_from_anywhere(messages[index]);
  }
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
  commons_.blocking.stop();
}

}  // namespace pinshard::detail
