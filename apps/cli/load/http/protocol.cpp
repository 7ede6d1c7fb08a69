// Finds the status and the end of each reply, with Boost.Beast.
#include "protocol.hpp"

// One of Beast's assertions fails on a correct reply: an empty chunked body that comes in pieces.
#define BOOST_DISABLE_ASSERTS

#include <fmt/format.h>
#include <boost/beast/http/basic_parser.hpp>

#include <string>

namespace load {
namespace {

using namespace pinshard;
namespace beast = boost::beast;
using beast::error_code;
using beast_text = beast::string_view;

// Of a head, or of a chunk's size line. Beast wants either in one piece, so we must hold it.
constexpr std::uint32_t largest_head = 1U << 20U;
constexpr int switching_protocols = 101;

/// Reads one message, and keeps only its status.
class message_parser final : public beast::http::basic_parser<false> {
 public:
  explicit message_parser(bool answers_head) {
    eager(true);
    skip(answers_head);
    header_limit(largest_head);
    body_limit(boost::none);
  }

  /// Such as 100 Continue: the real reply is still to come.
  [[nodiscard]] bool is_interim() const noexcept {
    return status_ / 100 == 1 && status_ != switching_protocols;
  }

  [[nodiscard]] reply as_reply() const {
    return {.status = status_, .last = !keep_alive() || status_ == switching_protocols};
  }

 private:
  void on_response_impl(int status, beast_text, int, error_code&) override { status_ = status; }
  std::size_t on_body_impl(beast_text body, error_code&) override { return body.size(); }
  std::size_t on_chunk_body_impl(std::uint64_t, beast_text body, error_code&) override {
    return body.size();
  }

  void on_request_impl(beast::http::verb, beast_text, beast_text, int, error_code&) override {}
  void on_field_impl(beast::http::field, beast_text, beast_text, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, beast_text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  int status_ = 0;
};

class http_protocol final : public protocol {
 public:
  http_protocol(const request_mix& requests, std::uint64_t connection) noexcept
      : requests_(&requests), connection_(connection) {}

  [[nodiscard]] bytes request(std::uint64_t number) const noexcept override {
    return std::as_bytes(std::span(requests_->pick(connection_, number).text));
  }

  [[nodiscard]] std::size_t largest_request() const noexcept override {
    return requests_->largest();
  }

  reading read(std::uint64_t number, bytes& received) override {
    if (!parser_ || parser_->is_done()) {
      parser_.emplace(requests_->pick(connection_, number).is_head);
    }
    if (const error_code fault = feed(*parser_, received)) {
      return error(errc::failed,
                   fmt::format("reply {} is malformed: {}", number + 1, fault.message()));
    }
    if (!parser_->is_done() || parser_->is_interim()) return std::nullopt;
    const reply whole = parser_->as_reply();
    parser_.reset();
    return whole;
  }

  reading read_end(std::uint64_t number, const error& failure) override {
    if (!parser_) return std::nullopt;
    if (failure || !parser_->is_header_done() || !parser_->need_eof()) {
      return error(errc::unexpected_end,
                   fmt::format("reply {} was cut short: {}", number + 1,
                               failure ? failure.message() : "the server closed the connection"));
    }
    const reply whole = parser_->as_reply();
    parser_.reset();
    return whole;
  }

  error surplus() const override {
    return {errc::failed, "the server sent bytes that answer no request"};
  }

 private:
  /// Leaves in `received` only what follows the end of the message.
  error_code feed(message_parser& parser, bytes& received) {
    std::string_view text(reinterpret_cast<const char*>(received.data()), received.size());
    if (!unparsed_.empty()) text = unparsed_.append(text);
    error_code fault;
    text.remove_prefix(parser.put(boost::asio::const_buffer(text.data(), text.size()), fault));
    if (fault && fault != beast::http::error::need_more) return fault;
    if (parser.is_done()) {
      received = received.last(text.size());
      unparsed_.clear();
      return {};
    }
    if (text.size() > largest_head) return beast::http::error::header_limit;
    received = {};
    unparsed_ = std::string(text);
    return {};
  }

  const request_mix* requests_;
  std::uint64_t connection_;
  std::optional<message_parser> parser_;  // empty between replies
  std::string unparsed_;
};

}  // namespace

protocol_maker speak_http(request_mix requests) {
  return [requests = std::move(requests)](std::uint64_t connection) {
    return std::make_unique<http_protocol>(requests, connection);
  };
}

}  // namespace load
