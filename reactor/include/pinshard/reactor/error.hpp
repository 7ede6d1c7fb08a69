// The one way in which anything in pinshard fails.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <cstdint>
#include <exception>
#include <string>
#include <system_error>
#include <utility>

namespace pinshard {

/// Failures that come from pinshard itself. The kernel's keep their errno: compare those with
/// std::errc. The numbers never change.
enum class errc : std::uint8_t {
  cancelled = 1,     ///< The enclosing scope was cancelled.
  timed_out,         ///< A deadline or an idle timeout passed.
  closed,            ///< This side has already closed what was used.
  shutting_down,     ///< The server is draining and takes no more input.
  unexpected_end,    ///< The stream ended in the middle of a message.
  limit_exceeded,    ///< A size or a count is over its limit.
  invalid_argument,  ///< A value is malformed or out of range.
  unsupported,       ///< This machine or this build cannot do it.
  exception,         ///< An exception escaped; error::exception() has it.
  failed,            ///< Anything else; the message says what.
  moved,             ///< The connection goes on with a new handler on another shard.
  name_not_found,    ///< A host's name has no address.
  bad_certificate,   ///< A certificate was refused, by this side or by the peer.
  protocol_error,    ///< The peer broke the rules of the protocol, or does not speak it.
};

[[nodiscard]] const std::error_category& error_category() noexcept;
[[nodiscard]] std::error_code make_error_code(errc code) noexcept;

/// What went wrong and what was being done, or nothing: a default error is "no error". A value that
/// any thread may own. Making one from a code and a literal does not allocate.
class [[nodiscard]] error {
 public:
  /// Words with static storage, such as "reading".
  class activity {
   public:
    consteval activity(const char* words = nullptr) : words_(words) {}

   private:
    friend class error;
    const char* words_;
  };

  error() = default;
  error(errc code) noexcept : value_(static_cast<int>(code)), kind_(kind::own) {}
  error(std::errc code) noexcept : value_(static_cast<int>(code)), kind_(kind::system) {}
  error(std::error_code code);
  /// `message` stands in place of the code's own text.
  error(std::error_code code, std::string message);

  static error from_code(errc code, activity doing) noexcept {
    return {kind::own, static_cast<int>(code), doing};
  }
  static error from_errno(int number, activity doing = {}) noexcept {
    return {kind::system, number, doing};
  }
  static error from_exception(std::exception_ptr thrown);

  error(const error& other);
  error(error&& other) noexcept
      : more_(other.more_), value_(other.value_), kind_(std::exchange(other.kind_, kind::none)) {}
  error& operator=(error other) noexcept {
    std::swap(value_, other.value_);
    std::swap(kind_, other.kind_);
    std::swap(more_, other.more_);
    return *this;
  }
  ~error() {
    if (kind_ == kind::detailed) [[unlikely]] {
      destroy(more_.details);
    }
  }

  /// True if something went wrong.
  explicit operator bool() const noexcept { return kind_ != kind::none; }

  [[nodiscard]] std::error_code code() const noexcept;
  /// Such as "connecting to 127.0.0.1:80: Connection refused".
  [[nodiscard]] std::string message() const;
  /// The exception that this error was made from, or null.
  [[nodiscard]] std::exception_ptr exception() const noexcept;

  /// The same error, with `doing` and a colon before its message.
  error during(const std::string& doing) const;

  bool operator==(errc wanted) const noexcept { return code() == make_error_code(wanted); }
  /// errc::cancelled and errc::timed_out also equal their std::errc counterparts.
  bool operator==(std::errc wanted) const noexcept { return code() == wanted; }

 private:
  enum class kind : std::uint8_t { none, own, system, detailed };
  struct description;

  error(kind which, int value, activity doing) noexcept
      : more_{.doing = doing.words_}, value_(value), kind_(which) {}
  explicit error(description details);
  static void destroy(const description* details) noexcept;

  // In this order the padding is at the end, where a [[no_unique_address]] holder can use it.
  union {
    const char* doing;
    const description* details;  // owned, when kind_ is detailed
  } more_{};
  int value_ = 0;
  kind kind_ = kind::none;
};

}  // namespace pinshard

template <>
struct std::is_error_code_enum<pinshard::errc> : std::true_type {};
