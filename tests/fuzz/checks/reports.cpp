// Checks the parsers behind what a server reports: the JSON of /stats, and the names of functions.
#include "../check.hpp"
#include "../input.hpp"
#include "admin_client/stats.hpp"
#include "diagnosis/short_name.hpp"

namespace pinshard::fuzz {
namespace {

bool is_printable(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

void verify_histogram(const admin_client::histogram& times) {
  verify(times.counts.size() == times.bounds_seconds.size() + 1, "each bucket has a count");
  verify(times.mean_seconds().value_or(0) >= 0, "no time is negative");
  verify(times.quantile_seconds(0.5) <= times.quantile_seconds(0.99), "quantiles rise");
}

/// The body of the reply.
void check_stats(std::string_view input) {
  const result<admin_client::stats> read = admin_client::parse_stats(input);
  if (!read) {
    verify(is_printable(read.error().message()), "a refusal is safe to show");
    return;
  }
  verify(is_printable(read->program + read->version + read->state + read->backend),
         "a server's words are safe to show");
  if (read->shards.empty()) return;
  for (const admin_client::shard_stats& each : read->shards) verify_histogram(each.request_time);
  verify_histogram(admin_client::total_of(read->shards).queue_delay);
}

/// A name on each line, as a compiler spells it.
void check_function_names(std::string_view input) {
  while (!input.empty()) {
    const exact_copy line(take_line(input));
    const std::string name = detail::short_name(line.text());
    verify(!name.empty(), "every function gets a name");
    verify(name.contains("operator") || name.find_first_of("(<[{") == std::string::npos,
           "only an operator keeps a bracket");
  }
}

const registration stats("stats", check_stats);
const registration function_names("function-names", check_function_names);

}  // namespace
}  // namespace pinshard::fuzz
