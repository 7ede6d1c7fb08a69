// Keeps an accept going on one shard, and deals a server's connections out to all.
//
// With one listening socket the spread is exact, the limit is one number, and the kernel itself
// refuses a second server on the port. SO_REUSEPORT would give none of the three.
#include "socket_acceptor.hpp"

#include "../tcp/reception.hpp"
#include "listener_registry.hpp"
#include "socket.hpp"
#include "socket_transport.hpp"

#include <pinshard/net/limits.hpp>
#include <pinshard/net/log.hpp>
#include <pinshard/sched/scope.hpp>
#include <pinshard/sched/time.hpp>

#include <algorithm>
#include <cerrno>

namespace pinshard::detail::kernel {
namespace {

constexpr duration shortest_pause = 1ms;
constexpr duration longest_pause = 100ms;
constexpr const char* used_off_its_shard = "a listener was used off the shard that it belongs to";

/// The listening socket itself is unusable. Any other error is about one connection, which has
/// gone, or about a shortage, which will pass.
bool is_fatal(int number) noexcept {
  return number == EBADF || number == EINVAL || number == ENOTSOCK || number == EFAULT;
}

/// A socket on its way to its shard. Mail from one shard to another keeps its order, so it arrives
/// before the call that drains that shard.
class arrival final : public continuation {
 public:
  arrival(reception& server, accepted_socket taken) noexcept
      : server_(&server), taken_(std::move(taken)) {}

  void run() noexcept override {
    const std::unique_ptr<arrival> delivered(this);
    tcp::connection peer =
        socket_transport::local().adopt(std::move(taken_.socket), server_->settings());
    stream& made = stream_of(peer);
    made.note_late_start(std::max(made.turn_time() - taken_.time, 0ns));
    server_->start(std::move(peer));
  }

 private:
  reception* server_;
  accepted_socket taken_;
};

void send_to_a_shard(reception& server, accepted_socket taken) {
  shard::current().post(server.counted().admit(), *new arrival(server, std::move(taken)));
}

}  // namespace

socket_acceptor::socket_acceptor(shard& home, descriptor socket, const address& local,
                                 const tcp::options& settings)
    : acceptor(local, settings), home_(&home), socket_(std::move(socket)), file_(local) {}

result<std::size_t> socket_acceptor::connection_limit() const {
  const std::size_t limit = settings().max_connections.value_or(connection_capacity());
  if (result<> fits = check_connection_capacity(limit); !fits) return fits.error();
  return limit;
}

task<tcp::connection> socket_acceptor::accept() {
  home_->require_current(used_off_its_shard);
  const mutex::guard turn = co_await one_caller_at_a_time_.lock().or_fail();
  // Or a cancelled loop would go on for as long as connections keep coming.
  co_await check_cancelled().or_fail();
  // Room for one, so that a program holds connections back simply by not accepting.
  const result<> waited = co_await await_arrival(1);
  co_await shielded(accept_the_last(1)).or_fail();
  if (accepted_.empty()) co_return waited.error();
  co_return socket_transport::local().adopt(take_first().socket, settings());
}

task<> socket_acceptor::feed(reception& server) {
  home_->require_current(used_off_its_shard);
  const result<> dealt = co_await deal(server);
  co_await shielded(accept_the_last(server.counted().room())).or_fail();
  while (!accepted_.empty()) send_to_a_shard(server, take_first());
  co_await dealt.or_fail();
}

/// Leaves no accept in the kernel, where it would take a successor's connection, and then takes
/// what is waiting. Closing would reset those; and if a successor has the socket too, the cancelled
/// accept may have used up the wake-up that one of them was owed.
task<> socket_acceptor::accept_the_last(std::size_t room) {
  room_ = 0;
  home_->io().cancel(accept_);
  while (accept_.busy()) {
    changed_.reset();
    co_await changed_.wait().or_fail();
  }
  // The kernel's queue holds one more than the backlog.
  const std::size_t most = std::min(room, accepted_.size() + backlog() + 1);
  while (socket_ && accepted_.size() < most) {
    descriptor waiting = accept_if_waiting(socket_);
    if (!waiting) break;
    home_->tally().add(shard_counter::accepts);
    accepted_.push_back({.socket = std::move(waiting), .time = home_->turn_time()});
  }
  if (closed_ && socket_) release();
}

task<> socket_acceptor::deal(reception& server) {
  for (admission& counted = server.counted();;) {
    if (counted.room() == 0) {
      server.note_pause(/*limited_by_open_files=*/counted.limit() >= connection_capacity());
      co_await counted.wait_for_room().or_fail();
    }
    co_await await_arrival(counted.room()).or_fail();
    send_to_a_shard(server, take_first());
  }
}

task<> socket_acceptor::await_arrival(std::size_t room) {
  room_ = room;
  if (multishot_ && !has_room_for_a_backlog()) home_->io().cancel(accept_);
  while (accepted_.empty()) {
    if (closed_) co_await fail(error_while(errc::closed, "accepting"));
    if (is_fatal(failure_)) co_await fail(error::from_errno(failure_, "accepting"));
    if (failure_ != 0) {
      co_await wait_out_shortage(std::exchange(failure_, 0)).or_fail();
      continue;
    }
    if (!accept_.busy()) submit();
    changed_.reset();
    co_await changed_.wait().or_fail();
  }
}

accepted_socket socket_acceptor::take_first() noexcept {
  accepted_socket first = std::move(accepted_.front());
  accepted_.pop_front();
  if (room_ != 0) --room_;
  return first;
}

void socket_acceptor::close() noexcept {
  if (closed_) return;
  home_->require_current("a listener was closed or destroyed off the shard that it belongs to");
  closed_ = true;
  changed_.set();
  listener_registry& listeners = listener_registry::of_process();
  listeners.remove(socket_);
  if (!listeners.shared()) file_.remove();
  // Whoever waits for a busy accept releases the socket.
  if (!accept_.busy()) {
    release();
  } else if (!listeners.shared()) {
    stop_listening(socket_);
  }
}

void socket_acceptor::release() noexcept {
  socket_.close();
  unlink();
}

bool socket_acceptor::has_room_for_a_backlog() const noexcept {
  return room_ > accepted_.size() + backlog();
}

void socket_acceptor::submit() {
  if (!std::exchange(has_begun_, true)) listener_registry::of_process().note_accepting(socket_);
  multishot_ = has_room_for_a_backlog();
  home_->io().accept(accept_, socket_.number(), multishot_);
}

/// The kernel reports a shortage even when nobody is waiting to connect, and does not say when it
/// is over, so all that can be done is to try again later.
task<> socket_acceptor::wait_out_shortage(int number) {
  home_->tally().add(shard_counter::accept_pauses);
  if (warnings_.allows(home_->turn_time())) {
    log_warning("{}; new connections wait until that passes{}",
                error::from_errno(number, "accepting"),
                number == EMFILE ? ": raise ulimit -n, or lower --max-connections" : "");
  }
  next_pause_ = std::clamp(2 * next_pause_, shortest_pause, longest_pause);
  co_await sleep_for(next_pause_).or_fail();
}

void socket_acceptor::on_result(int value) noexcept {
  if (value < 0) {
    if (value != -ECONNABORTED) failure_ = -value;
    return;
  }
  next_pause_ = 0ns;
  accepted_.push_back({.socket = descriptor(value), .time = home_->turn_time()});
  changed_.set();
  if (multishot_ && !has_room_for_a_backlog()) home_->io().cancel(accept_);
}

/// It does not wait for the task to ask again. Behind slow handlers that would be one accept for
/// each of their turns, and the queue would form in the backlog, where nobody sees it.
void socket_acceptor::on_settled() noexcept {
  changed_.set();
  if (accepted_.size() < room_ && failure_ == 0 && !closed_) submit();
}

}  // namespace pinshard::detail::kernel
