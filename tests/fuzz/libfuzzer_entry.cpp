// What libFuzzer calls, in each fuzzer.
#include "check.hpp"
#include "input.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  constexpr int leave_out_of_the_corpus = -1;
  return pinshard::fuzz::run_check({data, size}) ? 0 : leave_out_of_the_corpus;
}

/// Spares the first line, since an input that names no check tests nothing.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned /*seed*/) {
  std::string_view rest(data, size);
  pinshard::fuzz::take_line(rest);
  const std::size_t spared = size - rest.size();
  return spared < most ? spared + LLVMFuzzerMutate(data + spared, rest.size(), most - spared)
                       : size;
}

// NOLINTEND(readability-identifier-naming)
