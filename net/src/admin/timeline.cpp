// Each shard is a thread of the trace, and each event a slice on it.
#include "timeline.hpp"

#include "../diagnosis/short_name.hpp"

#include <pinshard/sched/detail/trace_log.hpp>
#include <pinshard/sched/time.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <iterator>
#include <map>

namespace pinshard::detail::admin {
namespace {

using kind = trace_event::kind;
using logs = std::vector<std::shared_ptr<trace_log>>;

constexpr std::size_t bytes_per_write = std::size_t{64} * 1024;
/// A shard that is not stalled begins its trace much sooner.
constexpr duration late_start = 50ms;

struct recording {
  std::string program;
  time_point began;
  time_point ended;
  logs by_shard;
  std::vector<bool> answered{};
};

/// Only names from the source go in here, so whatever needs escaping can just as well go.
std::string json_string(std::string text) {
  std::ranges::replace_if(
      text,
      [](unsigned char each) { return each < ' ' || each > '~' || each == '"' || each == '\\'; },
      '?');
  return '"' + text + '"';
}

class timeline_writer {
 public:
  explicit timeline_writer(const recording& whole) : whole_(&whole) {
    add(R"({{"displayTimeUnit":"ns","traceEvents":[)"
        "\n"
        R"({{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})",
        process_, json_string(whole.program));
  }

  void begin_shard(std::size_t index) {
    thread_ = index + 1;  // Perfetto takes thread 0 for the kernel's idle one
    written_until_ = whole_->began;
    add_event("M", R"("name":"thread_name","args":{{"name":"shard-{}"}})", index);
  }

  void add(const trace_event& event) {
    if (event.what == kind::steal) {
      add_event("i", R"("ts":{:.3f},"s":"t","cat":"steal","name":"steal","args":{{"jobs":{}}})",
                microseconds(event.began - whole_->began), event.jobs);
    } else {
      add_slice(event.began, event.ended, fields_of(event));
    }
  }

  /// For the time that the shard's events do not cover.
  void add_gap(std::string_view name, time_point until) {
    add_slice(written_until_, until, fmt::format(R"("cat":"gap","name":"{}")", name));
  }

  void finish() { text_ += "\n]}\n"; }
  [[nodiscard]] std::size_t size() const noexcept { return text_.size(); }
  std::string take() { return std::exchange(text_, {}); }

 private:
  static double microseconds(duration span) { return static_cast<double>(span.count()) / 1e3; }

  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
  }

  template <class... Args>
  void add_event(const char* type, fmt::format_string<Args...> fields, Args&&... args) {
    add(",\n{{\"ph\":\"{}\",\"pid\":{},\"tid\":{},", type, process_, thread_);
    add(fields, std::forward<Args>(args)...);
    text_ += '}';
  }

  /// Slices of one thread must not overlap.
  void add_slice(time_point began, time_point ended, std::string_view fields) {
    began = std::max(began, written_until_);
    ended = std::min(ended, whole_->ended);
    if (ended <= began) return;
    written_until_ = ended;
    add_event("X", R"("ts":{:.3f},"dur":{:.3f},{})", microseconds(began - whole_->began),
              microseconds(ended - began), fields);
  }

  const std::string& fields_of(const trace_event& event) {
    static constexpr std::array names{"task", "job", "steal", "io", "spin", "wait", "park"};
    const std::source_location& place = event.function;
    const auto [found, is_new] =
        fields_.try_emplace({event.what, place.function_name(), place.line()});
    std::string& fields = found->second;
    if (!is_new) return fields;
    const char* category = names.at(std::to_underlying(event.what));
    if (place.line() == 0) return fields = fmt::format(R"("cat":"{0}","name":"{0}")", category);
    return fields = fmt::format(R"("cat":"{}","name":{},"args":{{"at":{}}})", category,
                                json_string(short_name(place.function_name())),
                                json_string(short_place(place.file_name(), place.line())));
  }

  const recording* whole_;
  pid_t process_ = getpid();
  std::size_t thread_ = 0;
  time_point written_until_;
  std::map<std::tuple<kind, const void*, unsigned>, std::string> fields_;
  std::string text_;
};

task<> write(const recording& whole, http::body_writer& out) {
  timeline_writer text(whole);
  for (std::size_t index = 0; index != whole.by_shard.size(); ++index) {
    const trace_log& log = *whole.by_shard[index];
    text.begin_shard(index);
    const auto events = log.events();
    if (!events.empty() && events.front().began - whole.began > late_start) {
      text.add_gap("stalled", events.front().began);
    }
    for (const trace_event& event : events) {
      text.add(event);
      if (text.size() >= bytes_per_write) co_await out.write(text.take()).or_fail();
    }
    if (log.full()) {
      text.add_gap("not traced: too many events", whole.ended);
    } else if (!whole.answered[index]) {
      text.add_gap("stalled", whole.ended);
    }
  }
  text.finish();
  co_await out.write(text.take()).or_fail();
}

}  // namespace

task<http::response> record_timeline(const subject& traced, inquirer& shards, duration length,
                                     semaphore::permit turn) {
  const std::size_t count = traced.shards().size();
  logs by_shard;
  while (by_shard.size() != count) {
    by_shard.push_back(std::make_shared<trace_log>(max_trace_events / count));
  }
  const time_point began = now();
  recording whole{.program = traced.program().name,
                  .began = began,
                  .ended = began + length,
                  .by_shard = by_shard};
  const auto start = [by_shard, until = whole.ended](shard& here) {
    const std::shared_ptr<trace_log>& log = by_shard[here.index()];
    log->begin(here.tally(), until);
    here.trace_into(log);
  };
  co_await shards.ask_all(start).or_fail();
  co_await sleep_until(whole.ended).or_fail();
  // A shard notes a sleep only when it wakes.
  whole.answered = co_await shards.ask_all([](shard& /*woken*/) {}).or_fail();

  http::response reply(200, "application/json",
                       [whole = std::move(whole), turn = std::move(turn)](http::body_writer& out) {
                         return write(whole, out);
                       });
  reply.set_header("Content-Disposition", "attachment; filename=trace.json");
  co_return reply;
}

}  // namespace pinshard::detail::admin
