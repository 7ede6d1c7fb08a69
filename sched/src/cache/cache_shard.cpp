// The way of a call from its own shard to the key's home, and back.
#include "cache_shard.hpp"

#include "load.hpp"

#include <pinshard/sched/shards.hpp>

#include <utility>

namespace pinshard::detail {
namespace {

erased_answer by_its_age(const cache_entry& entry, time_point when) {
  return {entry.value, entry.fresh_at(when) ? value_source::fresh : value_source::stale};
}

}  // namespace

std::optional<erased_answer> cache_shard::try_get(const erased_key& key) {
  const time_point when = now();
  const cache_entry* kept = entries_.find(key, when);
  if (kept == nullptr) return std::nullopt;
  const bool fresh = kept->fresh_at(when);
  if (!fresh && !errands_.find(key)) return std::nullopt;
  ++(fresh ? stats_.hits : stats_.stale_hits);
  return by_its_age(*kept, when);
}

task<erased_answer> cache_shard::get(erased_key key, erased_loader loader) {
  co_await check_cancelled().or_fail();
  if (closed_) co_return closed_cache();
  // Other tasks may have run since the caller tried.
  if (auto hit = try_get(key)) co_return *std::move(hit);

  const time_point asked_at = now();
  const ticket caller = new_ticket();
  std::shared_ptr<flight> errand = errands_.find(key);
  const bool starts = !errand;
  if (starts) errand = start_errand(key, std::move(loader), caller);
  const flight::passenger aboard(errand);

  const cache_entry* kept = entries_.find(key, asked_at);
  ++(kept != nullptr ? stats_.stale_hits : stats_.misses);
  if (kept != nullptr) errand->offer(*kept);

  const bool wants_the_refresh = starts && core_->options.wait_for_refresh;
  co_await (wants_the_refresh ? errand->dismissal_or_end() : errand->offer_or_end()).or_fail();
  if (!errand->ended() && errand->stale() == nullptr) co_await errand->end().or_fail();

  const result<cache_entry>& outcome = errand->outcome();
  if (errand->ended() && outcome) co_return answer_with(*outcome, caller, asked_at);
  if (const cache_entry* stale = errand->stale())
    co_return erased_answer{stale->value, value_source::stale};
  co_return outcome.error();
}

erased_answer cache_shard::answer_with(const cache_entry& entry, ticket caller,
                                       time_point asked_at) {
  if (entry.loaded_for == caller) return {entry.value, value_source::origin};
  const bool was_there = entry.may_be_kept && entry.arrived < asked_at;
  const bool stored_stale = entry.loaded_for == ticket::none && entry.on_arrival.soft_expired();
  if (was_there || stored_stale) return by_its_age(entry, asked_at);
  ++stats_.coalesced;
  return {entry.value, value_source::coalesced};
}

ticket cache_shard::new_ticket() noexcept {
  return ticket{(++tickets_ * shard_count()) + this_shard()};
}

bool cache_shard::is_home_of(const erased_key& key) const noexcept {
  return core_->home_of(key) == this_shard();
}

std::shared_ptr<flight> cache_shard::start_errand(const erased_key& key, erased_loader loader,
                                                  ticket caller) {
  return errands_.start(key, [this, caller, loader = std::move(loader)](flight* errand) mutable {
    return run_errand({errand->key(), std::move(loader), caller, this_shard(), errand});
  });
}

task<cache_entry> cache_shard::run_errand(request asked) {
  const flight& errand = *asked.errand;
  const auto at_home = [&] { return core_->local().serve(std::move(asked)); };
  cache_entry entry = co_await call_on(core_->home_of(errand.key()), at_home).or_fail();
  keep_copy(errand, entry);
  co_return entry;
}

void cache_shard::take_stale(flight& errand, const cache_entry& stale, bool started_the_load) {
  keep_copy(errand, stale);
  errand.offer(stale);
  if (!started_the_load) errand.dismiss_starter();
}

void cache_shard::keep_copy(const flight& errand, const cache_entry& entry) {
  if (errand.current() && !is_home_of(errand.key())) entries_.keep(errand.key(), entry);
}

task<cache_entry> cache_shard::serve(request asked) {
  if (closed_) co_return closed_cache();
  const std::optional<cache_entry> kept = look(asked.key);
  if (kept && kept->fresh_at(now())) co_return *kept;

  std::shared_ptr<flight> load = loads_.find(asked.key);
  const bool starts = !load;
  if (starts && loads_.running() >= core_->options.max_loads) {
    ++stats_.refused_loads;
    if (kept) co_return *kept;
    co_return error(errc::limit_exceeded, "too many keys are being loaded: see max_loads");
  }
  if (starts) load = start_load(asked);
  const flight::passenger aboard(load);
  if (kept) load->offer(*kept);

  co_await load->offer_or_end().or_fail();
  if (const cache_entry* offered = load->stale(); offered != nullptr && !load->ended()) {
    const auto pass_back = [&, stale = *offered] {
      core_->local().take_stale(*asked.errand, stale, starts);
    };
    co_await call_on(asked.from, pass_back).or_fail();
  }
  co_await load->end().or_fail();
  co_return load->outcome();
}

std::shared_ptr<flight> cache_shard::start_load(request& asked) {
  auto work = [this, loader = std::move(asked.loader), caller = asked.caller](flight* own) mutable {
    return run_load({*core_, entries_, stats_, *own, std::move(loader), caller});
  };
  return loads_.start(asked.key, std::move(work));
}

std::optional<cache_entry> cache_shard::look(const erased_key& key) {
  const cache_entry* kept = entries_.find(key, now());
  return kept != nullptr ? std::optional(*kept) : std::nullopt;
}

task<std::optional<erased_answer>> cache_shard::peek(erased_key key) {
  if (closed_) co_return closed_cache();
  std::optional<cache_entry> kept = look(key);
  if (!is_home_of(key) && !(kept && kept->fresh_at(now()))) {
    const std::uint64_t drops_before = copy_drops_;
    const auto at_home = [&] { return core_->local().look(key); };
    if (auto original = co_await call_on(core_->home_of(key), at_home).or_fail()) {
      if (copy_drops_ == drops_before) entries_.keep(key, *original);
      kept = std::move(original);
    }
  }
  if (!kept) co_return std::nullopt;
  co_return by_its_age(*kept, now());
}

void cache_shard::replace_original(const erased_key& key, erased_value value, lifespan life) {
  loads_.detach(key);
  entries_.erase(key);
  if (value && !closed_) entries_.keep(key, core_->make_entry(key, std::move(value), life));
}

void cache_shard::drop_copy(const erased_key& key) {
  ++copy_drops_;
  errands_.detach(key);
  if (!is_home_of(key)) entries_.erase(key);
}

void cache_shard::drop_originals() {
  loads_.detach_all();
  entries_.erase_if([this](const erased_key& key) { return is_home_of(key); });
}

void cache_shard::drop_copies() {
  ++copy_drops_;
  errands_.detach_all();
  entries_.erase_if([this](const erased_key& key) { return !is_home_of(key); });
}

task<> cache_shard::close() {
  closed_ = true;
  drop_originals();
  drop_copies();
  co_await loads_.close().or_fail();
  co_await errands_.close().or_fail();
}

}  // namespace pinshard::detail
