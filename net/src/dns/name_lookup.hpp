// One lookup of one name, whose answers come in family by family.
#pragma once

#include "query.hpp"

#include <pinshard/sched/event.hpp>

#include <string>
#include <vector>

namespace pinshard::detail {

/// For one shard. Any number of tasks may follow it.
class name_lookup {
 public:
  explicit name_lookup(std::string name) noexcept : name_(std::move(name)) {}
  /// One that needs no asking.
  explicit name_lookup(std::vector<address> known) noexcept
      : found_(std::move(known)), done_(true) {}

  /// Finds the addresses. conclude() must follow, however it ends.
  task<> run(dns::options settings);
  void conclude(const error& outcome);

  /// The steps of run(), for each name that it asks about.
  void expect_answers() noexcept { awaits_ipv6_ = true; }
  void take_answer(address_family asked, const result<name_records>& answer);

  /// In the order of their arrival, with port 0. It only grows.
  [[nodiscard]] const std::vector<address>& found() const noexcept { return found_; }
  [[nodiscard]] bool awaits_ipv6() const noexcept { return awaits_ipv6_; }
  [[nodiscard]] bool done() const noexcept { return done_; }
  /// Once it is done: why there are no addresses, or why some may be missing.
  [[nodiscard]] const error& failure() const noexcept { return failure_; }
  [[nodiscard]] time_point expiry() const noexcept { return expiry_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  /// Ends when any of those next changes, so await it directly after looking at them.
  auto next_change() noexcept {
    changed_.reset();
    return changed_.wait();
  }

 private:
  task<> ask(const std::string& absolute, address_family wanted, const dns::options& settings);
  void add(const name_records& more);
  void expire_within(duration span) noexcept;

  std::string name_;
  std::vector<address> found_;
  error failure_;
  time_point expiry_ = never;
  bool awaits_ipv6_ = false;
  bool done_ = false;
  event changed_;
};

}  // namespace pinshard::detail
