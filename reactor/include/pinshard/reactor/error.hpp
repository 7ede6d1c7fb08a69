// The one way in which anything in pinshard fails.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

#include <cstdint>
#include <exception>
#include <iosfwd>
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
  shutting_down,     ///< The server is draining, or the runtime has stopped.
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
  would_block,       ///< A call that never waits, such as try_send(), would have had to.
};

[[nodiscard]] const std::error_category& error_category() noexcept;
[[nodiscard]] std::error_code make_error_code(errc code) noexcept;

class error;

namespace detail {

/// Words with static storage, such as "reading".
struct activity {
  consteval activity(const char* literal = nullptr) : words(literal) {}
  const char* words;
};

/// As error(code).during(doing), and allocates nothing.
inline error error_while(errc code, activity doing) noexcept;

}  // namespace detail

/// What went wrong and what was being done, or nothing: a default error is "no error". A value that
/// any thread may own. Making one from a code alone, or from an errno, does not allocate.
class [[nodiscard]] error {
 public:
  error() = default;
  error(errc code) noexcept : value_(static_cast<int>(code)), kind_(kind::own) {}
  error(std::errc code) noexcept : value_(static_cast<int>(code)), kind_(kind::system) {}
  error(std::error_code code);
  /// `message` stands in place of the code's own text.
  error(std::error_code code, std::string message);

  /// `doing` is a string literal, such as "reading".
  static error from_errno(int number, detail::activity doing = {}) noexcept {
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

  /// A timeout equals both errc::timed_out and std::errc::timed_out, whether it is ours or the
  /// kernel's. Our cancelled, invalid_argument and would_block also equal their std::errc
  /// namesakes.
  bool operator==(errc wanted) const noexcept { return kind_ != kind::none && has_code(wanted); }
  bool operator==(std::errc wanted) const noexcept { return code() == wanted; }

 private:
  friend error detail::error_while(errc code, detail::activity doing) noexcept;

  enum class kind : std::uint8_t { none, own, system, detailed };
  struct description;

  error(kind which, int value, detail::activity doing) noexcept
      : more_{.doing = doing.words}, value_(value), kind_(which) {}
  explicit error(description details);
  static void destroy(const description* details) noexcept;
  [[nodiscard]] bool has_code(errc wanted) const noexcept;

  // In this order the padding is at the end, where a [[no_unique_address]] holder can use it.
  union {
    const char* doing;
    const description* details;  // owned, when kind_ is detailed
  } more_{};
  int value_ = 0;
  kind kind_ = kind::none;
};

/// Writes the message.
std::ostream& operator<<(std::ostream& out, const error& failure);

inline error detail::error_while(errc code, activity doing) noexcept {
  return {error::kind::own, static_cast<int>(code), doing};
}

}  // namespace pinshard

template <>
struct std::is_error_code_enum<pinshard::errc> : std::true_type {};
