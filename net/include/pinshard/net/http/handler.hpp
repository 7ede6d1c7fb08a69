// A function that answers requests, and how to put another around it.
#pragma once

#include <pinshard/net/http/request.hpp>
#include <pinshard/net/http/response.hpp>

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

PINSHARD_COROUTINE_TEMPLATES_FOLLOW

namespace pinshard::http {

/// Holds any function that takes a request& and gives a response, a result of one or a task of one.
///
/// Each shard calls a copy of its own, so what a lambda captures by value needs no lock, and what
/// it captures by reference is shared between threads.
class handler {
 public:
  template <class Function>
    requires(!std::same_as<Function, handler> && std::invocable<Function&, request&>)
  handler(Function function) : call_(as_coroutine(std::move(function))) {}

  task<response> operator()(request& asked) const { return call_(asked); }

 private:
  template <class Function>
  static auto as_coroutine(Function function) {
    using returned = std::invoke_result_t<Function&, request&>;
    if constexpr (std::same_as<returned, task<response>>) {
      return function;
    } else {
      static_assert(std::convertible_to<returned, result<response>>,
                    "a handler gives an http::response, a result of one or a task of one");
      return [function = std::move(function)](request& asked) mutable -> task<response> {
        co_return function(asked);
      };
    }
  }

  std::function<task<response>(request&)> call_;
};

/// It may answer by itself, or await `next(asked)` and change what that gives.
using middleware = std::function<task<response>(request& asked, const handler& next)>;

/// Passes each request for `inner`, which may be a whole router, through `outer`.
inline handler wrap(handler inner, middleware outer) {
  return [inner = std::move(inner), outer = std::move(outer)](request& asked) {
    return outer(asked, inner);
  };
}

}  // namespace pinshard::http
