// Accepts, connects, receives, sends and polls, with the oddities of io_uring.
#include "request.hpp"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace pinshard::detail::simulation {
namespace {

constexpr std::size_t receive_buffer_size = std::size_t{20} * 1024;

/// A multishot one takes the whole queue in one go, and any error ends it.
class accepting final : public request {
 public:
  accepting(kernel& system, bool many, shard_counters& tally) noexcept
      : system_(&system), tally_(&tally), many_(many) {}

  [[nodiscard]] std::string_view name() const noexcept override { return "accept gives"; }

  bool attempt(world& around, socket& target) override {
    for (;;) {
      const int taken = system_->accept_from(target);
      if (taken == -EAGAIN) return false;
      answers.push_back({taken});
      if (taken < 0) return true;
      tally_->add(shard_counter::accepts);
      if (!many_ || around.lots.chance(around.weather.ended_multishots)) return true;
    }
  }

 private:
  kernel* system_;
  shard_counters* tally_;
  bool many_;
};

class connecting final : public request {
 public:
  explicit connecting(std::span<const std::byte> peer) noexcept
      : peer_(peer), as_submitted_(address_in(peer.data(), peer.size())) {}

  [[nodiscard]] std::string_view name() const noexcept override { return "connect gives"; }

  bool attempt(world& /*around*/, socket& target) override {
    if (!std::exchange(begun_, true)) {
      const int refusal = target.connect(as_submitted_);
      return refusal != 0 && end_with(refusal);
    }
    tcp_end& end = *target.connection();
    if (end.dead()) return end_with(-end.take_error());
    return end.established() && end_with(0);
  }

  void check_memory(world& around) const noexcept override {
    if (address_in(peer_.data(), peer_.size()) == as_submitted_) return;
    around.fail_and_halt("an address was freed or changed before its connect had completed");
  }

 private:
  std::span<const std::byte> peer_;
  address as_submitted_;
  bool begun_ = false;
};

/// A multishot one goes past `wanted` by up to a buffer, and on an older kernel does not stop.
class receiving final : public request {
 public:
  receiving(std::size_t wanted, shard_counters& tally) noexcept : wanted_(wanted), tally_(&tally) {}

  [[nodiscard]] std::string_view name() const noexcept override { return "receive gives"; }

  bool attempt(world& around, socket& target) override {
    tcp_end* end = target.connection();
    if (end == nullptr) return end_with(-ENOTCONN);
    const bool exact = wanted_ <= driver::exact_receive;
    while ((end->events() & POLLIN) != 0) {
      if (around.lots.chance(around.weather.buffer_shortages)) {
        tally_->add(shard_counter::receive_shortages);
        return true;
      }
      answer& given = answers.emplace_back();
      given.value = end->read(given.data, exact ? wanted_ : receive_buffer_size);
      if (given.value <= 0) return true;
      received_ += given.data.size();
      tally_->add(shard_counter::receives);
      tally_->add(shard_counter::bytes_received, given.data.size());
      const bool capped = around.weather.caps_receives && received_ >= wanted_;
      if (exact || capped || around.lots.chance(around.weather.ended_multishots)) return true;
    }
    return false;
  }

 private:
  std::size_t wanted_;
  shard_counters* tally_;
  std::size_t received_ = 0;
};

/// One that finds the socket full waits for room, and then ends with nothing sent.
class sending final : public request {
 public:
  sending(const buffer_queue& data, shard_counters& tally) : queue_(&data), tally_(&tally) {
    data.for_each_piece([&](std::span<std::byte> piece) {
      pieces_.emplace_back(reinterpret_cast<const char*>(piece.data()), piece.size());
      size_ += piece.size();
      return pieces_.size() < IOV_MAX;
    });
    tally.add(shard_counter::sends);
  }

  [[nodiscard]] std::string_view name() const noexcept override { return "send gives"; }

  bool attempt(world& around, socket& target) override {
    tcp_end* end = target.connection();
    if (end == nullptr) return end_with(-EPIPE);
    if (awaits_room_) return (end->events() & POLLOUT) != 0;
    const int room = end->room_to_write();
    awaits_room_ = room == -EAGAIN;
    if (room < 0) return !awaits_room_ && end_with(room);

    const std::size_t size = around.part_of(std::min(size_, static_cast<std::size_t>(room)));
    std::size_t left = size;
    for (auto piece = pieces_.begin(); left != 0; ++piece) {
      end->write(piece->substr(0, left));
      left -= std::min(left, piece->size());
    }
    tally_->add(shard_counter::bytes_sent, size);
    return end_with(static_cast<int>(size));
  }

  /// No sanitizer sees the real kernel read freed memory.
  void check_memory(world& around) const noexcept override {
    auto held = pieces_.begin();
    queue_->for_each_piece([&](std::span<std::byte> piece) {
      const bool same = held != pieces_.end() && piece.size() >= held->size() &&
                        static_cast<const void*>(piece.data()) == held->data();
      return same && ++held != pieces_.end();
    });
    if (held == pieces_.end()) return;
    around.fail_and_halt("a buffer was freed or moved before its send had completed");
  }

 private:
  const buffer_queue* queue_;
  shard_counters* tally_;
  std::vector<std::string_view> pieces_;
  std::size_t size_ = 0;
  bool awaits_room_ = false;
};

/// The peer's end of the stream ends even one that waits for room.
class polling final : public request {
 public:
  explicit polling(readiness wanted) noexcept
      : wanted_(wanted == readiness::readable ? POLLIN : POLLOUT) {}

  [[nodiscard]] std::string_view name() const noexcept override { return "poll gives"; }

  bool attempt(world& /*around*/, socket& target) override {
    const int events = target.events() & (wanted_ | POLLERR | POLLHUP | POLLRDHUP);
    return events != 0 && end_with(events);
  }

 private:
  int wanted_;
};

}  // namespace

std::unique_ptr<request> request::accept(kernel& system, bool many, shard_counters& tally) {
  return std::make_unique<accepting>(system, many, tally);
}

std::unique_ptr<request> request::connect(std::span<const std::byte> peer) {
  return std::make_unique<connecting>(peer);
}

std::unique_ptr<request> request::receive(std::size_t wanted, shard_counters& tally) {
  return std::make_unique<receiving>(wanted, tally);
}

std::unique_ptr<request> request::send(const buffer_queue& data, shard_counters& tally) {
  return std::make_unique<sending>(data, tally);
}

std::unique_ptr<request> request::poll(readiness wanted) {
  return std::make_unique<polling>(wanted);
}

}  // namespace pinshard::detail::simulation
