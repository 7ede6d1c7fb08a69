// Answers the system calls that the library makes, as Linux would.
#include "kernel.hpp"

#include "../socket_address.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace pinshard::detail::simulation {
namespace {

constexpr std::chrono::sys_days first_day = std::chrono::year(2030) / 1 / 1;
constexpr duration until_the_last_day = std::chrono::years(200);  // the clock ends in 2262
constexpr std::size_t min_buffer = 4096;

int through_errno(int outcome) noexcept {
  if (outcome >= 0) return outcome;
  errno = -outcome;
  return -1;
}

/// Linux doubles what it is asked for.
std::size_t buffer_for(const void* asked) noexcept {
  return std::max(2 * static_cast<std::size_t>(*static_cast<const int*>(asked)), min_buffer);
}

int give(const address& name, void* into, unsigned* size) noexcept {
  const socket_address raw(name);
  std::memcpy(into, &raw.storage, std::min(*size, raw.size));
  *size = raw.size;
  return 0;
}

}  // namespace

address address_in(const void* name, std::size_t size) noexcept {
  socket_address raw;
  std::memcpy(&raw.storage, name, std::min(size, sizeof raw.storage));
  return raw.to_address();
}

std::shared_ptr<socket> kernel::find(int number) const noexcept {
  const bool in_table = number >= first && std::cmp_less(number - first, table_.size());
  return in_table ? table_[static_cast<std::size_t>(number - first)] : nullptr;
}

int kernel::add(std::shared_ptr<simulation::socket> opened) {
  if (free_.empty()) {
    free_.insert(table_.size());
    table_.emplace_back();
  }
  const std::size_t slot = free_.extract(free_.begin()).value();
  table_[slot] = std::move(opened);
  return first + static_cast<int>(slot);
}

bool kernel::lacks_descriptors() noexcept {
  return open_count() >= open_files_ || world_->lots.chance(world_->faults.descriptor_shortages);
}

template <class Call>
int kernel::with_socket(int number, Call call) noexcept {
  const std::shared_ptr<simulation::socket> found = find(number);
  return through_errno(found ? call(*found) : -EBADF);
}

int kernel::socket(int family, int /*type*/, int /*protocol*/) noexcept {
  if (family != AF_INET) return through_errno(-EAFNOSUPPORT);
  if (lacks_descriptors()) return through_errno(-EMFILE);
  return add(std::make_shared<simulation::socket>(*world_, *ports_, host_));
}

int kernel::bind(int number, const sockaddr* name, unsigned size) noexcept {
  return with_socket(number, [&](auto& found) { return found.bind(address_in(name, size)); });
}

int kernel::listen(int number, int backlog) noexcept {
  return with_socket(number, [&](auto& found) { return found.listen(backlog); });
}

int kernel::accept_from(simulation::socket& listener) {
  if (lacks_descriptors()) return -EMFILE;
  if (!listener.listening()) return -EINVAL;
  return listener.has_callers() ? add(listener.accept()) : -EAGAIN;
}

int kernel::accept(int listener) noexcept {
  return with_socket(listener, [&](auto& found) { return accept_from(found); });
}

int kernel::shutdown(int number, int how) noexcept {
  return with_socket(number, [&](simulation::socket& found) {
    if (found.listening() && how != SHUT_WR) {
      found.stop_listening();
      return 0;
    }
    world_->time.record("ends the output of socket", number - first);
    return found.connection() != nullptr ? found.connection()->end_output() : -ENOTCONN;
  });
}

int kernel::close(int number) noexcept {
  if (is_real(number)) return operating_system::close(number);
  return with_socket(number, [&](const simulation::socket& found) {
    if (found.operations != 0) {
      world_->fail({errc::failed, "a socket was closed while the kernel held an operation on it"});
    }
    world_->time.record("closes socket", number - first);
    const auto slot = static_cast<std::size_t>(number - first);
    table_[slot] = nullptr;
    free_.insert(slot);
    return 0;
  });
}

/// The other options are taken, and change nothing that is simulated.
int kernel::setsockopt(int number, int level, int name, const void* value,
                       unsigned /*size*/) noexcept {
  return with_socket(number, [&](simulation::socket& found) {
    if (level != SOL_SOCKET) return 0;
    if (name == SO_RCVBUF) found.buffers.receive = buffer_for(value);
    if (name == SO_SNDBUF) found.buffers.send = buffer_for(value);
    if (name == SO_LINGER) found.resets_on_close = static_cast<const linger*>(value)->l_onoff != 0;
    return 0;
  });
}

int kernel::getsockopt(int number, int level, int name, void* value, unsigned* size) noexcept {
  return with_socket(number, [&](const simulation::socket& found) {
    if (level != SOL_SOCKET || (name != SO_ERROR && name != SO_PEERNAME)) return -ENOPROTOOPT;
    tcp_end* end = found.connection();
    if (name == SO_PEERNAME) {
      return end != nullptr ? give(end->peer()->where().name, value, size) : -ENOTCONN;
    }
    *static_cast<int*>(value) = end != nullptr ? end->take_error() : 0;
    return 0;
  });
}

int kernel::getsockname(int number, sockaddr* name, unsigned* size) noexcept {
  return with_socket(number, [&](auto& found) { return give(found.where().name, name, size); });
}

int kernel::ioctl(int number, unsigned long request, int* value) noexcept {
  return with_socket(number, [&](const simulation::socket& found) {
    if (request == FIONBIO) return 0;
    const tcp_end* end = found.connection();
    if (end == nullptr || (request != SIOCINQ && request != SIOCOUTQ)) return -EINVAL;
    *value = static_cast<int>(request == SIOCINQ ? end->unread() : end->unacknowledged());
    return 0;
  });
}

std::chrono::system_clock::time_point kernel::wall_time() const noexcept {
  return first_day + std::min(world_->time.elapsed(), until_the_last_day);
}

bool kernel::take_log_line(std::string_view line) {
  world_->log(host_, line);
  return true;
}

}  // namespace pinshard::detail::simulation
