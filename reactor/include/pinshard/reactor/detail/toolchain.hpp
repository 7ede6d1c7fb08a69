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

// Goes after the includes of a header that defines a coroutine template. When such a frame holds a
// type from the user's unnamed namespace, GCC 14 warns of its linkage, and it crashes in that check
// if the type is in a pointer to a function or member. Only system headers are spared the check.
#if defined(__GNUC__) && !defined(__clang__)
#define PINSHARD_COROUTINE_TEMPLATES_FOLLOW _Pragma("GCC system_header")
#else
#define PINSHARD_COROUTINE_TEMPLATES_FOLLOW
#endif

// After a member that gives a view of its object, so that clang warns of one that dangles.
#if __has_cpp_attribute(clang::lifetimebound)
#define PINSHARD_VIEWS_THIS [[clang::lifetimebound]]
#else
#define PINSHARD_VIEWS_THIS
#endif
