// Makes certificates with the openssl program, in a folder that goes with them.
#pragma once

#include <pinshard/net/tls/context.hpp>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace pinshard::test {

class certificate_authority {
 public:
  certificate_authority() : folder_(std::filesystem::temp_directory_path() / "pinshard-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
    run(new_key_for("authority") + " -x509 -out authority.crt");
  }
  certificate_authority(certificate_authority&&) = delete;
  certificate_authority& operator=(certificate_authority&&) = delete;
  ~certificate_authority() { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }
  [[nodiscard]] std::string file() const { return path("authority.crt"); }

  /// Its subject is CN=`label`. Another of the same label overwrites its files.
  [[nodiscard]] tls::identity issue(const std::string& label,
                                    const std::string& names = "DNS:localhost,IP:127.0.0.1",
                                    int days = 2) const {
    run(new_key_for(label) + " -addext 'subjectAltName=" + names + "' -out request");
    run("x509 -req -in request -CA authority.crt -CAkey authority.key -copy_extensions copy -out " +
        label + ".crt -days " + std::to_string(days));
    return {.certificate_file = path(label + ".crt"), .key_file = path(label + ".key")};
  }

  /// The arguments of openssl, which works in the folder.
  void run(const std::string& arguments) const {
    const std::string command = "cd '" + folder_ + "' && openssl " + arguments + " 2>log";
    // NOLINTNEXTLINE(cert-env33-c,concurrency-mt-unsafe): the words are the test's own
    if (std::system(command.c_str()) != 0) throw std::runtime_error("this failed: " + command);
  }

 private:
  static std::string new_key_for(const std::string& label) {
    return "req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout " + label +
           ".key -subj /CN=" + label;
  }

  std::string folder_;
};

}  // namespace pinshard::test
