// Preloaded into a server on epoll, this gives it the fault that $FAULT names.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

// Larger than any page of the admin port, which must stay sound.
constexpr std::size_t large_piece_bytes = 12'000;
constexpr std::size_t leaked_bytes = std::size_t{256} * 1024;
constexpr int leaked_descriptors = 4;

bool has_fault(std::string_view name) {
  const char* chosen = secure_getenv("FAULT");
  return chosen != nullptr && chosen == name;
}

}  // namespace

extern "C" ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  const iovec& last = message->msg_iov[message->msg_iovlen - 1];
  if (last.iov_len >= large_piece_bytes) {
    if (has_fault("garbles")) ++static_cast<unsigned char*>(last.iov_base)[last.iov_len / 2];
    if (has_fault("hangs up")) shutdown(socket, SHUT_RDWR);
    if (has_fault("crashes")) {
      std::fputs("out of cheese\n", stderr);
      std::raise(SIGKILL);
    }
  }
  return syscall(SYS_sendmsg, socket, message, flags);
}

extern "C" int accept4(int listener, sockaddr* peer, socklen_t* size, int flags) {
  const auto accepted = static_cast<int>(syscall(SYS_accept4, listener, peer, size, flags));
  if (accepted < 0) return accepted;
  if (has_fault("leaks memory")) {
    constexpr int resident = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    (void)mmap(nullptr, leaked_bytes, PROT_READ | PROT_WRITE, resident, -1, 0);
  }
  if (has_fault("leaks descriptors")) {
    for (int count = 0; count != leaked_descriptors; ++count) open("/dev/null", O_CLOEXEC);
  }
  return accepted;
}
