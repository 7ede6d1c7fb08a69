// Owners for OpenSSL's objects.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <new>

namespace pinshard::detail::tls {

struct release {
  void operator()(BIO* held) const noexcept { BIO_free(held); }
  void operator()(EVP_PKEY* held) const noexcept { EVP_PKEY_free(held); }
  void operator()(SSL* held) const noexcept { SSL_free(held); }
  void operator()(SSL_CTX* held) const noexcept { SSL_CTX_free(held); }
  void operator()(SSL_SESSION* held) const noexcept { SSL_SESSION_free(held); }
  void operator()(X509* held) const noexcept { X509_free(held); }
  void operator()(STACK_OF(X509) * held) const noexcept { sk_X509_pop_free(held, X509_free); }
};

template <class Object>
using handle = std::unique_ptr<Object, release>;

/// For what can fail only for want of memory.
template <class Object>
handle<Object> own_new(Object* made) {
  if (made == nullptr) throw std::bad_alloc();
  return handle<Object>(made);
}

}  // namespace pinshard::detail::tls
