// A client's side: whom to trust, which name to insist on, and the sessions that it can resume.
#include "setup.hpp"

#include "../../text.hpp"

#include <openssl/x509v3.h>

#include <map>
#include <mutex>

namespace pinshard::detail::tls {
namespace {

constexpr std::size_t max_sessions = 1024;
constexpr std::size_t longest_name = 253;

/// To OpenSSL an empty name means any host, and one that begins with a dot any in that domain.
bool can_be_verified(std::string_view name) {
  return !name.empty() && name.size() <= longest_name && !name.starts_with('.') &&
         !name.contains('\0');
}

class client_setup final : public setup {
 public:
  explicit client_setup(const client_options& settings)
      : setup(settings.min_version, settings.protocols, settings.handshake_timeout) {
    SSL_CTX_set_verify(context(), settings.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
    SSL_CTX_set_alpn_protos(context(), protocols().data(),
                            static_cast<unsigned>(protocols().size()));
    SSL_CTX_set_session_cache_mode(context(), SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(context(), keep_session);
  }

  result<> read_files(const client_options& settings) {
    if (settings.identity) {
      if (const auto shown = show(*settings.identity); !shown) return shown.error();
    }
    if (!settings.authorities_file.empty()) return trust(settings.authorities_file);
    if (settings.verify) trust_the_system();
    return {};
  }

  result<handle<SSL>> open(counterpart& wanted) override {
    std::string& host = wanted.host;
    if (host.ends_with('.')) host.pop_back();  // RFC 6066 section 3
    if (!can_be_verified(host)) {
      return error(errc::invalid_argument, in_quotes(host) + " is not the name of a host");
    }
    handle<SSL> link = own_new(SSL_new(context()));
    SSL_set_connect_state(link.get());
    SSL_set_app_data(link.get(), &wanted);
    // An address is matched as one, and is never sent as a name.
    X509_VERIFY_PARAM* rules = SSL_get0_param(link.get());
    if (X509_VERIFY_PARAM_set1_ip_asc(rules, host.c_str()) != 1) {
      X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
      if (X509_VERIFY_PARAM_set1_host(rules, host.data(), host.size()) != 1 ||
          SSL_set_tlsext_host_name(link.get(), host.data()) != 1) {
        throw std::bad_alloc();
      }
    }
    if (const handle<SSL_SESSION> kept = session_with(wanted)) {
      SSL_set_session(link.get(), kept.get());
    }
    return link;
  }

 private:
  // A connection writes to its session, so only copies come in and go out.

  static int keep_session(SSL* link, SSL_SESSION* fresh) noexcept {
    auto& self = of<client_setup>(link);
    const auto& whose = *static_cast<const counterpart*>(SSL_get_app_data(link));
    const std::scoped_lock lock(self.lock_);
    if (self.sessions_.size() == max_sessions && !self.sessions_.contains(whose)) {
      const auto neighbour = self.sessions_.upper_bound(whose);
      self.sessions_.erase(neighbour != self.sessions_.end() ? neighbour : self.sessions_.begin());
    }
    self.sessions_[whose].reset(SSL_SESSION_dup(fresh));
    return 0;
  }

  handle<SSL_SESSION> session_with(const counterpart& wanted) {
    const std::scoped_lock lock(lock_);
    const auto found = sessions_.find(wanted);
    if (found == sessions_.end() || !found->second) return {};
    const X509* shown = SSL_SESSION_get0_peer(found->second.get());
    if (shown == nullptr || X509_cmp_current_time(X509_get0_notAfter(shown)) <= 0) return {};
    return handle<SSL_SESSION>(SSL_SESSION_dup(found->second.get()));
  }

  std::mutex lock_;
  std::map<counterpart, handle<SSL_SESSION>> sessions_;
};

}  // namespace

result<std::shared_ptr<setup>> make_setup(const client_options& settings) {
  auto made = std::make_shared<client_setup>(settings);
  if (result<> read = made->read_files(settings); !read) return read.error();
  return made;
}

}  // namespace pinshard::detail::tls
