// One question about a name, which is all that c-ares is asked to do.
#pragma once

#include <pinshard/net/dns.hpp>

namespace pinshard::detail {

struct name_records {
  std::vector<address> addresses;
  duration time_to_live = forever;
};

/// No addresses if it is not there.
result<name_records> find_in_hosts_file(const std::string& name);

/// No addresses if the servers say that it has none of that family. `settings` must stay until the
/// task has ended.
task<name_records> ask_name_servers(std::string name, address_family wanted,
                                    const dns::options& settings);

}  // namespace pinshard::detail
