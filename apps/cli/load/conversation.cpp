// The closed loop, the open loop, and the check of every byte.
#include "conversation.hpp"

#include <pinshard/sched/group.hpp>
#include <pinshard/sched/scope.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace load {
namespace {

using namespace pinshard;
using seconds = std::chrono::duration<double>;

// Some servers never answer a half-close, which is no fault.
constexpr duration patience_at_hang_up = 500ms;

// A larger request goes out in pieces, so that no connection holds a copy of all of it.
constexpr std::size_t slice_size = std::size_t{64} * 1024;

error surplus() {
  return {errc::failed, "the server sent more bytes than it was given"};
}

}  // namespace

task<> conversation::run() {
  const plan& wanted = *context_->wanted;
  task<> talk = wanted.rate ? send_while_receiving(due_before(end())) : closed_loop();
  error failure = (co_await within(end() + wanted.timeout, std::move(talk))).error();
  if (failure == errc::cancelled) {
    write_off(true);
    co_await fail(failure);
  }
  if (failure == errc::timed_out) {
    failure = error(errc::timed_out, fmt::format("replies were still missing {} after the end",
                                                 format_duration(wanted.timeout)));
  }
  if (failure) give_up(std::move(failure));
}

task<> conversation::closed_loop() {
  co_await sleep_until(context_->start).or_fail();
  for (last_reply_ = now(); last_reply_ < end();) {
    if (context_->wanted->size <= slice_size) {
      co_await peer_.write(context_->bytes->request(number_, sent_++)).or_fail();
      co_await receive_until(sent_).or_fail();
    } else {
      co_await send_while_receiving(sent_ + 1).or_fail();
    }
  }
}

task<> conversation::send_while_receiving(std::uint64_t total) {
  return with_group([this, total](group& both) {
    both.spawn([this, total] { return send_until(total); });
    return receive_until(total);
  });
}

task<> conversation::send_until(std::uint64_t total) {
  while (sent_ < total) {
    if (due(sent_) > now()) co_await sleep_until(due(sent_)).or_fail();
    for (auto rest = context_->bytes->request(number_, sent_++); !rest.empty();) {
      const auto slice = rest.first(std::min(rest.size(), slice_size));
      co_await peer_.write(slice).or_fail();
      rest = rest.subspan(slice.size());
    }
  }
}

task<> conversation::receive_until(std::uint64_t total) {
  while (answered_ < total) {
    const buffer data = co_await peer_.read().or_fail();
    co_await check(data.bytes()).or_fail();
  }
}

result<> conversation::check(std::span<const std::byte> received) {
  if (received.empty()) return error(errc::unexpected_end, "the server closed the connection");
  const time_point arrival = now();
  while (!received.empty()) {
    if (answered_ == sent_) return surplus();
    const auto missing = context_->bytes->request(number_, answered_).subspan(partly_answered_);
    const std::size_t size = std::min(missing.size(), received.size());
    if (std::memcmp(missing.data(), received.data(), size) != 0) {
      const auto [sent, got] = std::ranges::mismatch(missing, received);
      const auto offset = partly_answered_ + static_cast<std::size_t>(sent - missing.begin());
      return error(
          errc::failed,
          fmt::format("wrong byte at offset {} of reply {}: sent {:#04x}, got {:#04x}", offset,
                      answered_ + 1, std::to_integer<int>(*sent), std::to_integer<int>(*got)));
    }
    received = received.subspan(size);
    partly_answered_ += size;
    if (size == missing.size()) count_reply(arrival);
  }
  return {};
}

void conversation::count_reply(time_point arrival) {
  outcome& found = context_->found;
  found.latency.record(arrival - due(answered_));
  ++found.requests;
  const auto interval = static_cast<std::size_t>((arrival - context_->start) /
                                                 (context_->wanted->duration / outcome::intervals));
  if (interval < outcome::intervals) ++found.replies_by_interval[interval];

  last_reply_ = arrival;
  partly_answered_ = 0;
  ++answered_;
}

void conversation::give_up(error why) {
  write_off(why == errc::timed_out);
  context_->found.fail(std::move(why));
}

/// Requests that were due and never answered count with their wait so far, sent or not. Otherwise a
/// server could improve its percentiles by stalling.
void conversation::write_off(bool still_waiting) {
  outcome& found = context_->found;
  const time_point time = now();
  const std::uint64_t owed =
      context_->wanted->rate ? std::max(due_before(std::min(time, end())), sent_) : sent_;
  if (still_waiting) {
    const std::uint64_t stride = ((owed - answered_) / 1'000) + 1;
    for (std::uint64_t request = answered_; request < owed; request += stride) {
      found.latency.record(time - due(request), std::min(stride, owed - request));
    }
  }
  found.unanswered += owed - answered_;
  written_off_ = true;
  peer_.abort();
}

task<> conversation::hang_up() {
  if (written_off_) co_return;
  const auto last_words = co_await within(patience_at_hang_up, [this]() -> task<buffer> {
    co_await peer_.close_write().or_fail();
    co_return co_await peer_.read();
  });
  if (last_words && !last_words->empty()) give_up(surplus());
}

time_point conversation::end() const noexcept {
  return context_->start + context_->wanted->duration;
}

/// In the open loop, requests fall due at even intervals and go round the connections.
time_point conversation::due(std::uint64_t request) const noexcept {
  const plan& wanted = *context_->wanted;
  if (!wanted.rate) return last_reply_;
  const auto place = static_cast<double>((request * wanted.connections) + number_);
  return context_->start + std::chrono::duration_cast<duration>(seconds(place / *wanted.rate));
}

/// How many of this connection's requests fall due before `time`.
std::uint64_t conversation::due_before(time_point time) const noexcept {
  const plan& wanted = *context_->wanted;
  const auto nanoseconds = static_cast<double>(std::max(time - context_->start, 0ns).count());
  const auto in_all =
      static_cast<std::uint64_t>(std::ceil(nanoseconds * wanted.rate.value_or(0) / 1e9));
  return (in_all + wanted.connections - 1 - number_) / wanted.connections;
}

}  // namespace load
