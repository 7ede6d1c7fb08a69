// The watching thread, and its reports.
#include "stall_detector.hpp"

#include "../bell.hpp"
#include "short_name.hpp"
#include "stacks.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/detail/signal_mask.hpp>

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>

namespace pinshard::detail {
namespace {

using std::chrono::steady_clock;

constexpr unsigned looks_per_threshold = 4;
constexpr int reports_at_once = 5;
constexpr duration between_reports = 12s;
constexpr std::size_t max_lines = 40;

/// Never destroyed, since a shard may be about to post it when the detector ends.
sem_t& bell() {
  static sem_t* const only = [] {
    auto* made = new sem_t;
    sem_init(made, 0, 0);
    return made;
  }();
  return *only;
}

/// Down to the shard's loop or to where it resumes a coroutine, below which all stacks are alike.
std::vector<std::string> describe(const call_stack& stack, const program_image& image) {
  std::vector<std::string> lines;
  for (const std::uintptr_t address : stack) {
    for (const code_place& place : image.places_at(address)) {
      const bool is_loop = place.function.starts_with("pinshard::detail::shard::run_") ||
                           place.function.ends_with("::coroutine_handle::resume") ||
                           place.function == "pinshard::detail::shard::step";
      if (lines.size() == max_lines || (is_loop && !lines.empty())) return lines;
      lines.push_back(place.function);
      if (!place.path.empty()) lines.back() += " at " + short_place(place.path, place.line);
    }
  }
  return lines;
}

}  // namespace

stall_detector::stall_detector(const runtime& shards, duration threshold)
    : threshold_(threshold), shards_(shards.shard_count()) {
  if (threshold == forever) return;
  for (unsigned index = 0; index != shards_.size(); ++index) {
    const result<> met = shards.handle().run_on(index, [&one = shards_[index]] {
      one.target = &shard::current();
      one.thread = gettid();
      allow_stack_samples();
    });
    require(static_cast<bool>(met), "a stall detector needs a runtime that is running");
  }
  const signals_blocked inherited;
  thread_ = std::thread([this] { watch(); });
  pthread_setname_np(thread_.native_handle(), "stalls");
}

stall_detector::~stall_detector() {
  if (!thread_.joinable()) return;
  ending_ = true;
  sem_post(&bell());
  thread_.join();
}

std::uint64_t stall_detector::stalls(unsigned shard) const noexcept {
  return shards_[shard].stalls;
}

duration stall_detector::stalled_for(unsigned shard) const noexcept {
  return shards_[shard].stalled_for;
}

void stall_detector::expect_drain_within(duration timeout) noexcept {
  const moment now = steady_clock::now();
  drain_due_ = now + std::min(timeout, moment::max() - now);
}

// A shard that wakes just as it is asked to ring may miss that, since it uses no fence. So the long
// sleep begins only one look later, by when its turn shows.
void stall_detector::watch() {
  for (bool asked_to_ring = false; !ending_;) {
    bool all_idle = true;
    for (watched& each : shards_) all_idle &= look_at(each);
    if (all_idle && asked_to_ring) {
      sem_wait(&bell());
      asked_to_ring = false;
      continue;
    }
    asked_to_ring = all_idle;
    if (all_idle) {
      for (watched& each : shards_) each.target->post_on_waking(bell());
    }
    // The bell may ring early, so that proves nothing about the time.
    const moment next_look = steady_clock::now() + (threshold_ / looks_per_threshold);
    while (!ending_ && steady_clock::now() < next_look) await_bell(bell(), next_look);
  }
}

// It counts looks as well as time, so that a process that was stopped as a whole has had no stall.
bool stall_detector::look_at(watched& one) {
  const moment now = steady_clock::now();
  const bool idle = one.target->load().idle();
  const std::uint64_t turns = one.target->tally()[shard_counter::turns];
  const bool moved = std::exchange(one.turns, turns) != turns;
  if (moved || idle) {
    if (std::exchange(one.reported, false)) {
      log_warning("shard-{} goes on, after a stall of about {}ms", one.target->index(),
                  (now - one.last_moved) / 1ms);
    }
    if (std::exchange(one.report_owed, false)) ++unreported_;
    one.looks_in_vain = 0;
    one.last_moved = now;
    one.stalled_for = 0ns;
    return !moved;
  }
  if (++one.looks_in_vain < looks_per_threshold) return false;
  one.stalled_for = now - one.last_moved;
  if (one.looks_in_vain == looks_per_threshold) {
    ++one.stalls;
    one.report_owed = true;
  }
  if (now >= drain_due_.load() && !std::exchange(one.blamed_for_drain, true)) {
    log_warning("the stop is past --drain-timeout, and cannot end while shard-{} is stalled",
                one.target->index());
    report(one);
  }
  // One that lasts gets its turn, however many came before it.
  if (one.report_owed && may_report(now)) report(one);
  return false;
}

bool stall_detector::may_report(moment now) {
  if (!log_enabled(log_level::warning)) return false;
  if (reports_paid_until_ > now + ((reports_at_once - 1) * between_reports)) return false;
  reports_paid_until_ = std::max(reports_paid_until_, now) + between_reports;
  return true;
}

void stall_detector::report(watched& one) {
  one.report_owed = false;
  const program_image image;
  const std::optional<call_stack> blocked = stack_of_blocked(one.thread, image);
  call_stack stack = blocked ? *blocked : stack_of_running(one.thread);
  const bool over =
      one.target->tally()[shard_counter::turns] != one.turns || one.target->load().idle();
  if (over) stack.clear();
  const std::vector<std::string> lines = describe(stack, image);

  const char* holder = blocked ? "it is blocked in" : "it is running";
  if (lines.empty()) holder = over ? "it went on before its stack was" : "its stack could not be";
  log_warning("shard-{} has been stalled for {}ms (--stall-time): {}{}", one.target->index(),
              one.stalled_for.load() / 1ms, holder, lines.empty() ? " taken" : "");
  for (const std::string& line : lines) log_warning("    {}", line);
  if (unreported_ != 0) {
    log_warning("{} earlier stalls were only counted", std::exchange(unreported_, 0));
  }
  one.reported = !over;
}

}  // namespace pinshard::detail
