// Making a cache from its options.
#include "cache_core.hpp"

#include "cache_shard.hpp"

#include <pinshard/sched/shards.hpp>

#include <algorithm>
#include <utility>

namespace pinshard {

std::string_view name_of(value_source source) noexcept {
  switch (source) {
    case value_source::fresh:
      return "fresh";
    case value_source::stale:
      return "stale";
    case value_source::origin:
      return "origin";
    case value_source::coalesced:
      return "coalesced";
  }
  return "unknown";
}

namespace detail {
namespace {

/// As good as forever, and twice as much still fits a duration.
constexpr duration max_ttl = std::chrono::years(100);

bool is_fraction(double number) {
  return number >= 0 && number <= 1;
}

const char* flaw_in(const cache_options& options, const type_operations& types) {
  if (options.ttl <= 0s) return "ttl must be more than 0";
  if (!is_fraction(options.jitter)) return "jitter must be from 0 to 1";
  if (!is_fraction(options.soft_fraction)) return "soft_fraction must be from 0 to 1";
  if (options.max_loads == 0) return "max_loads must be at least 1";
  if (options.load_timeout <= 0s) return "load_timeout must be more than 0";
  if (options.max_weight != SIZE_MAX && !types.weigh) {
    return "max_weight needs a function to weigh with: with_cache(options, weigh, body)";
  }
  if (options.lease_time < 1ms || options.lease_time > 24h) {
    return "lease_time must be from 1 ms to a day";
  }
  if (options.store_timeout <= 0s) return "store_timeout must be more than 0";
  if (options.store_back_off < 0s) return "store_back_off must not be negative";
  if (options.store && types.encode_key == nullptr) {
    return "store needs a pinshard::codec for the key and for the value";
  }
  return nullptr;
}

duration scaled(duration span, double factor) {
  return std::chrono::duration_cast<duration>(span * factor);
}

}  // namespace

result<std::shared_ptr<cache_core>> make_cache_core(cache_options options, type_operations types) {
  if (const char* flaw = flaw_in(options, types)) {
    return error(errc::invalid_argument, std::string("a cache's ") + flaw);
  }
  options.ttl = std::min(options.ttl, max_ttl);
  return std::make_shared<cache_core>(std::move(options), std::move(types));
}

cache_core::cache_core(cache_options chosen, type_operations operations)
    : options(std::move(chosen)),
      types(std::move(operations)),
      guard(options.store ? std::make_unique<store_guard>(options) : nullptr),
      shards_(shard_count()) {
  for (auto& part : shards_) part = std::make_unique<cache_shard>(*this);
}

cache_core::~cache_core() = default;

cache_shard& cache_core::local() const noexcept {
  return *shards_[this_shard()];
}

unsigned cache_core::home_of(const erased_key& key) const noexcept {
  // Mixed, because the hash of an integer is the integer, and ids often share their low bits.
  constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  return static_cast<unsigned>(((key.hash * golden_ratio) >> 32) % shards_.size());
}

lifespan cache_core::draw_lifespan() const noexcept {
  const double within_one = (static_cast<double>(random_bits() >> 11) * 0x1p-52) - 1;
  const duration jitter = scaled(options.ttl, options.jitter * within_one);
  const duration hard_ttl = options.ttl + jitter;
  const duration soft_ttl = std::min(hard_ttl, scaled(hard_ttl, options.soft_fraction));
  return {.soft_ttl = soft_ttl, .hard_ttl = hard_ttl, .jitter = jitter};
}

cache_entry cache_core::make_entry(const erased_key& key, erased_value value, lifespan life) const {
  const std::size_t weight = types.weigh ? types.weigh(key.object.get(), value.get()) : 0;
  return {.value = std::move(value),
          .arrived = now(),
          .on_arrival = life,
          .weight = weight,
          .may_be_kept = options.max_entries != 0};
}

}  // namespace detail
}  // namespace pinshard
