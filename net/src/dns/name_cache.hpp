// Shares each lookup among those who want it, and keeps its answer for its time to live.
#pragma once

#include "name_lookup.hpp"

#include <pinshard/sched/detail/home_shard.hpp>

#include <list>
#include <map>
#include <memory>
#include <string_view>

namespace pinshard::detail {

/// For the first shard that uses it. Destroying it cancels its lookups, so whoever follows one
/// keeps it alive.
class name_cache {
 public:
  explicit name_cache(dns::options settings) noexcept : settings_(std::move(settings)) {}
  name_cache(name_cache&&) = delete;
  name_cache& operator=(name_cache&&) = delete;
  ~name_cache();

  /// The one that dns::lookup() and connecting by name use.
  static std::shared_ptr<name_cache>& of_this_shard();

  /// A lookup that has ended, is under way, or has just been started.
  result<std::shared_ptr<name_lookup>> find(std::string_view host);

 private:
  class runner;
  class service;
  using by_recency = std::list<std::shared_ptr<name_lookup>>;

  std::shared_ptr<name_lookup> recall(std::string_view name);
  void remember(std::shared_ptr<name_lookup> ended);
  void forget(by_recency::iterator which) noexcept;

  dns::options settings_;
  home_shard home_;
  /// The keys are the lookups' own names.
  std::map<std::string_view, runner*> pending_;
  std::map<std::string_view, by_recency::iterator> kept_;
  by_recency latest_first_;
};

/// The error names the option and its range.
result<> check(const dns::options& settings);

}  // namespace pinshard::detail
