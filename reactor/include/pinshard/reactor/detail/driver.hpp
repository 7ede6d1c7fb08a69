// The seam between a shard and the kernel: submit, cancel, wait and wake.
#pragma once

#include <pinshard/reactor/buffer.hpp>
#include <pinshard/reactor/clock.hpp>
#include <pinshard/reactor/counters.hpp>
#include <pinshard/reactor/detail/buffer_queue.hpp>
#include <pinshard/reactor/detail/require.hpp>
#include <pinshard/reactor/driver_options.hpp>
#include <pinshard/reactor/result.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace pinshard::detail {

/// One request to a driver, and where its answers go.
///
/// From submission it is busy. It gets any number of results, and then on_settled() exactly once,
/// when the kernel holds nothing of it any more. Only then may it be submitted again or destroyed,
/// its memory be freed, or its descriptor be closed. All calls come from within
/// driver::deliver().
class operation {
 public:
  operation(operation&&) = delete;
  operation& operator=(operation&&) = delete;

  [[nodiscard]] bool busy() const noexcept { return state.busy; }

  /// A descriptor or a count of bytes, or a negated errno. Being cancelled is not a result.
  virtual void on_result(int value) noexcept = 0;
  /// Bytes from a receive, whose on_result() is only for the end of the stream (0) and for errors.
  virtual void on_data(buffer /*data*/) noexcept {}
  virtual void on_settled() noexcept = 0;

  /// For drivers only. A derived class may use its padding.
  [[no_unique_address]] struct {
    int direct_slot = 0;
    std::uint8_t sends = 0;
    std::uint8_t kind = 0;
    bool busy : 1 = false;
    bool in_kernel : 1 = false;
    bool cancel_in_kernel : 1 = false;
    bool installing : 1 = false;
    bool direct : 1 = false;
    bool cancelled : 1 = false;
    bool starved : 1 = false;
    bool rationed : 1 = false;
  } state;

 protected:
  operation() = default;
  ~operation() { require(!busy(), "an operation was destroyed while the kernel still held it"); }
};

/// An operation that calls members of its owner, which may have several.
template <class Owner, void (Owner::*OnResult)(int) noexcept, void (Owner::*OnSettled)() noexcept>
class member_operation : public operation {
 public:
  explicit member_operation(Owner& owner) noexcept : owner_(&owner) {}

  void on_result(int value) noexcept final { (owner_->*OnResult)(value); }
  void on_settled() noexcept final { (owner_->*OnSettled)(); }

 private:
  Owner* owner_;
};

enum class readiness : std::uint8_t { readable, writable };

struct file_call;

/// Belongs to the thread that made it, except for wake() and the destructor.
class driver {
 public:
  static constexpr std::size_t exact_receive = 4096;

  driver() = default;
  driver(driver&&) = delete;
  driver& operator=(driver&&) = delete;
  virtual ~driver() = default;

  [[nodiscard]] virtual std::string_view name() const noexcept = 0;
  [[nodiscard]] virtual time_point now() const noexcept = 0;

  /// Gives one descriptor, or with `many` all that arrive. It may settle at any time.
  virtual void accept(operation& request, int listener, bool many) noexcept = 0;
  /// `address` is a sockaddr, and must stay until the request has settled.
  virtual void connect(operation& request, int socket,
                       std::span<const std::byte> address) noexcept = 0;
  /// Delivers data as it arrives, and may settle at any time. A driver tries to stop after `wanted`
  /// bytes; where it cannot, the owner cancels. Up to `exact_receive` bytes it always can.
  virtual void receive(operation& request, int socket, std::size_t wanted) noexcept = 0;
  /// Sends from the front of `data`, and removes nothing. When a full socket has room it may settle
  /// with nothing sent. If used again it must be for the same socket, which the driver may keep.
  virtual void send(operation& request, int socket, const buffer_queue& data) noexcept = 0;
  /// Lets go of the socket of a request that has sent and is not busy. If its descriptor is closed
  /// too, the socket ends by the next wait().
  virtual void forget_socket(operation& request) noexcept = 0;
  /// Gives one result, the events as poll(2) names them, as soon as `descriptor` is ready, has an
  /// error or has hung up, even by half. It may have one such request of each kind at a time.
  virtual void poll(operation& request, int descriptor, readiness wanted) noexcept = 0;
  /// Gives one result. `call` and all that it points to must stay until the request has settled.
  /// False if this driver does not do files, and then the request is not busy.
  [[nodiscard]] virtual bool call_on_file(operation& /*request*/,
                                          const file_call& /*call*/) noexcept {
    return false;
  }
  /// Makes a busy request settle soon. Results that won the race are still delivered.
  virtual void cancel(operation& request) noexcept = 0;

  /// Submits what was asked for and collects what has finished, or some of it. If nothing has, it
  /// first sleeps for up to `timeout`, or until wake().
  virtual void wait(duration timeout) noexcept = 0;
  /// Tells the operations what wait() collected. It is a step of its own so that the caller can
  /// read the clock in between.
  virtual void deliver() noexcept = 0;
  /// Whether there is something to submit, collect or deliver. It never sleeps. A driver that
  /// cannot tell otherwise asks the kernel, and keeps the answer for wait().
  [[nodiscard]] virtual bool has_work() noexcept = 0;
  /// Ends the present or the next sleep. Any thread may call it, even after finish().
  virtual void wake() noexcept = 0;

  /// Gives back what only the owning thread can. No request may be busy.
  virtual void finish() noexcept = 0;
};

/// Each makes a driver for the calling thread. An error names the cause and the remedy.
result<std::unique_ptr<driver>> make_uring_driver(const driver_options& options,
                                                  shard_counters& tally);
result<std::unique_ptr<driver>> make_epoll_driver(shard_counters& tally);

}  // namespace pinshard::detail
