// What the streams of the running test are made of, besides the stack that its shards have.
#pragma once

#include "../support/certificates.hpp"

namespace pinshard::test {

struct tls_sides {
  /// They are read once, and their files are not needed afterwards.
  static const tls_sides& usual() {
    static const tls_sides only = [] {
      const certificate_authority authority;
      return tls_sides{
          .server = *tls::server_context::load({.identities = {authority.issue("server")}}),
          .client = *tls::client_context::load({.authorities_file = authority.file()})};
    }();
    return only;
  }

  tls::server_context server;
  tls::client_context client;
};

struct carrier {
  bool unix_socket = false;
  bool tls = false;
};

inline carrier carrier_under_test;

template <class Run>
void over(carrier chosen, Run run) {
  if (chosen.tls) (void)tls_sides::usual();
  carrier_under_test = chosen;
  run();
  carrier_under_test = {};
}

}  // namespace pinshard::test
