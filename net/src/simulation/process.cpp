// Does what a program's main thread, its shards' threads and its blocking threads do.
#include "process.hpp"

#include "../diagnosis/task_tree.hpp"
#include "doze.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pinshard::detail::simulation {
namespace {

constexpr unsigned usual_shards = 2;
constexpr duration grace = 30s;  // as runtime::stop()'s
constexpr std::size_t max_task_lines = 100;

// The most that each takes.
constexpr duration starting_a_thread = 100us;
constexpr duration turn = 3us;
constexpr duration taking_a_blocking_call = 200us;

}  // namespace

std::string tree_of(std::span<const census> shards) {
  std::string text;
  for (const std::string& line : draw_task_tree(shards, max_task_lines)) text += '\n' + line;
  return text;
}

process::process(world& around, ports& directory, ethernet& link, unsigned host,
                 const sim::host_options& settings, sim::body main)
    : world_(&around),
      link_(settings.stack == tcp::stack::native ? &link : nullptr),
      host_(host),
      options_(settings.runtime),
      system_(around, directory, host, settings.open_files),
      main_(0, std::move(main)) {
  options_.shards = options_.shards.value_or(usual_shards);
  options_.seed = around.lots.bits();
  main_.deliver_to(nothing_);
}

void process::start(ending on_end) {
  auto work = [this, on_end = std::move(on_end)]() mutable {
    error outcome = run();
    main_thread_ = nullptr;
    world_->time.running().set_system(nullptr);
    operating_system::use_on_this_thread(nullptr);
    on_end(std::move(outcome));
  };
  main_thread_ = &world_->time.start(fmt::format("host {}", host_), &system_,
                                     world_->lots.between(0ns, starting_a_thread), std::move(work));
}

error process::run() {
  const auto make_driver = [this](shard& home) {
    auto made = std::make_unique<simulated_driver>(*world_, system_, home.tally());
    made->serve(home, options_.slice);
    drivers_.push_back(made.get());
    return made;
  };
  const auto start_blocking_thread = [this](threadless_runtime::blocking_work make_a_call) {
    start_thread("blocking", [this, make_a_call = std::move(make_a_call)] {
      while (make_a_call()) world_->take_time(taking_a_blocking_call);
    });
  };
  auto made = threadless_runtime::make(options_, {make_driver, start_blocking_thread});
  if (!made) return made.error().during(fmt::format("starting host {}", host_));
  runtime_ = *std::move(made);
  for (unsigned index = 0; index != shards().size(); ++index) {
    start_thread(fmt::format("shard {}", index), [this, index] { run_shard(index); });
  }

  await_main();
  check_no_task_is_left();
  runtime_->request_stop(grace);
  while (other_threads_ != 0) world_->time.sleep(forever);
  check_all_is_released();
  return main_.take_failure();
}

void process::start_thread(std::string name, timeline::action work) {
  ++other_threads_;
  world_->time.start(fmt::format("host {} {}", host_, name), &system_,
                     world_->lots.between(0ns, starting_a_thread),
                     [this, work = std::move(work)]() mutable {
                       work();
                       if (--other_threads_ == 0) rouse();
                     });
}

void process::run_shard(unsigned index) noexcept {
  shard& mine = *shards()[index];
  shard::set_current(&mine);
  std::optional<doze> naps;
  if (link_ != nullptr) naps.emplace(*link_, mine, *drivers_[index]);
  for (mine.step(); !mine.stopped(); mine.step()) {
    if (naps) naps->after_step();
    world_->take_time(turn);
    drivers_[index]->set_between_steps(true);
    mine.wait();
    drivers_[index]->set_between_steps(false);
  }
  // The others may be waiting for this one before they stop.
  if (link_ != nullptr) link_->shards.tell();
  mine.finish();
  shard::set_current(nullptr);
}

void process::await_main() noexcept {
  main_.start(*this, *shards().front());
  for (bool cancelled = false; answers_due_ != 0; world_->time.sleep(forever)) {
    if (cancel_wanted_ && !std::exchange(cancelled, true) && main_.cancel()) ++answers_due_;
  }
}

void process::on_answer(remote_work::message /*answered*/) noexcept {
  --answers_due_;
  rouse();
}

void process::cancel() noexcept {
  cancel_wanted_ = true;
  rouse();
}

void process::rouse() noexcept {
  if (main_thread_ != nullptr) {
    world_->time.wake(*main_thread_, world_->lots.between(0ns, starting_a_thread));
  }
}

void process::wake_every_shard() noexcept {
  for (simulated_driver* each : drivers_) each->wake();
}

void process::check_no_task_is_left() const {
  if (std::ranges::all_of(shards(), [](auto& each) { return each->task_sources().empty(); })) {
    return;
  }
  // Stopping would only abort on whatever they hold.
  world_->fail_and_halt(describe_leak());
}

std::string process::describe_leak() const {
  std::vector<census> left;
  add_censuses(left);
  return fmt::format("a leak: tasks are left on host {}, whose body has ended{}", host_,
                     tree_of(left));
}

void process::check_all_is_released() const {
  std::size_t sockets = system_.open_count();
  for (const simulated_driver* each : drivers_) sockets += each->sockets_held();
  std::size_t bytes = 0;
  for (const auto& each : shards()) bytes += each->queue_memory().used();
  if (sockets == 0 && bytes == 0) return;
  world_->fail({errc::failed,
                fmt::format("a leak: host {} stopped with {} sockets open and {} bytes charged to "
                            "its queues",
                            host_, sockets, bytes)});
}

void process::add_censuses(std::vector<census>& to) const {
  for (const auto& each : shards()) {
    shard::set_current(each.get());
    to.push_back(census::of_this_shard());
  }
  shard::set_current(nullptr);
}

void process::add_counts(std::span<std::uint64_t, counter_count> to) const noexcept {
  for (const auto& each : shards()) {
    for (std::size_t which = 0; which != counter_count; ++which) {
      to[which] += each->tally()[static_cast<shard_counter>(which)];
    }
  }
}

wait_purpose process::purpose() const noexcept {
  return {.what = "a host", .elsewhere = main_.purpose().elsewhere};
}

std::span<const std::unique_ptr<shard>> process::shards() const noexcept {
  return runtime_ ? runtime_->shards() : std::span<const std::unique_ptr<shard>>();
}

}  // namespace pinshard::detail::simulation
