// The io_uring driver: turns operations into submissions, and completions into their results.
#include "direct_descriptors.hpp"
#include "file_calls.hpp"
#include "receive_buffers.hpp"
#include "ring.hpp"
#include "user_data.hpp"

#include "../kernel_driver.hpp"

#include <pinshard/reactor/detail/check_range.hpp>
#include <pinshard/reactor/detail/descriptor.hpp>
#include <pinshard/reactor/detail/driver.hpp>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <deque>
#include <new>

namespace pinshard::detail {
namespace uring {
namespace {

class uring_driver final : public driver {
 public:
  explicit uring_driver(shard_counters& tally) : tally_(&tally), ring_(tally) {}

  result<> open(const driver_options& options) {
    if (auto opened = ring_.open(options.ring_entries, options.features); !opened) return opened;
    if (auto opened = buffers_.open(ring_, options.receive_buffers); !opened) return opened;
    doorbell_ = descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!doorbell_) return explain_failure_to_start(errno);
    caps_receives_ = options.features.receive_cap && kernel_caps_receives();
    if (options.features.direct_descriptors) direct_.open();
    watch_doorbell();
    return {};
  }

  [[nodiscard]] std::string_view name() const noexcept override { return "io_uring"; }
  [[nodiscard]] time_point now() const noexcept override { return monotonic_time(); }

  void accept(operation& request, int listener, bool many) noexcept override {
    io_uring_sqe& entry = ring_.next_submission();
    io_uring_prep_accept(&entry, listener, nullptr, nullptr, SOCK_CLOEXEC);
    if (many) entry.ioprio |= IORING_ACCEPT_MULTISHOT;
    track(entry, request, tag::accept);
  }

  void connect(operation& request, int socket,
               std::span<const std::byte> address) noexcept override {
    io_uring_sqe& entry = ring_.next_submission();
    io_uring_prep_connect(&entry, socket, reinterpret_cast<const sockaddr*>(address.data()),
                          static_cast<socklen_t>(address.size()));
    track(entry, request, tag::plain);
  }

  void receive(operation& request, int socket, std::size_t wanted) noexcept override {
    if (buffers_.stock() == 0) tally_->add(shard_counter::receive_buffers_added, buffers_.grow());
    io_uring_sqe& entry = ring_.next_submission();
    if (request.state.rationed || wanted <= exact_receive) {
      request.state.rationed = false;
      prepare_receive(entry, socket);
      if (wanted <= exact_receive) entry.len = static_cast<std::uint32_t>(wanted);
    } else {
      prepare_multishot_receive(entry, socket, caps_receives_ ? wanted : 0);
    }
    track(entry, request, tag::receive);
  }

  void send(operation& request, int socket, const buffer_queue& data) noexcept override {
    direct_.count_send(request, socket);
    const std::span<const std::byte> first = data.front();
    const msghdr* pieces = first.size() == data.size() ? nullptr : gather(data);
    io_uring_sqe& entry = ring_.next_submission();
    if (pieces == nullptr) {
      io_uring_prep_send(&entry, socket, first.data(), first.size(), send_flags);
    } else {
      io_uring_prep_sendmsg(&entry, socket, pieces, send_flags);
    }
    direct_descriptors::use_if_installed(request, entry);
    track(entry, request, tag::send);
    tally_->add(shard_counter::sends);
  }

  void forget_socket(operation& request) noexcept override { direct_.remove(request); }

  void poll(operation& request, int watched, readiness wanted) noexcept override {
    io_uring_sqe& entry = ring_.next_submission();
    io_uring_prep_poll_add(&entry, watched, wanted == readiness::readable ? POLLIN : POLLOUT);
    track(entry, request, tag::plain);
  }

  [[nodiscard]] bool call_on_file(operation& request, const file_call& call) noexcept override {
    if (!std::exchange(has_used_files_, true)) ring_.confine_workers();
    io_uring_sqe& entry = ring_.next_submission();
    prepare_file_call(entry, call);
    track(entry, request, tag::file);
    return true;
  }

  void cancel(operation& request) noexcept override {
    if (!request.busy() || request.state.cancelled) return;
    request.state.cancelled = true;
    if (request.state.in_kernel) submit_cancel(request);
  }

  void wait(duration timeout) noexcept override {
    ring_.enter(starved_.empty() ? timeout : 0ns);
    // Another core queues work first and raises the flag after it, by when the work may be done.
    // Only more work lowers that flag, and until then the shard would never sleep.
    if (ring_.announces_in_vain()) [[unlikely]] {
      wake();
    }
    if (!ring_.has_submissions()) used_messages_ = used_pieces_ = 0;
  }

  void deliver() noexcept override {
    // First, so that those who have waited are ahead of everyone else in the next submission.
    if (!starved_.empty()) [[unlikely]] {
      feed_starved();
    }
    ring_.consume_completions([this](const io_uring_cqe& completion) { dispatch(completion); });
  }

  [[nodiscard]] bool has_work() noexcept override {
    return ring_.has_submissions() || ring_.has_completions() || !starved_.empty();
  }

  void wake() noexcept override { eventfd_write(doorbell_.number(), 1); }

  void finish() noexcept override {
    require(busy_requests_ == 0, "a driver was stopped with operations in flight");
    ring_.submit_all();
    ring_.close();
  }

 private:
  static constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;  // see await_room()

  static void prepare_receive(io_uring_sqe& entry, int socket) noexcept {
    io_uring_prep_recv(&entry, socket, nullptr, 0, 0);
    entry.flags |= IOSQE_BUFFER_SELECT;
    entry.buf_group = 0;
  }

  /// The cap shares its field with file_index, which kernels before 6.17 refuse in a receive.
  static void prepare_multishot_receive(io_uring_sqe& entry, int socket, std::size_t cap) noexcept {
    prepare_receive(entry, socket);
    entry.ioprio |= IORING_RECV_MULTISHOT;
    entry.file_index = static_cast<std::uint32_t>(std::min<std::size_t>(cap, INT_MAX));
  }

  /// The kernel checks a request's fields before its descriptor, so EBADF means that it knows the
  /// cap.
  bool kernel_caps_receives() noexcept {
    prepare_multishot_receive(ring_.next_submission(), -1, 1);
    int answer = 0;
    while (answer == 0) {
      ring_.enter(forever);
      ring_.consume_completions([&](const io_uring_cqe& completion) { answer = completion.res; });
    }
    return answer == -EBADF;
  }

  /// A multishot poll fires on every write, so nobody needs to read the counter back.
  void watch_doorbell() noexcept {
    io_uring_sqe& entry = ring_.next_submission();
    io_uring_prep_poll_multishot(&entry, doorbell_.number(), POLLIN);
    entry.user_data = user_data_of(nullptr, tag::wake);
  }

  void track(io_uring_sqe& entry, operation& request, tag kind) noexcept {
    require(!request.busy(), "an operation was submitted twice");
    aim(entry, request, kind);
    request.state.busy = true;
    ++busy_requests_;
  }

  static void aim(io_uring_sqe& entry, operation& request, tag kind) noexcept {
    entry.user_data = user_data_of(&request, kind);
    request.state.kind = static_cast<std::uint8_t>(kind);
    request.state.in_kernel = true;
  }

  void submit_cancel(operation& request) noexcept {
    io_uring_sqe& entry = ring_.next_submission();
    io_uring_prep_cancel64(&entry, user_data_of(&request, static_cast<tag>(request.state.kind)), 0);
    entry.user_data = user_data_of(&request, tag::cancel);
    request.state.cancel_in_kernel = true;
  }

  /// The kernel copies a message and its iovecs on submission, so they only last for one turn.
  [[gnu::noinline]] const msghdr* gather(const buffer_queue& data) noexcept {
    if (used_messages_ == messages_.size() || pieces_.size() - used_pieces_ < IOV_MAX) {
      ring_.submit_all();
      used_messages_ = used_pieces_ = 0;
    }
    msghdr& message = messages_[used_messages_++];
    message = {};
    message.msg_iov = &pieces_[used_pieces_];
    data.for_each_piece([&](std::span<std::byte> piece) {
      pieces_[used_pieces_++] = {.iov_base = piece.data(), .iov_len = piece.size()};
      return ++message.msg_iovlen < IOV_MAX;
    });
    return &message;
  }

  void dispatch(const io_uring_cqe& completion) noexcept {
    const auto kind = static_cast<tag>(completion.user_data & tag_mask);
    // An overflow ends a multishot with a good result, so only this flag says whether it goes on.
    const bool last = (completion.flags & IORING_CQE_F_MORE) == 0;
    if (completion.user_data <= tag_mask) {
      if (kind == tag::wake && last) watch_doorbell();
      return;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands the address back as a number
    auto& request = *reinterpret_cast<operation*>(completion.user_data & ~tag_mask);
    if (kind == tag::cancel) {
      request.state.cancel_in_kernel = false;
      // A request that is between two attempts cannot be found, and may then go on waiting.
      // A call on a file ends by itself, and to ask again would spin until the disk has answered.
      const bool ends_by_itself = static_cast<tag>(request.state.kind) == tag::file;
      if (completion.res < 0 && request.state.in_kernel && !ends_by_itself) submit_cancel(request);
    } else if (kind == tag::install) {
      direct_.on_installed(request, completion.res);
    } else {
      if (last) request.state.in_kernel = false;
      dispatch_result(request, kind, completion);
    }
    settle_if_free(request);
  }

  void dispatch_result(operation& request, tag kind, const io_uring_cqe& completion) noexcept {
    const int value = completion.res;
    const auto size = static_cast<std::size_t>(std::max(value, 0));
    if ((completion.flags & IORING_CQE_F_BUFFER) != 0) {
      buffer data = buffers_.take(completion.flags >> IORING_CQE_BUFFER_SHIFT, size);
      if (size != 0) {
        tally_->add(shard_counter::receives);
        tally_->add(shard_counter::bytes_received, size);
        request.on_data(std::move(data));
        return;
      }
    }
    if (value == -ECANCELED) return;
    if (kind == tag::wake) {
      if (value != POLLRDHUP) cancel(request);
      return;
    }
    if (kind == tag::send && value == -EAGAIN) {
      if (!request.state.cancelled) await_room(request);
      return;
    }
    if (kind == tag::receive && value == -ENOBUFS) {
      if (!request.state.cancelled) starve(request);
      return;
    }
    if (kind == tag::send) tally_->add(shard_counter::bytes_sent, size);
    if (kind == tag::accept && value >= 0) tally_->add(shard_counter::accepts);
    request.on_result(value);
  }

  /// For a send that found the socket full. Left to wait by itself, it would take the peer's FIN
  /// for room, fail again and again, and then block a kernel thread of its own. A multishot poll
  /// reports the FIN only once. When there is room the request settles, and its owner sends again.
  [[gnu::noinline]] void await_room(operation& request) noexcept {
    io_uring_sqe& entry = ring_.next_submission();
    io_uring_prep_poll_multishot(&entry, request.state.direct_slot, POLLOUT);
    direct_descriptors::use_if_installed(request, entry);
    aim(entry, request, tag::wake);
  }

  void settle_if_free(operation& request) noexcept {
    const auto& state = request.state;
    if (state.in_kernel || state.cancel_in_kernel || state.installing || state.starved) return;
    request.state.busy = false;
    request.state.cancelled = false;
    --busy_requests_;
    request.on_settled();
  }

  /// A receive that found no buffer stays busy in a queue, with its data still in the socket. If
  /// all were retried at once, most would only fail again.
  void starve(operation& request) noexcept {
    tally_->add(shard_counter::receive_shortages);
    try {
      starved_.push_back(&request);
      request.state.starved = true;
    } catch (const std::bad_alloc&) {
      request.state.rationed = true;  // it settles, and its owner asks again out of turn
    }
  }

  /// Each is retried for one buffer only, or else a fast sender at the front would take them all
  /// again and those behind it would never be served.
  [[gnu::noinline]] void feed_starved() noexcept {
    tally_->add(shard_counter::receive_buffers_added, buffers_.grow());
    for (std::size_t fed = 0; fed < buffers_.stock() && !starved_.empty(); ++fed) {
      operation& request = *starved_.front();
      starved_.pop_front();
      request.state.starved = false;
      request.state.rationed = true;
      settle_if_free(request);
    }
  }

  shard_counters* tally_;
  receive_buffers buffers_;  // before the ring, so that it outlives its registration
  ring ring_;
  direct_descriptors direct_{ring_};
  descriptor doorbell_;
  bool caps_receives_ = false;
  bool has_used_files_ = false;
  std::size_t busy_requests_ = 0;
  std::deque<operation*> starved_;  // a link in each operation would cost every idle connection

  std::size_t used_messages_ = 0;
  std::size_t used_pieces_ = 0;
  std::array<msghdr, 256> messages_{};
  std::array<iovec, std::size_t{2} * IOV_MAX> pieces_{};
};

}  // namespace
}  // namespace uring

result<std::unique_ptr<driver>> make_uring_driver(const driver_options& options,
                                                  shard_counters& tally) {
  if (error wrong =
          check_range("the number of ring entries", options.ring_entries,
                      driver_options::min_ring_entries, driver_options::max_ring_entries)) {
    return wrong;
  }
  if (error wrong = check_range("the number of receive buffers", options.receive_buffers, 1,
                                driver_options::max_receive_buffers)) {
    return wrong;
  }
  auto made = std::make_unique<uring::uring_driver>(tally);
  if (result<> opened = made->open(options); !opened) return std::move(opened).error();
  return made;
}

}  // namespace pinshard::detail
