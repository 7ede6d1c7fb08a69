// A stream that passes its bytes through OpenSSL.
#pragma once

#include "../../tcp/layered_stream.hpp"
#include "setup.hpp"

#include <pinshard/sched/event.hpp>

namespace pinshard::detail::tls {

/// One connection's part of OpenSSL, which one thread at a time may use.
struct tls_state {
  std::shared_ptr<setup> side;
  std::unique_ptr<counterpart> wanted;  // the link points to it
  handle<SSL> link;
  bool established = false;
};

/// OpenSSL reads from the queue of the stream below and writes to it, so it never has to wait to
/// write, and an idle connection holds no buffer.
class tls_stream final : public layered_stream {
 public:
  tls_stream(tcp::connection below, tls_state state);

  static tls_stream& of(const tcp::connection& peer) noexcept {
    return static_cast<tls_stream&>(stream_of(peer));
  }

  [[nodiscard]] const SSL& link() const noexcept { return *state_.link; }
  task<> await_handshake();

 private:
  /// A step costs up to a millisecond, so it takes its turn among the tasks.
  class handshake final : public detail::continuation, public detail::timer {
   public:
    explicit handshake(tls_stream& owner) noexcept : owner_(&owner) {}

    time_point deadline;
    event over;
    bool queued = false;

   private:
    void run() noexcept override { owner_->take_step(); }
    void on_deadline() noexcept override { owner_->give_up(); }

    tls_stream* owner_;
  };

  static const BIO_METHOD* method_to_below();

  void decode() noexcept override;
  std::size_t encode(std::size_t most) noexcept override;
  bool encode_end() noexcept override;
  [[nodiscard]] bool needs_input() const noexcept override;
  [[nodiscard]] bool scheduled() const noexcept override { return handshake_.queued; }
  std::unique_ptr<packed_layer> pack_layer() override;
  void advance() noexcept override;

  [[nodiscard]] SSL* ssl() const noexcept { return state_.link.get(); }
  [[nodiscard]] bool opening() const noexcept { return !handshake_.over.is_set(); }
  std::size_t give_to_openssl(std::span<std::byte> into) noexcept;
  void take_from_openssl(std::span<const std::byte> bytes) noexcept;
  void queue_step() noexcept;
  void take_step() noexcept;
  void give_up() noexcept;
  void end_handshake(bool succeeded) noexcept;
  bool read_record() noexcept;
  bool write_record(std::span<const std::byte> bytes) noexcept;
  void break_with_openssls_reason() noexcept;

  tls_state state_;
  handshake handshake_{*this};
  /// Since OpenSSL was last empty, which bounds what it can give.
  std::size_t fed_ = 0;
  /// Since it last gave any.
  std::size_t fed_in_vain_ = 0;
  bool reading_ = false;
  bool answered_while_reading_ = false;
};

}  // namespace pinshard::detail::tls
