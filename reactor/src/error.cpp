// The texts of errors, and the errors that carry more than a code.
#include <pinshard/reactor/error.hpp>

#include <ostream>

namespace pinshard {
namespace {

class own_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "pinshard"; }

  [[nodiscard]] std::string message(int value) const override {
    switch (static_cast<errc>(value)) {
      case errc::cancelled:
        return "cancelled";
      case errc::timed_out:
        return "timed out";
      case errc::closed:
        return "already closed on this side";
      case errc::shutting_down:
        return "the server is shutting down";
      case errc::unexpected_end:
        return "the stream ended in the middle of a message";
      case errc::limit_exceeded:
        return "over the limit";
      case errc::invalid_argument:
        return "invalid argument";
      case errc::unsupported:
        return "not supported";
      case errc::exception:
        return "an exception escaped";
      case errc::failed:
        return "failed";
      case errc::moved:
        return "the connection is moving to another shard";
      case errc::name_not_found:
        return "no such host";
      case errc::bad_certificate:
        return "a certificate was refused";
      case errc::protocol_error:
        return "the peer broke the protocol";
      case errc::would_block:
        return "it would have to wait";
    }
    return "unknown error";
  }

  [[nodiscard]] std::error_condition default_error_condition(int value) const noexcept override {
    switch (static_cast<errc>(value)) {
      case errc::cancelled:
        return std::errc::operation_canceled;
      case errc::timed_out:
        return std::errc::timed_out;
      case errc::invalid_argument:
        return std::errc::invalid_argument;
      case errc::would_block:
        return std::errc::operation_would_block;
      default:
        return {value, *this};
    }
  }
};

std::string text_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& caught) {
    return std::string("exception: ") + caught.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace

const std::error_category& error_category() noexcept {
  static const own_category category;
  return category;
}

std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

struct error::description {
  std::error_code code;
  std::string message;
  std::exception_ptr thrown;
};

error::error(description details)
    : more_{.details = new description(std::move(details))}, kind_(kind::detailed) {}

error::error(std::error_code code) {
  if (!code) return;
  more_.details = new description{.code = code, .message = code.message(), .thrown = nullptr};
  kind_ = kind::detailed;
}

error::error(std::error_code code, std::string message)
    : error(description{.code = code, .message = std::move(message), .thrown = nullptr}) {}

error error::from_exception(std::exception_ptr thrown) {
  if (!thrown) return errc::exception;
  std::string text = text_of(thrown);
  return error(description{
      .code = errc::exception, .message = std::move(text), .thrown = std::move(thrown)});
}

error::error(const error& other) : more_(other.more_), value_(other.value_), kind_(other.kind_) {
  if (kind_ == kind::detailed) more_.details = new description(*other.more_.details);
}

void error::destroy(const description* details) noexcept {
  delete details;
}

std::error_code error::code() const noexcept {
  switch (kind_) {
    case kind::own:
      return {value_, error_category()};
    case kind::system:
      return {value_, std::system_category()};
    case kind::detailed:
      return more_.details->code;
    case kind::none:
      break;
  }
  return {};
}

bool error::has_code(errc wanted) const noexcept {
  if (kind_ == kind::own) return value_ == static_cast<int>(wanted);
  return wanted == errc::timed_out ? code() == std::errc::timed_out : code() == wanted;
}

std::string error::message() const {
  if (kind_ == kind::none) return "no error";
  if (kind_ == kind::detailed) return more_.details->message;
  if (more_.doing == nullptr) return code().message();
  return std::string(more_.doing) + ": " + code().message();
}

std::exception_ptr error::exception() const noexcept {
  return kind_ == kind::detailed ? more_.details->thrown : nullptr;
}

error error::during(const std::string& doing) const {
  if (kind_ == kind::none) return {};
  return error(
      description{.code = code(), .message = doing + ": " + message(), .thrown = exception()});
}

std::ostream& operator<<(std::ostream& out, const error& failure) {
  return out << failure.message();
}

}  // namespace pinshard
