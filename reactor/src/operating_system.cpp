// Passes each call on to Linux.
#include <pinshard/reactor/detail/operating_system.hpp>

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <random>

namespace pinshard::detail {
namespace {

class linux_itself final : public operating_system {};

// It has no destructor to run, so descriptors with static storage can still be closed at exit.
constinit linux_itself real_system;
constinit thread_local operating_system* this_threads_stand_in = nullptr;

}  // namespace

operating_system& os() noexcept {
  return this_threads_stand_in != nullptr ? *this_threads_stand_in : real_system;
}

void operating_system::use_on_this_thread(operating_system* stand_in) noexcept {
  this_threads_stand_in = stand_in;
}

int operating_system::socket(int family, int type, int protocol) noexcept {
  return ::socket(family, type, protocol);
}

int operating_system::bind(int socket, const sockaddr* name, unsigned size) noexcept {
  return ::bind(socket, name, size);
}

int operating_system::listen(int socket, int backlog) noexcept {
  return ::listen(socket, backlog);
}

int operating_system::accept(int listener) noexcept {
  return accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
}

int operating_system::shutdown(int socket, int how) noexcept {
  return ::shutdown(socket, how);
}

int operating_system::close(int descriptor) noexcept {
  return ::close(descriptor);
}

int operating_system::setsockopt(int socket, int level, int name, const void* value,
                                 unsigned size) noexcept {
  return ::setsockopt(socket, level, name, value, size);
}

int operating_system::getsockopt(int socket, int level, int name, void* value,
                                 unsigned* size) noexcept {
  return ::getsockopt(socket, level, name, value, size);
}

int operating_system::getsockname(int socket, sockaddr* name, unsigned* size) noexcept {
  return ::getsockname(socket, name, size);
}

int operating_system::ioctl(int descriptor, unsigned long request, int* value) noexcept {
  return ::ioctl(descriptor, request, value);
}

std::size_t operating_system::open_file_limit() const noexcept {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

std::chrono::system_clock::time_point operating_system::wall_time() const noexcept {
  return std::chrono::system_clock::now();
}

std::uint64_t operating_system::unique_bits() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>()(source);
}

}  // namespace pinshard::detail
