// Counts the errors, and puts them into words.
#include "verdict.hpp"

#include "../common/report.hpp"
#include "report.hpp"

#include <fmt/format.h>

namespace load {
namespace {

using namespace pinshard;

status_counts wrong_statuses(const plan& wanted, const outcome& found) {
  status_counts wrong = found.statuses();
  for (const auto& [status, count] : found.warm_up_statuses) wrong[status] += count;
  std::erase_if(wrong, [&](const auto& each) { return wanted.http.expected.contains(each.first); });
  return wrong;
}

std::string explain_failed_connections(const outcome& found) {
  const std::string cause = found.first_failure.message();
  if (found.first_failure == std::errc::connection_refused) {
    return cause + ": check that the server is running, and its address";
  }
  if (found.first_failure == errc::bad_certificate) {
    return cause + " (--ca-file names an authority to trust, and --insecure trusts any server)";
  }
  if (found.failed_connections == 1) return "a connection failed: " + cause;
  return fmt::format("{} connections failed; the first: {}",
                     cli::with_commas(found.failed_connections), cause);
}

}  // namespace

std::uint64_t count_errors(const plan& wanted, const outcome& found) {
  std::uint64_t errors = found.failed_connections;
  for (const auto& [status, count] : wrong_statuses(wanted, found)) errors += count;
  return errors;
}

error first_error(const plan& wanted, const outcome& found) {
  if (found.first_failure) return found.first_failure;
  const status_counts wrong = wrong_statuses(wanted, found);
  if (wrong.empty()) return {};
  return {errc::failed, fmt::format("wrong status: got {}, but --expect-status is {}",
                                    describe_statuses(wrong), wanted.http.expected.to_string())};
}

result<> verdict(const plan& wanted, const outcome& found) {
  if (found.failed_connections == 0) return first_error(wanted, found);
  return error(errc::failed, explain_failed_connections(found));
}

}  // namespace load
