// Which absolute names a name may stand for, by the rules of resolv.conf(5).
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace pinshard::detail {

/// For a normal name. Each ends in a dot, and they are in the order in which to ask. As in glibc,
/// the variables LOCALDOMAIN and RES_OPTIONS override the file.
std::vector<std::string> names_to_ask(const std::string& name, std::istream& resolv_conf);

}  // namespace pinshard::detail
