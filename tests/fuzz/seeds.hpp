// The inputs in seeds/, and changes to them that depend on nothing but a random seed.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace pinshard::fuzz {

struct seed {
  /// Such as "http/pipeline".
  std::string name;
  /// The check that its first line names, and what that check is given.
  std::string check;
  std::string input;
};

/// In the order of their names.
[[nodiscard]] const std::vector<seed>& all_seeds();

/// One of `inputs` after a few changes, some of which bring in parts of the others.
[[nodiscard]] std::string mutant_of(const std::vector<std::string>& inputs,
                                    std::mt19937_64& random);

}  // namespace pinshard::fuzz
