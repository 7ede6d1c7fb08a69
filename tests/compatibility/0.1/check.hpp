// How the programs of this folder state what they expect. Each runs in an empty folder of its own.
//
// Each keeps its names in the namespace `program`, where they hide any that pinshard may gain.
#pragma once

#include <pinshard/sched/runtime.hpp>

#include <atomic>
#include <cstdio>

/// Prints the condition and its line unless it holds, and goes on.
#define EXPECT(...) ::check::that(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

/// Runs a function or a task on the first of two new shards, and expects it to succeed.
#define RUN(step) ::check::run(step, #step, __FILE__, __LINE__)

namespace check {

inline std::atomic<bool> failed = false;

inline void that(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
  failed = true;
}

template <class Step>
void run(Step step, const char* name, const char* file, int line) {
  const pinshard::result<> outcome = pinshard::runtime::start({.shards = 2}).value().run(step);
  if (outcome) return;
  std::fprintf(stderr, "%s:%d: %s: %s\n", file, line, name, outcome.error().message().c_str());
  failed = true;
}

inline int exit_code() {
  return failed ? 1 : 0;
}

}  // namespace check
