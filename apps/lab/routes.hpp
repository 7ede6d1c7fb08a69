// The lab as a web site.
#pragma once

#include "burst.hpp"
#include "settings.hpp"

#include <pinshard/net/http.hpp>

namespace lab {

/// `given` must outlive the handler.
http::handler make_site(const settings& given, digest_cache values, sharded<ledger> ledgers);

}  // namespace lab
