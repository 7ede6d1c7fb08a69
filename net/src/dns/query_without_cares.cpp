// Stands in for the queries in a build that has no c-ares.
#include "query.hpp"

namespace pinshard::detail {
namespace {

error missing() {
  return {errc::unsupported,
          "this build has no c-ares: use an IP address, or install libc-ares-dev and configure "
          "with -Dc-ares=enabled"};
}

}  // namespace

result<name_records> find_in_hosts_file(const std::string& /*name*/) {
  return missing();
}

task<name_records> ask_name_servers(std::string /*name*/, address_family /*wanted*/,
                                    const dns::options& /*settings*/) {
  co_return missing();
}

}  // namespace pinshard::detail
