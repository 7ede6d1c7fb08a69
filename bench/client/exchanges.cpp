// The exchanges that the burst client has in flight: sends them, checks them and times them.
#include "exchanges.hpp"

#include "dial.hpp"

namespace burst {

exchanges::exchanges(script lines, unsigned slots) : script_(std::move(lines)), slots_(slots) {
  for (unsigned slot = 0; slot < slots; ++slot) slots_[slot].window = script_.window_after(slot);
}

void exchanges::begin_burst() {
  tally_.requests = 0;
  tally_.latencies.clear();
  last_progress_ = now_ = steady_clock::now();
}

// What is sent stays as it is until the reply, which proves that the send ended, so only a failed
// send needs a completion. MSG_WAITALL has the kernel finish short ones.
io_uring_sqe* exchanges::begin(unsigned slot, int descriptor, steady_clock::time_point due) {
  exchange& next = slots_[slot];
  next.window = script_.window_after(next.window);
  next.awaited = script_.expected(next.window);
  next.due = due;
  std::string_view sent = script_.sent(next.window);
  if (next.tls) sent = next.tls->seal(sent);
  io_uring_sqe* sqe = ring_.next_entry({.kind = bare::operation::send, .socket = slot});
  io_uring_prep_send(sqe, descriptor, sent.data(), sent.size(), MSG_WAITALL | MSG_NOSIGNAL);
  sqe->flags = IOSQE_CQE_SKIP_SUCCESS;
  if (in_flight_++ == 0) last_progress_ = now_;
  return sqe;
}

void exchanges::wait(nanoseconds limit) {
  int result = 0;
  if (limit > nanoseconds::zero()) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(limit);
    __kernel_timespec timeout{.tv_sec = whole.count(), .tv_nsec = (limit - whole).count()};
    io_uring_cqe* first = nullptr;
    result = io_uring_submit_and_wait_timeout(ring_.get(), &first, 1, &timeout, nullptr);
  } else {
    result = io_uring_submit_and_get_events(ring_.get());
  }
  if (result != -EINTR && result != -ETIME) bare::check_result(result, "io_uring_enter");
  now_ = steady_clock::now();
  if (io_uring_cq_ready(ring_.get()) > 0) {
    last_progress_ = now_;
  } else if (in_flight_ > 0 && now_ - last_progress_ >= stall_limit) {
    throw std::runtime_error("the server has stopped answering");
  }
}

bool exchanges::finishes(const io_uring_cqe& cqe) {
  const auto [kind, slot] = bare::tag::of(cqe);
  if (kind != bare::operation::receive) {
    bare::check_result(cqe.res, kind == bare::operation::send ? "send" : "cannot connect");
    throw std::runtime_error("a connection failed in the middle of a send");
  }
  if (cqe.res == 0) throw std::runtime_error("the server closed a connection");
  if (cqe.res == -ENOBUFS) return false;

  const std::uint16_t id = bare::buffer_ring::id_of(cqe);
  std::string_view received(buffers_.data(id),
                            static_cast<unsigned>(bare::check_result(cqe.res, "receive")));
  if (slots_[slot].tls) received = slots_[slot].tls->open(received);
  std::string_view& awaited = slots_[slot].awaited;
  if (received.size() > awaited.size()) throw std::runtime_error("the server sent too much");
  if (!script_.matches(awaited, received)) throw std::runtime_error("the server sent a wrong byte");
  buffers_.give_back(id);
  awaited.remove_prefix(received.size());
  if (!awaited.empty() || received.empty()) return false;

  --in_flight_;
  tally_.requests += script_.requests_per_exchange();
  tally_.latencies.push_back(now_ - slots_[slot].due);
  return true;
}

}  // namespace burst
