// Builds the shards of a runtime that has no threads.
#include <pinshard/sched/detail/threadless_runtime.hpp>

#include "runtime_commons.hpp"
#include "shard_options.hpp"
#include "stealing/job_scheduler.hpp"

#include <pinshard/reactor/detail/check_range.hpp>

namespace pinshard::detail {
namespace {

/// As on a machine where so many cores share a cache.
constexpr unsigned shards_to_a_cache = 8;

victim_tiers victims_of(unsigned thief, unsigned shards) {
  victim_tiers tiers(2);
  for (unsigned other = 0; other != shards; ++other) {
    const bool near = other / shards_to_a_cache == thief / shards_to_a_cache;
    if (other != thief) tiers[near ? 0 : 1].push_back(other);
  }
  return tiers;
}

}  // namespace

result<std::unique_ptr<threadless_runtime>> threadless_runtime::make(const runtime_options& options,
                                                                     const stand_ins& parts) {
  if (error wrong = check_range("the number of shards", options.shards.value_or(0), 1,
                                runtime_options::max_shards)) {
    return wrong;
  }
  if (error wrong = check(options)) return wrong;
  return std::unique_ptr<threadless_runtime>(new threadless_runtime(options, parts));
}

threadless_runtime::threadless_runtime(const runtime_options& options, const stand_ins& parts)
    : commons_(new runtime_commons{.blocking{options.blocking_threads, {}}}),
      shards_(options.shards.value_or(0)),
      stop_messages_(shards_.size()) {
  commons_->blocking.do_without_threads(parts.start_thread);
  const auto count = static_cast<unsigned>(shards_.size());
  const auto team = std::make_shared<job_team>(count);
  for (unsigned index = 0; index != count; ++index) {
    job_setup jobs = options.steal ? job_setup{team, index, victims_of(index, count)}
                                   : job_setup{std::make_shared<job_team>(1)};
    jobs.slice = options.slice;
    auto& made = shards_[index] =
        std::make_unique<shard>(setup_of(index, options, shards_, *commons_), std::move(jobs));
    made->attach(parts.make_driver(*made));
  }
}

threadless_runtime::~threadless_runtime() = default;

void threadless_runtime::request_stop(duration grace) noexcept {
  for (std::size_t index = 0; index != shards_.size(); ++index) {
    stop_messages_[index].grace = grace;
    shards_[index]->post_from_anywhere(stop_messages_[index]);
  }
}

}  // namespace pinshard::detail
