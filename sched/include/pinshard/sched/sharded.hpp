// A service with one instance on every shard.
#pragma once

#include <pinshard/sched/detail/collector.hpp>
#include <pinshard/sched/event.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/sendable.hpp>
#include <pinshard/sched/shards.hpp>

#include <functional>
#include <memory>
#include <utility>
#include <vector>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard {
namespace detail {

/// One shard's instance of a service, and the calls that are using it. Only for that shard.
template <class Service>
class service_host {
 public:
  template <class... Args>
  explicit service_host(std::in_place_t /*tag*/, Args&&... args)
      : service_(std::forward<Args>(args)...) {}

  [[nodiscard]] Service& service() noexcept { return service_; }
  [[nodiscard]] bool open() const noexcept { return open_; }

  task<> start() {
    if constexpr (requires { service_.start(); }) {
      co_await as_task([this] { return service_.start(); }).or_fail();
    }
    open_ = true;
  }

  template <class Function, class... Args>
  task<value_of_call<Function, Service&, Args...>> call(Function function, Args... args) {
    const call_in_progress counted(*this);
    co_return co_await as_call(std::move(function), std::move(args)...).or_fail();
  }

  /// Its stop() comes first, since that may be what ends the calls.
  task<> stop() {
    if (!std::exchange(open_, false)) co_return;
    error failure;
    if constexpr (requires { service_.stop(); }) {
      failure = (co_await as_task([this] { return service_.stop(); })).error();
    }
    if (calls_ != 0) co_await unused_.wait().or_fail();
    if (failure) co_await fail(std::move(failure));
  }

 private:
  /// Holds stop() back until the call has ended, even by an exception.
  class call_in_progress {
   public:
    explicit call_in_progress(service_host& host) noexcept : host_(&host) { ++host_->calls_; }
    call_in_progress(call_in_progress&&) = delete;
    call_in_progress& operator=(call_in_progress&&) = delete;
    ~call_in_progress() {
      if (--host_->calls_ == 0 && !host_->open_) host_->unused_.set();
    }

   private:
    service_host* host_;
  };

  template <class Function, class... Args>
  auto as_call(Function function, Args... args) {
    if constexpr (std::is_member_function_pointer_v<Function>) {
      return call_as_task(function, &service_, std::move(args)...);
    } else if constexpr (std::is_member_object_pointer_v<Function>) {
      return call_as_task([this, function] { return service_.*function; });
    } else {
      return call_as_task<Function, Service&, Args...>(function, service_, std::move(args)...);
    }
  }

  Service service_;
  std::size_t calls_ = 0;
  bool open_ = false;
  event unused_;
};

}  // namespace detail

template <class Service>
class sharded;

template <class Service, class Body, class... Args>
task<> with_sharded(Body body, Args... args);

/// A handle to every shard's instance, for tasks and jobs on any shard of the runtime. A copy must
/// stay alive while it is awaited. Once the with_sharded() has ended, calls fail with errc::closed.
///
/// A function here is a member of the service, or one without captures that takes a Service& first.
/// It may give a value, a result or a task, and a data member gives a copy of itself. Its arguments
/// and its value must be sendable.
template <class Service>
class sharded {
  template <class Function, class... Args>
  using value_of = detail::value_of_call<Function, Service&, Args...>;

 public:
  /// This shard's instance. Only for tasks, within the with_sharded().
  [[nodiscard]] Service& local() const noexcept {
    detail::require_a_task("sharded::local() is only for tasks");
    const auto& host = hosts()[this_shard()];
    detail::require(host != nullptr, "a sharded service was used after its with_sharded() ended");
    return host->service();
  }

  /// Calls one shard's instance, as call_on() would.
  template <class Function, class... Args>
  auto call(unsigned shard, Function function, Args... args) const {
    check_call<Function, Args...>();
    return call_on(shard, call_here<Function, Args...>, &hosts(), std::move(function),
                   std::move(args)...);
  }

  /// Calls every instance at once, each with copies of the arguments. Values come in a vector, by
  /// shard. The first failure cancels the other calls and is the result.
  template <class Function, class... Args>
  auto call_all(Function function, Args... args) const {
    check_call<Function, Args...>();
    return call_each(*this, std::move(function), std::move(args)...);
  }

  /// Folds the values of call_all(map, args...) into `total`, on the calling shard and in the order
  /// of the shards, by `total = reduce(total, value)`.
  template <class Map, class Total, class Reduce, class... Args>
  task<Total> map_reduce(Map map, Total total, Reduce reduce, Args... args) const {
    return fold(call_all(std::move(map), std::move(args)...), std::move(total), std::move(reduce));
  }

 private:
  template <class, class Body, class... Args>
  friend task<> with_sharded(Body body, Args... args);

  /// By shard. Each is touched only by its own.
  using host_list = std::vector<std::unique_ptr<detail::service_host<Service>>>;

  sharded() : hosts_(std::make_shared<host_list>(shard_count())) {}

  [[nodiscard]] host_list& hosts() const noexcept {
    detail::require(hosts_ != nullptr, "a sharded service was used after it was moved from");
    return *hosts_;
  }

  template <class Function, class... Args>
  static consteval void check_call() {
    static_assert(std::invocable<Function&, Service&, Args...>,
                  "this function cannot be called on the service with these arguments: it is a "
                  "member or takes the Service& first, and takes the rest by value or by const&");
    detail::check_sendable_function<Function>();
    detail::check_sendable<value_of<Function, Args...>>();
    (detail::check_sendable<Args>(), ...);
  }

  template <class Function, class... Args>
  static task<value_of<Function, Args...>> call_here(host_list* all, Function function,
                                                     Args... args) {
    const auto& host = (*all)[this_shard()];
    if (!host || !host->open()) co_await fail({errc::closed, "the sharded service has stopped"});
    co_return co_await host->call(std::move(function), std::move(args)...).or_fail();
  }

  /// A task starts later than it is made, so it takes a handle of its own.
  template <class Function, class... Args>
  static task<detail::collected<value_of<Function, Args...>>> call_each(sharded all,
                                                                        Function function,
                                                                        Args... args) {
    detail::collector<value_of<Function, Args...>> values(shard_count());
    const auto call_one = [&](unsigned shard) -> task<> {
      co_await values.put(shard, co_await all.call(shard, function, args...)).or_fail();
    };
    co_await with_group([&](task_group& calls) {
      for (unsigned shard = 0; shard < shard_count(); ++shard) calls.spawn(call_one, shard);
    }).or_fail();
    co_return values.take();
  }

  template <class Values, class Total, class Reduce>
  static task<Total> fold(task<Values> mapping, Total total, Reduce reduce) {
    Values values = co_await std::move(mapping).or_fail();
    for (auto&& value : values) total = std::invoke(reduce, std::move(total), std::move(value));
    co_return total;
  }

  std::shared_ptr<host_list> hosts_;
};

template <class Service>
inline constexpr bool enable_sendable<sharded<Service>> = true;

/// Builds a `Service(args...)` on every shard, runs `body(sharded<Service>)`, and then destroys
/// each on its own shard, however the body ended.
///
/// If the service has a start(), each is awaited before the body runs. If it has a stop(), that is
/// awaited afterwards, out of the reach of cancellation, on every instance that had started.
/// Either fails by a result or a task. A plain value, even `false`, is ignored.
template <class Service, class Body, class... Args>
task<> with_sharded(Body body, Args... args) {
  static_assert(std::invocable<Body&, sharded<Service>>,
                "the body of with_sharded takes a sharded<Service>, by value");
  (detail::check_sendable<Args>(), ...);
  const sharded<Service> services;
  auto& hosts = services.hosts();

  result<> outcome = co_await on_every_shard([&] {
    auto& host = hosts[this_shard()];
    host = std::make_unique<detail::service_host<Service>>(std::in_place, Args(args)...);
    return host->start();
  });
  if (outcome) outcome = co_await detail::call_as_task(std::move(body), services);

  // Each keeps its own failure, since a group would cancel the others' stop() for it.
  std::vector<error> failures(shard_count());
  co_await shielded(on_every_shard([&]() -> task<> {
    auto& host = hosts[this_shard()];
    if (host) failures[this_shard()] = (co_await host->stop()).error();
    host.reset();
  })).or_fail();

  co_await outcome.or_fail();
  for (const error& failure : failures) {
    if (failure) co_await fail(failure.during("stopping a sharded service"));
  }
}

}  // namespace pinshard
