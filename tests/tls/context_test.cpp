// Certificates and keys that cannot be used, and what is said about each.
#include "../support/certificates.hpp"
#include "../support/errors.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>

namespace pinshard::test {
namespace {

using testing::HasSubstr;

class loading : public testing::Test {
 protected:
  static std::string complaint_about(const tls::identity& files) {
    return tls::server_context::load({.identities = {files}}).error().message();
  }

  static void append(const std::string& to, const std::string& from) {
    std::ofstream(to, std::ios::app) << std::ifstream(from).rdbuf();
  }

  certificate_authority authority;
  tls::identity good = authority.issue("good");
};

TEST_F(loading, takes_a_key_and_a_chain_from_one_file) {
  const std::string all = authority.path("all.pem");
  for (const std::string& part : {good.key_file, good.certificate_file, authority.file()}) {
    append(all, part);
  }
  EXPECT_TRUE(tls::server_context::load({.identities = {{all, all}}}));
}

TEST_F(loading, says_that_a_key_does_not_match) {
  EXPECT_THAT(complaint_about({good.certificate_file, authority.issue("other").key_file}),
              HasSubstr("other.key' does not match the first certificate in"));
  authority.run("genpkey -algorithm ed25519 -out kind.key");
  EXPECT_THAT(complaint_about({good.certificate_file, authority.path("kind.key")}),
              HasSubstr("does not match"));
}

TEST_F(loading, says_which_file_is_missing_or_of_the_wrong_kind) {
  EXPECT_THAT(complaint_about({good.certificate_file, authority.path("none")}),
              HasSubstr("cannot read the key file '" + authority.path("none") + "': No such file"));
  EXPECT_THAT(complaint_about({good.key_file, good.key_file}),
              HasSubstr("good.key' holds no certificate"));
  EXPECT_THAT(complaint_about({good.certificate_file, good.certificate_file}),
              HasSubstr("good.crt' holds no private key"));
  ASSERT_EQ(mkfifo(authority.path("fifo").c_str(), 0600), 0);
  EXPECT_THAT(complaint_about({authority.path("fifo"), good.key_file}),
              HasSubstr("must be a regular file"));
}

TEST_F(loading, refuses_a_chain_that_is_half_written) {
  append(good.certificate_file, authority.file());
  std::filesystem::resize_file(good.certificate_file,
                               std::filesystem::file_size(good.certificate_file) - 100);
  EXPECT_THAT(complaint_about(good), HasSubstr("is damaged or cut short"));
}

TEST_F(loading, asks_nobody_for_a_password) {
  authority.run("pkey -in good.key -aes128 -passout pass:secret -out locked.key");
  EXPECT_THAT(complaint_about({good.certificate_file, authority.path("locked.key")}),
              HasSubstr("has a password"));
}

TEST_F(loading, refuses_a_key_that_is_too_weak) {
  authority.run("req -x509 -newkey rsa:512 -noenc -keyout weak.key -out weak.crt -subj /CN=weak");
  EXPECT_THAT(complaint_about({authority.path("weak.crt"), authority.path("weak.key")}),
              HasSubstr("key too small"));
}

TEST_F(loading, refuses_bad_options_by_name) {
  EXPECT_THAT(tls::server_context::load({}).error().message(), HasSubstr("one identity"));
  EXPECT_THAT(tls::client_context::load({.protocols = {""}}).error().message(),
              HasSubstr("protocols"));
  EXPECT_THAT(tls::client_context::load({.handshake_timeout = 0s}).error().message(),
              HasSubstr("handshake_timeout"));
  EXPECT_EQ(tls::client_context::load({.authorities_file = good.key_file}).error(),
            errc::bad_certificate);
}

}  // namespace
}  // namespace pinshard::test
