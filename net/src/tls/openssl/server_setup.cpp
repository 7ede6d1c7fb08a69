// A server's side: which certificate to show, which protocol to speak, and whom to let in.
#include "setup.hpp"

#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

namespace pinshard::detail::tls {
namespace {

// Only clients of TLS 1.2 that take no tickets need a place.
constexpr long max_sessions = 20'000;

class server_setup final : public setup {
 public:
  explicit server_setup(const server_options& settings)
      : setup(settings.min_version, settings.protocols, settings.handshake_timeout) {
    constexpr std::array<unsigned char, 1> any_name{1};  // without one, a verified session is lost
    SSL_CTX_set_session_id_context(context(), any_name.data(), any_name.size());
    SSL_CTX_sess_set_cache_size(context(), max_sessions);
    SSL_CTX_set_tlsext_servername_callback(context(), accept_name);
    SSL_CTX_set_session_ticket_cb(context(), prepare_ticket, nullptr, nullptr);
    if (settings.identities.size() > 1) SSL_CTX_set_cert_cb(context(), choose_proof, nullptr);
    if (!protocols().empty()) SSL_CTX_set_alpn_select_cb(context(), choose_protocol, nullptr);
  }

  result<> read_files(const server_options& settings) {
    for (const identity& files : settings.identities) {
      auto read = show(files);
      if (!read) return read.error();
      proofs_.push_back(*std::move(read));
    }
    if (settings.client_authorities_file.empty()) return {};
    const int insistence =
        settings.client_certificate_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(context(), SSL_VERIFY_PEER | insistence, nullptr);
    return trust(settings.client_authorities_file);
  }

  result<handle<SSL>> open(counterpart& /*wanted*/) override {
    handle<SSL> link = own_new(SSL_new(context()));
    SSL_set_accept_state(link.get());
    return link;
  }

 private:
  /// Only a name that was accepted is kept with its session.
  static int accept_name(SSL* /*link*/, int* /*alert*/, void* /*unused*/) noexcept {
    return SSL_TLSEXT_ERR_OK;
  }

  static int prepare_ticket(SSL* link, void* /*unused*/) noexcept {
    end_session_with_certificate(link);
    return 1;
  }

  static int choose_proof(SSL* link, void* /*unused*/) noexcept {
    const std::vector<proof>& proofs = of<server_setup>(link).proofs_;
    const char* name = SSL_get_servername(link, TLSEXT_NAMETYPE_host_name);
    auto chosen = std::ranges::find_if(proofs, [name](const proof& each) {
      return name != nullptr && X509_check_host(each.certificate.get(), name, 0, 0, nullptr) == 1;
    });
    if (chosen == proofs.end()) chosen = proofs.begin();
    SSL_certs_clear(link);
    return SSL_use_cert_and_key(link, chosen->certificate.get(), chosen->key.get(),
                                chosen->chain.get(), /*override=*/1);
  }

  static int choose_protocol(SSL* link, const unsigned char** chosen, unsigned char* size,
                             const unsigned char* offered, unsigned offered_size,
                             void* /*unused*/) noexcept {
    const std::vector<unsigned char>& ours = of<server_setup>(link).protocols();
    unsigned char* found = nullptr;
    const int outcome = SSL_select_next_proto(
        &found, size, ours.data(), static_cast<unsigned>(ours.size()), offered, offered_size);
    *chosen = found;
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
  }

  std::vector<proof> proofs_;
};

}  // namespace

result<std::shared_ptr<setup>> make_setup(const server_options& settings) {
  auto made = std::make_shared<server_setup>(settings);
  if (result<> read = made->read_files(settings); !read) return read.error();
  return made;
}

}  // namespace pinshard::detail::tls
