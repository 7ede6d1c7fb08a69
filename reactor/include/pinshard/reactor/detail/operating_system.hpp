// The system calls that never wait and so need no driver, behind a seam for the simulator.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

struct sockaddr;

namespace pinshard::detail {

/// This class is the real one, for any thread. A call with the name of one of Linux's answers as
/// that does, through errno too. None of them is on the path of a request.
class operating_system {
 public:
  constexpr operating_system() = default;
  operating_system(operating_system&&) = delete;
  operating_system& operator=(operating_system&&) = delete;

  /// With null the calling thread has the real one again.
  static void use_on_this_thread(operating_system* stand_in) noexcept;

  virtual int socket(int family, int type, int protocol) noexcept;
  virtual int bind(int socket, const sockaddr* name, unsigned size) noexcept;
  virtual int listen(int socket, int backlog) noexcept;
  /// Closed on exec, and without the peer's address.
  virtual int accept(int listener) noexcept;
  virtual int shutdown(int socket, int how) noexcept;
  virtual int close(int descriptor) noexcept;
  virtual int setsockopt(int socket, int level, int name, const void* value,
                         unsigned size) noexcept;
  virtual int getsockopt(int socket, int level, int name, void* value, unsigned* size) noexcept;
  virtual int getsockname(int socket, sockaddr* name, unsigned* size) noexcept;
  virtual int ioctl(int descriptor, unsigned long request, int* value) noexcept;

  [[nodiscard]] virtual std::size_t open_file_limit() const noexcept;
  [[nodiscard]] virtual std::chrono::system_clock::time_point wall_time() const noexcept;
  /// They differ from process to process, whatever the shards' seed.
  [[nodiscard]] virtual std::uint64_t unique_bits();
  /// False if the line is for standard error.
  [[nodiscard]] virtual bool take_log_line(std::string_view /*line*/) { return false; }

 protected:
  ~operating_system() = default;
};

/// The calling thread's. Never inlined, so that it is read afresh after a suspension.
[[nodiscard, gnu::noinline]] operating_system& os() noexcept;

}  // namespace pinshard::detail
