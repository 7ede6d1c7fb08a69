// The system calls of one simulated process, and its table of descriptors.
#pragma once

#include "socket.hpp"

#include <pinshard/reactor/detail/operating_system.hpp>

#include <memory>
#include <set>
#include <vector>

namespace pinshard::detail::simulation {

/// Its descriptors are too high to be real ones, so a blocking call can still open and close files.
/// As in Linux the lowest free number is used next, so a stale one soon means another socket.
class kernel final : public operating_system {
 public:
  kernel(world& around, ports& directory, unsigned host, std::size_t open_files) noexcept
      : world_(&around), ports_(&directory), host_(host), open_files_(open_files) {}

  int socket(int family, int type, int protocol) noexcept override;
  int bind(int number, const sockaddr* name, unsigned size) noexcept override;
  int listen(int number, int backlog) noexcept override;
  int accept(int listener) noexcept override;
  int shutdown(int number, int how) noexcept override;
  int close(int number) noexcept override;
  int setsockopt(int number, int level, int name, const void* value,
                 unsigned size) noexcept override;
  int getsockopt(int number, int level, int name, void* value, unsigned* size) noexcept override;
  int getsockname(int number, sockaddr* name, unsigned* size) noexcept override;
  int ioctl(int number, unsigned long request, int* value) noexcept override;

  [[nodiscard]] std::size_t open_file_limit() const noexcept override { return open_files_; }
  [[nodiscard]] std::chrono::system_clock::time_point wall_time() const noexcept override;
  [[nodiscard]] std::uint64_t unique_bits() override { return world_->lots.bits(); }
  [[nodiscard]] bool take_log_line(std::string_view line) override;

  [[nodiscard]] static bool is_real(int number) noexcept { return number >= 0 && number < first; }
  /// Null for a number that is not open.
  [[nodiscard]] std::shared_ptr<simulation::socket> find(int number) const noexcept;
  [[nodiscard]] int add(std::shared_ptr<simulation::socket> opened);
  /// Gives a descriptor or a negated errno. It lacks a descriptor even if nobody is waiting.
  [[nodiscard]] int accept_from(simulation::socket& listener);
  [[nodiscard]] std::size_t open_count() const noexcept { return table_.size() - free_.size(); }

 private:
  static constexpr int first = 1'000'000'000;

  [[nodiscard]] bool lacks_descriptors() noexcept;
  /// `call` gives 0 or more, or a negated errno.
  template <class Call>
  int with_socket(int number, Call call) noexcept;

  world* world_;
  ports* ports_;
  unsigned host_;
  std::size_t open_files_;
  std::vector<std::shared_ptr<simulation::socket>> table_;
  std::set<std::size_t> free_;
};

/// Of a sockaddr that the library has made.
[[nodiscard]] address address_in(const void* name, std::size_t size) noexcept;

}  // namespace pinshard::detail::simulation
