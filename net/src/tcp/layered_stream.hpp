// A stream whose socket is another stream.
#pragma once

#include "stream.hpp"

#include <pinshard/net/tcp/connection.hpp>

#include <cstddef>
#include <span>

namespace pinshard::detail {

/// Owns the stream below, and takes over its settings. Timeouts, draining and lingering are all
/// decided up here, so a derived class has only to translate the bytes.
///
/// Output stays in this queue until the socket has taken its translation. So a flush, the limit and
/// the idle timeout mean what they do on a plain stream.
class layered_stream : public stream {
 public:
  result<address> local_address() const final { return below_->local_address(); }
  result<address> peer_address() const final { return below_->peer_address(); }
  result<> set_no_delay(bool on) final { return below_->set_no_delay(on); }
  [[nodiscard]] bool can_move() const noexcept final;
  [[nodiscard]] bool at_standstill() const noexcept final { return below_->at_standstill(); }
  void pack(stream_contents& into) noexcept final;

  /// Why nothing can be put on `below`, if that is so.
  static error obstacle_on(const stream& below);
  /// For the stream below. Input is translated at once, so that it beats a deadline as plain does.
  void on_input_below() noexcept;

 protected:
  explicit layered_stream(tcp::connection below) noexcept;

  /// Takes what has come, for as long as there is input_room().
  virtual void decode() noexcept = 0;
  /// Sends up to `most` bytes from the front of output(), and says how many. It removes none.
  virtual std::size_t encode(std::size_t most) noexcept = 0;
  /// Sends what marks the end, or says false if it cannot yet.
  virtual bool encode_end() noexcept = 0;
  /// Whether encoding must wait for input, which is then decoded even if nobody will read it.
  [[nodiscard]] virtual bool needs_input() const noexcept = 0;
  /// Whether it has work in the shard's queue, which it must outlive.
  [[nodiscard]] virtual bool scheduled() const noexcept = 0;
  /// Gives up all that a successor on another shard needs, but for the queues.
  virtual std::unique_ptr<packed_layer> pack_layer() = 0;

  void advance() noexcept override;

  [[nodiscard]] std::size_t waiting_below() const noexcept { return below_->input_.size(); }
  /// Whether nothing waits below, and nothing more will come.
  [[nodiscard]] bool exhausted_below() const noexcept;
  std::size_t take_from_below(std::span<std::byte> into) noexcept;
  void send_below(std::span<const std::byte> bytes) { below_->write_at_once(buffer(bytes)); }

  [[nodiscard]] bool closed() const noexcept { return read_closed_; }
  [[nodiscard]] bool input_over() const noexcept { return input_ended_; }
  /// The peer has marked its end. That counts even if its socket has failed since.
  void on_end_decoded() noexcept;
  /// The input has ended without that mark. Reads fail with `why`, and writes still work.
  void on_cut_short(error why) noexcept;
  /// Part of something has come, so the peer is not silent.
  void note_progress() noexcept { last_progress_ = turn_time(); }
  /// Nothing more can pass either way, but what was sent below is still delivered.
  void on_broken(error why) noexcept;

 private:
  layered_stream(stream& below, tcp::connection& owner) noexcept;

  [[nodiscard]] std::uint32_t unacknowledged() const noexcept final;
  [[nodiscard]] std::uint32_t undelivered() const noexcept final;
  [[nodiscard]] int take_pending_error() noexcept final;
  [[nodiscard]] error explain(int cause, activity doing) const noexcept final;

  void receive() noexcept;
  void send() noexcept;
  void follow_failure_below() noexcept;
  void drop_from_below(std::size_t count) noexcept;
  void release() noexcept;

  stream* below_;
  tcp::connection owner_of_below_;
  error complaint_;          // has one of our own codes
  std::size_t encoded_ = 0;  // at the front of the output, and on its way below
};

}  // namespace pinshard::detail
