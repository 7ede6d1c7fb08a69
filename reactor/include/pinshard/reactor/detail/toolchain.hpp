// Refuses compilers that miscompile coroutines. Every public header includes this one.
#pragma once

// Older clang keeps thread-local values across a suspension. Older GCC destroys a temporary in a
// co_await expression twice.
#if defined(__clang__)
#if __clang_major__ < 19
#error "this clang miscompiles coroutines: use clang++-19 -std=c++23 (apt install clang-19)"
#endif
#elif defined(__GNUC__)
#if __GNUC__ < 14 || (__GNUC__ == 14 && __GNUC_MINOR__ < 4)
#error "g++ before 14.4 miscompiles coroutines: use clang++-19 -std=c++23 (apt install clang-19)"
#endif
#endif

#if __cplusplus <= 202002L
#error "pinshard needs C++23: compile with -std=c++23"
#endif
