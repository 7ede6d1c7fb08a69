// Reads certificates and keys from PEM files.
#pragma once

#include "../engine.hpp"
#include "handles.hpp"

namespace pinshard::detail::tls {

/// A certificate with the key that belongs to it.
struct proof {
  handle<X509> certificate;
  handle<STACK_OF(X509)> chain;
  handle<EVP_PKEY> key;
};

/// There is at least one.
result<handle<STACK_OF(X509)>> read_certificates(const std::string& path);
/// It logs a warning for a certificate that is out of its time.
result<proof> read_proof(const identity& files);

}  // namespace pinshard::detail::tls
