// Runs a program from its start hook to its stop hook.
#include "app_life.hpp"

#include <pinshard/net/log.hpp>

namespace pinshard {

void app::start_in_background(task<> work, const void* caller) {
  life_->start_in_background(std::move(work), caller);
}

void app::stop() noexcept {
  life_->stop();
}

bool app::serves_tls() const noexcept {
  return life_->serves_tls();
}

namespace detail {

task<> app_life::run() {
  background_.resize(shard_count());
  note((co_await with_group([this](task_group& both) -> task<> {
         foreground_ = &both;
         both.spawn([this] { return shielded(run_background()); });
         note((co_await run_foreground()).error());
         ending_ = true;
         main_ended_.set();
       })).error());

  if (started_ && options_->on_stop) {
    const auto stop_hook = [this] { return options_->on_stop(app_); };
    const auto bounded = [&] { return within(settings_->servers.drain_timeout, stop_hook); };
    note((co_await shielded(bounded)).error().during("in the stop hook"));
  }
  if (first_failure_) co_await fail(first_failure_);
}

task<> app_life::run_foreground() {
  co_await all_hosts_ready_.wait().or_fail();
  if (options_->on_start) co_await options_->on_start(app_).or_fail();
  started_ = true;
  co_await (*main_)(app_).or_fail();
}

task<> app_life::run_background() {
  return with_group([this](task_group& hosts) -> task<> {
    hosts.spawn([this] { return on_every_shard([this] { return host_background(); }); });
    co_await main_ended_.wait().or_fail();
    hosts.cancel();
  });
}

task<> app_life::host_background() {
  local_server_defaults() = settings_->servers;
  return with_group([this](task_group& background) -> task<> {
    background_[this_shard()] = &background;
    const auto report_ready = [this] {
      if (++hosts_ready_ == shard_count()) all_hosts_ready_.set();
    };
    // Each of these can only be cancelled, which is what ends a host.
    (void)co_await call_on(0, report_ready);
    (void)co_await sleep_for(forever);
    background_[this_shard()] = nullptr;
  });
}

void app_life::start_in_background(task<> work, const void* caller) {
  // Shards stop at different moments, so a caller cannot know that it is too late.
  if (task_group* host = background_[this_shard()]) {
    host->spawn_from(caller, &app_life::supervise, this, std::move(work));
  }
}

/// A failure stops the main task and leaves the host standing, for handlers that still spawn.
task<> app_life::supervise(task<> work) {
  const error failure = (co_await std::move(work)).error();
  if (!failure || failure == errc::cancelled) co_return;
  co_await shielded(call_on(0, [&] {
    note(failure.during("in a background task"));
    ending_ = true;
    foreground_->cancel();
  })).or_fail();
}

void app_life::note(error failure) {
  if (!failure || failure == errc::cancelled) return;
  if (first_failure_) {
    log_error("also while stopping: {}", failure);
  } else {
    first_failure_ = std::move(failure);
  }
}

}  // namespace detail
}  // namespace pinshard
