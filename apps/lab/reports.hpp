// The JSON that the lab answers with. Its names are a contract: see docs/lab.md.
#pragma once

#include "burst.hpp"

#include <nlohmann/json.hpp>

namespace lab {

using json = nlohmann::ordered_json;

[[nodiscard]] std::string in_hex(digest value);

[[nodiscard]] json burst_report(variant kind, const order& wanted, const burst_story& story,
                                const cache_options& ttls);
/// What each caller did when, for drawing.
[[nodiscard]] json timeline(const burst_story& story);

[[nodiscard]] json cache_state(const std::vector<cache_listing<std::string, digest>>& entries,
                               const std::vector<std::string>& loading, const cache_options& ttls);
[[nodiscard]] json summary(const ledger& total);

}  // namespace lab
