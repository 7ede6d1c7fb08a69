// Says of a file that cannot be used what is wrong with it.
#include "pem.hpp"

#include "../../text.hpp"
#include "failures.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace pinshard::detail::tls {
namespace {

constexpr off_t largest_file = off_t{16} << 20U;

std::string named(std::string_view kind, const std::string& path) {
  return fmt::format("the {} file '{}'", kind, escaped(path));
}

/// A FIFO could keep a reload waiting for ever, so it is refused.
result<handle<BIO>> read_file(std::string_view kind, const std::string& path) {
  const auto unreadable = [&] {
    return error::from_errno(errno).during("cannot read " + named(kind, path));
  };
  const descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0) return unreadable();
  if (!S_ISREG(status.st_mode) || status.st_size > largest_file) {
    return error(errc::invalid_argument,
                 named(kind, path) + " must be a regular file of at most 16 MiB");
  }
  handle<BIO> text = own_new(BIO_new(BIO_s_mem()));
  BIO_set_mem_eof_return(text.get(), 0);
  std::array<char, 4096> piece{};
  for (;;) {
    const ssize_t size = read(file.number(), piece.data(), piece.size());
    if (size < 0) return unreadable();
    if (size == 0) return text;
    BIO_write(text.get(), piece.data(), static_cast<int>(size));
  }
}

/// By itself OpenSSL would ask at the terminal.
int refuse_password(char* /*into*/, int /*size*/, int /*writing*/, void* asked) {
  if (asked != nullptr) *static_cast<bool*>(asked) = true;
  return -1;
}

result<handle<EVP_PKEY>> read_key(const std::string& path) {
  const auto text = read_file("key", path);
  if (!text) return text.error();
  bool locked = false;
  handle<EVP_PKEY> key(PEM_read_bio_PrivateKey(text->get(), nullptr, refuse_password, &locked));
  ERR_clear_error();
  if (key) return key;
  return error(errc::invalid_argument,
               named("key", path) + (locked ? " has a password: remove that with openssl pkey"
                                            : " holds no private key in PEM"));
}

void warn_if_out_of_time(const X509& certificate, const std::string& path) {
  if (X509_cmp_current_time(X509_get0_notAfter(&certificate)) < 0) {
    log_warning("{} has expired, so peers will refuse it", named("certificate", path));
  } else if (X509_cmp_current_time(X509_get0_notBefore(&certificate)) > 0) {
    log_warning("{} is not valid yet, so peers will refuse it", named("certificate", path));
  }
}

}  // namespace

result<handle<STACK_OF(X509)>> read_certificates(const std::string& path) {
  const auto text = read_file("certificate", path);
  if (!text) return text.error();
  handle<STACK_OF(X509)> all = own_new(sk_X509_new_null());
  ERR_clear_error();
  while (X509* next = PEM_read_bio_X509_AUX(text->get(), nullptr, refuse_password, nullptr)) {
    sk_X509_push(all.get(), next);
  }
  const bool at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const std::string reason = take_reason();
  if (at_end && sk_X509_num(all.get()) != 0) return all;
  return error(errc::bad_certificate,
               named("certificate", path) + (at_end ? " holds no certificate in PEM"
                                                    : " is damaged or cut short: " + reason));
}

result<proof> read_proof(const identity& files) {
  auto chain = read_certificates(files.certificate_file);
  if (!chain) return chain.error();
  auto key = read_key(files.key_file);
  if (!key) return key.error();
  proof read{.certificate = handle<X509>(sk_X509_shift(chain->get())),
             .chain = *std::move(chain),
             .key = *std::move(key)};
  if (X509_check_private_key(read.certificate.get(), read.key.get()) != 1) {
    ERR_clear_error();
    return error(errc::invalid_argument,
                 fmt::format("{} does not match the first certificate in '{}'",
                             named("key", files.key_file), escaped(files.certificate_file)));
  }
  warn_if_out_of_time(*read.certificate, files.certificate_file);
  return read;
}

}  // namespace pinshard::detail::tls
