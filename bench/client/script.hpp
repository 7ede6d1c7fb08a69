// What the burst client sends, and what must come back.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

namespace burst {

/// Every reply is known beforehand, so checking one is a comparison and nothing is parsed. An
/// exchange is one send and all that answers it.
class script {
 public:
  static constexpr std::string_view plaintext_request =
      "GET /plaintext HTTP/1.1\r\nHost: localhost\r\n\r\n";
  static constexpr std::string_view plaintext_ending = "\r\n\r\nHello, World!";

  /// A message is a window on one run of random bytes. The window differs between connections and
  /// moves with each exchange, so that a stale or misdirected echo does not pass.
  static script echo(unsigned message_bytes) {
    script made;
    made.windows_ = echo_windows;
    made.sent_.resize(message_bytes + echo_windows - 1);
    std::ranges::generate(made.sent_,
                          [random = std::minstd_rand{std::random_device{}()}]() mutable {
                            return static_cast<char>(random() >> 8U);
                          });
    made.expected_ = made.sent_;
    return made;
  }

  /// Each reply must be the same as `sample`, but for its date, which has a fixed width.
  static script plaintext(std::string_view sample, unsigned pipeline) {
    if (!sample.starts_with("HTTP/1.1 200 ") || !sample.ends_with(plaintext_ending)) {
      throw std::runtime_error("the server does not answer /plaintext with 200 and a greeting");
    }
    constexpr std::string_view date_name = "\r\ndate:";
    std::string mask(sample.size(), '\xff');
    const auto lower = [](unsigned char each) { return static_cast<char>(std::tolower(each)); };
    if (const auto name = std::ranges::search(sample, date_name, {}, lower)) {
      const auto date = static_cast<std::size_t>(name.end() - sample.begin());
      std::fill_n(&mask[date], sample.find('\r', date) - date, '\0');
    }
    script made;
    made.requests_ = pipeline;
    for (unsigned i = 0; i < pipeline; ++i) {
      made.sent_ += plaintext_request;
      made.expected_ += sample;
      made.mask_ += mask;
    }
    return made;
  }

  /// GET or SET in Redis's protocol. The keys are named as by redis-benchmark, and each one's value
  /// is its name. A window is a run of them, in an order that is not the one they were stored in.
  static script redis(bool sets, unsigned pipeline) {
    constexpr std::size_t scattering_prime = 7919;
    script made;
    made.requests_ = pipeline;
    made.windows_ = redis_keys / pipeline;
    made.step_ = 1021;  // a prime, which keeps a connection off the keys that another has just used
    for (std::size_t i = 0; i < std::size_t{made.windows_} * pipeline; ++i) {
      const std::string number = std::to_string(i * scattering_prime % redis_keys);
      const std::string key =
          "$16\r\nkey:" + std::string(12 - number.size(), '0') + number + "\r\n";
      made.sent_.append(sets ? "*3\r\n$3\r\nSET\r\n" + key : "*2\r\n$3\r\nGET\r\n").append(key);
      made.expected_ += sets ? "+OK\r\n" : key;
    }
    made.overlapping_ = false;
    return made;
  }

  [[nodiscard]] unsigned requests_per_exchange() const { return requests_; }
  [[nodiscard]] unsigned window_after(unsigned window) const { return (window + step_) % windows_; }
  [[nodiscard]] std::string_view sent(unsigned window) const { return view(sent_, window); }
  [[nodiscard]] std::string_view expected(unsigned window) const { return view(expected_, window); }

  /// Whether `received` is the start of `awaited`, which is the rest of what expected() gave.
  [[nodiscard]] bool matches(std::string_view awaited, std::string_view received) const {
    if (mask_.empty()) return awaited.starts_with(received);
    const char* mask = &mask_[mask_.size() - awaited.size()];
    char wrong_bits = 0;
    for (std::size_t i = 0; i < received.size(); ++i) {
      wrong_bits = static_cast<char>(wrong_bits | ((received[i] ^ awaited[i]) & mask[i]));
    }
    return wrong_bits == 0;
  }

 private:
  static constexpr unsigned echo_windows = 4093;
  static constexpr unsigned redis_keys = 100'000;

  [[nodiscard]] std::string_view view(std::string_view all, unsigned window) const {
    if (overlapping_) return all.substr(window, all.size() - (windows_ - 1));
    const std::size_t size = all.size() / windows_;
    return all.substr(window * size, size);
  }

  std::string sent_;
  std::string expected_;
  std::string mask_;  // the bits of expected_ that count, or empty if all do
  unsigned windows_ = 1;
  unsigned step_ = 1;
  bool overlapping_ = true;
  unsigned requests_ = 1;
};

}  // namespace burst
