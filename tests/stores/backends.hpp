// A folder and a Redis server that a test has to itself.
#pragma once

#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/sched/cache_store.hpp>

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace pinshard::test {

class backend {
 public:
  backend();
  backend(backend&&) = delete;
  backend& operator=(backend&&) = delete;
  virtual ~backend();

  /// Each store that this gives stands for one process.
  [[nodiscard]] std::shared_ptr<cache_store> open(const std::string& name = "pages") const;

  [[nodiscard]] virtual std::string location() const = 0;
  /// Puts these bytes where the cache "pages" keeps the value of a key of plain letters.
  virtual task<> plant(std::string key, std::string bytes) = 0;
  /// What was stored is lost.
  virtual void go_down() = 0;
  virtual void come_back() = 0;

  /// A temporary folder.
  [[nodiscard]] const std::filesystem::path& scratch() const noexcept { return scratch_; }

 private:
  std::filesystem::path scratch_;
};

class folder_backend final : public backend {
 public:
  [[nodiscard]] std::string location() const override;
  task<> plant(std::string key, std::string bytes) override;
  void go_down() override;
  void come_back() override;

  /// That of the cache "pages".
  [[nodiscard]] std::filesystem::path folder() const { return scratch() / "store" / "pages"; }
  void write_file(const std::string& name, const std::string& bytes) const;
};

class redis_backend final : public backend {
 public:
  explicit redis_backend(std::string password = "");
  ~redis_backend() override { go_down(); }

  [[nodiscard]] std::string location() const override { return "redis://" + host_and_port(); }
  task<> plant(std::string key, std::string bytes) override;
  void go_down() override;
  void come_back() override;

  [[nodiscard]] std::string host_and_port() const;
  void freeze() const;
  void thaw() const;
  /// Gives the raw reply, which must be short.
  task<std::string> command(std::vector<std::string> words) const;

 private:
  std::string password_;
  detail::descriptor reservation_;  // keeps the port ours while the server is down
  std::uint16_t port_ = 0;
  pid_t server_ = 0;
};

[[nodiscard]] bool built_with_redis();

}  // namespace pinshard::test
