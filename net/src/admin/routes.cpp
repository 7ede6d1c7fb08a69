// None of these changes anything in the server.
#include "routes.hpp"

#include "../diagnosis/task_tree.hpp"
#include "../text.hpp"
#include "timeline.hpp"

#include <pinshard/net/units.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/time.hpp>

#include <fmt/format.h>

namespace pinshard::detail::admin {
namespace {

constexpr std::size_t max_task_lines = 1000;

constexpr std::string_view contents = R"(/metrics          for Prometheus
/health           200 while the server serves and no shard is stalled
/stats            the metrics as JSON
/tasks            the live tasks and jobs
/trace?seconds=N  a timeline for Perfetto
)";

template <class Maker>
http::handler at_once(Maker make) {
  return [make](http::request& /*asked*/) -> task<http::response> { co_return make(); };
}

}  // namespace

routes::routes(subject& shown)
    : subject_(&shown), for_tasks_(shown.shards()), for_traces_(shown.shards()) {
  router_.get("/", at_once([] { return http::text(contents); }));
  router_.get("/health", at_once([this] { return health(); }));
  router_.get("/stats", [this](http::request& /*asked*/) { return stats(); });
  router_.get("/metrics", [this](http::request& /*asked*/) { return metrics(); });
  router_.get("/tasks", [this](http::request& /*asked*/) { return tasks(); });
  router_.get("/trace", [this](http::request& asked) { return trace(asked); });
}

task<http::response> routes::answer(http::request& asked) {
  http::response reply = co_await router_(asked).or_fail();
  // So that idle clients use up none of the few places, and delay no exit.
  reply.set_header("Connection", "close");
  reply.set_header("Cache-Control", "no-store");
  co_return reply;
}

http::response routes::health() const {
  if (const phase present = subject_->program().present_phase(); present != phase::serving) {
    return http::text(fmt::format("{}\n", name_of(present)), 503);
  }
  for (unsigned shard = 0; shard != subject_->shards().size(); ++shard) {
    if (const duration held = subject_->stalls().stalled_for(shard); held != 0ns) {
      return http::text(fmt::format("shard-{} has been stalled for {}ms\n", shard, held / 1ms),
                        503);
    }
  }
  return http::text("ok\n");
}

/// A page can be long, and /health must not wait for it.
task<std::string> routes::write_aside(std::function<std::string()> write) {
  const auto turn = co_await writing_.lock().or_fail();
  co_return co_await run_blocking(std::move(write)).or_fail();
}

task<http::response> routes::stats() {
  const reading found = subject_->read();
  co_return http::json(co_await write_aside([&] { return as_stats(found); }).or_fail());
}

task<http::response> routes::metrics() {
  const reading found = subject_->read();
  const std::string page = co_await write_aside([&] { return as_metrics(found); }).or_fail();
  co_return http::response(200, "text/plain; version=0.0.4; charset=utf-8", page);
}

task<http::response> routes::tasks() {
  const auto by_shard = std::make_shared<std::vector<census>>(subject_->shards().size());
  const auto count = [by_shard](shard& here) {
    (*by_shard)[here.index()] = census::of_this_shard();
  };
  const std::vector<bool> answered = co_await for_tasks_.ask_all(count).or_fail();

  std::string text;
  std::vector<census> taken;
  for (std::size_t shard = 0; shard != answered.size(); ++shard) {
    if (answered[shard]) {
      taken.push_back(std::move((*by_shard)[shard]));
    } else {
      text +=
          fmt::format("shard-{} has not answered for {}, so its tasks are missing: see the log\n",
                      shard, format_duration(inquirer::patience));
    }
  }
  const auto draw = [&] {
    for (const std::string& line : draw_task_tree(taken, max_task_lines)) {
      text += escaped(line) + "\n";
    }
    return text;
  };
  co_return http::text(co_await write_aside(draw).or_fail());
}

task<http::response> routes::trace(http::request& asked) {
  for (const auto& [name, value] : asked.queries()) {
    if (name != "seconds") {
      co_return http::text(
          fmt::format("unknown parameter {}: write /trace?seconds=N\n", in_quotes(name)), 400);
    }
  }
  const result<double> seconds =
      parse_number(asked.query("seconds").value_or("1"), 0.001, in_seconds(longest_trace));
  if (!seconds) co_return http::text(seconds.error().during("seconds").message() + "\n", 400);
  std::optional<semaphore::permit> turn = tracing_.try_acquire();
  if (!turn) {
    const auto left = std::chrono::ceil<std::chrono::seconds>(std::max(trace_ends_ - now(), 1ns));
    co_return http::text(
        fmt::format("another trace is under way: try again in {}s\n", left.count()), 409);
  }
  const auto length = std::chrono::round<duration>(std::chrono::duration<double>(*seconds));
  trace_ends_ = now() + length;
  co_return co_await record_timeline(*subject_, for_traces_, length, *std::move(turn)).or_fail();
}

}  // namespace pinshard::detail::admin
