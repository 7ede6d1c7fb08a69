// A folder that a test fills, and that goes away with it.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace pinshard::test {

/// It holds the folder "site", and beside that the file "secret".
class scratch_folder {
 public:
  scratch_folder() : root_(testing::TempDir() + "pinshard-files-XXXXXX") {
    if (mkdtemp(root_.data()) == nullptr) std::abort();
    std::filesystem::create_directory(path("site"));
    put("secret", "the secret");
  }
  scratch_folder(scratch_folder&&) = delete;
  scratch_folder& operator=(scratch_folder&&) = delete;
  ~scratch_folder() { std::filesystem::remove_all(root_); }

  [[nodiscard]] std::string path(const std::string& name) const { return root_ + "/" + name; }

  void put(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << text;
  }
  void link(const std::string& name, const std::string& target) const {
    std::filesystem::create_symlink(target, path(name));
  }
  [[nodiscard]] std::string text_of(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name), std::ios::binary).rdbuf();
    return text.str();
  }

 private:
  std::string root_;
};

}  // namespace pinshard::test
