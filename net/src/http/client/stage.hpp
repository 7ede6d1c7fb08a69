// Makes an error say how far a request had got.
#pragma once

#include <pinshard/net/units.hpp>
#include <pinshard/reactor/error.hpp>

#include <string>

namespace pinshard::detail::http1 {

/// As error::during(), except that a cancellation stays as it is.
inline error at_stage(const error& failure, const std::string& stage) {
  return failure == errc::cancelled ? failure : failure.during(stage);
}

/// For the failure of a within(). Its own timeout is bare, unlike the work's.
inline bool expired(const error& failure) {
  return failure == errc::timed_out && failure.message() == error(errc::timed_out).message();
}

/// For the failure of a within() that allowed `span`.
inline error at_stage(const error& failure, const std::string& stage, duration span) {
  if (!expired(failure)) return at_stage(failure, stage);
  return {errc::timed_out, stage + ": timed out after " + format_duration(span)};
}

}  // namespace pinshard::detail::http1
