// Waits for calls on files, and for the closes that nobody else waits for.
#include "calls.hpp"

#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/detail/shard.hpp>
#include <pinshard/sched/detail/strand.hpp>

#include <unistd.h>

#include <cerrno>
#include <optional>

namespace pinshard::detail {
namespace {

/// Gives nothing if the call was not made: the driver does no files, or the kernel could not start
/// a worker for it.
class driver_call final : public awaiter<driver_call, std::optional<int>>, private operation {
 public:
  explicit driver_call(const file_call& call) noexcept : call_(&call) {}
  /// Only before it is awaited, so the operation has nothing to carry over.
  driver_call(driver_call&& unused) noexcept : driver_call(*unused.call_) {}

 private:
  progress start() override {
    if (shard::current().io().call_on_file(*this, *call_)) return progress::pending;
    slot().put(outcome_);
    return progress::done;
  }

  void interrupt() noexcept override {
    interrupted_ = true;
    shard::current().io().cancel(*this);
  }

  [[nodiscard]] wait_purpose purpose() const noexcept override { return {.what = "a file"}; }
  void on_result(int value) noexcept override { outcome_ = value; }

  /// The kernel interrupts a worker as a signal would, which can show as more than one errno.
  void on_settled() noexcept override {
    if (interrupted_ && outcome_.value_or(-1) < 0) {
      complete(errc::cancelled);
    } else {
      slot().put(outcome_);
      complete();
    }
  }

  const file_call* call_;
  std::optional<int> outcome_;
  bool interrupted_ = false;
};

/// Counts a shard's closes. Each holds a descriptor, so the limit on open files bounds them.
struct pending_closes final : shard_service {
  explicit pending_closes(shard& /*home*/) noexcept {}
  [[nodiscard]] bool wound_down() const noexcept override { return count == 0; }

  std::size_t count = 0;
};

/// Owns itself.
class background_close final : public strand {
 public:
  background_close(int descriptor, pending_closes& all) noexcept
      : descriptor_(descriptor), all_(&all) {
    ++all_->count;
  }

 private:
  static task<> close(int descriptor) {
    (void)co_await perform({.what = file_call::kind::close, .descriptor = descriptor});
  }

  unstarted_task make_task() override { return frame_of(close(descriptor_)); }

  void on_finished(error /*outcome*/) noexcept override {
    --all_->count;
    delete this;
  }

  int descriptor_;
  pending_closes* all_;
};

}  // namespace

task<int> perform(file_call call) {
  const bool closes = call.what == file_call::kind::close;
  for (;;) {
    shard::current().tally().add(shard_counter::file_operations);
    std::optional<int> outcome = co_await driver_call(call).or_fail();
    if (!outcome) {
      const result<int> made = co_await run_blocking_in(lane::framework, perform_blocking, call);
      if (!made && !closes) co_return made.error();
      // With no thread to be had, to block is better than to leak the descriptor.
      outcome = made ? *made : perform_blocking(call);
    }
    if (*outcome >= 0) co_return *outcome;
    // Linux frees the number even when a close fails, so that is never tried again.
    if (*outcome != -EINTR || closes) co_return error::from_errno(-*outcome);
  }
}

void close_in_background(int descriptor) noexcept {
  shard* here = shard::current_or_null();
  if (here == nullptr) {
    ::close(descriptor);
    return;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): a destructor has nobody to tell
  here->schedule(*new background_close(descriptor, here->service<pending_closes>()));
}

}  // namespace pinshard::detail
