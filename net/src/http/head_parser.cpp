// Parses a head with Boost.Beast, and adds the checks of RFC 9112 that it leaves out.
//
// Whatever two parties could frame differently is refused, so no request can hide in another.
#include "head.hpp"
#include "syntax.hpp"

#include <boost/beast/http/basic_parser.hpp>

#include <limits>

namespace pinshard::detail::http1 {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using beast_text = beast::string_view;

/// Only ever sees heads: bodies are body_decoder's.
class parser final : public beast::http::basic_parser<true> {
 public:
  explicit parser(request_head& into) : head_(&into) {
    header_limit(std::numeric_limits<std::uint32_t>::max());
    body_limit(boost::none);
  }

  /// Once the head has parsed.
  std::optional<refusal> conclude() {
    if (refused_) return refused_;
    if (!has_host_ && !head_->http_1_0) return refusal{400, "the Host field is missing"};
    if (!chunked()) head_->length = content_length().value_or(0);
    head_->keep_alive = !asks_to_close_ && (asks_to_stay_ || !head_->http_1_0);
    return interpret_target(*head_);
  }

 private:
  void on_request_impl(beast::http::verb /*known*/, beast_text method, beast_text target,
                       int version, error_code& /*failure*/) override {
    head_->method = method;
    head_->target = target;
    head_->http_1_0 = version == 10;
  }

  void on_field_impl(beast::http::field known, beast_text /*name*/, beast_text value,
                     error_code& /*failure*/) override {
    using beast::http::field;
    if (known == field::host) {
      require_that(!std::exchange(has_host_, true), "the Host field is repeated");
      require_that(is_host(value), "the Host field is malformed");
      head_->host = value;
    } else if (known == field::transfer_encoding) {
      require_that(same_word(value, "chunked"), "the only transfer coding is chunked");
      require_that(!head_->http_1_0, "HTTP/1.0 has no Transfer-Encoding");
      head_->length.reset();
    } else if (known == field::connection) {
      asks_to_close_ = asks_to_close_ || list_has(value, "close");
      asks_to_stay_ = asks_to_stay_ || list_has(value, "keep-alive");
    } else if (known == field::expect && !head_->http_1_0) {
      require_that(same_word(value, "100-continue"), "the only one known is 100-continue", 417);
      head_->expects_continue = true;
    }
  }

  void require_that(bool holds, std::string_view reason, int status = 400) {
    if (!holds && !refused_) refused_ = refusal{status, reason};
  }

  void on_response_impl(int, beast_text, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(beast_text, error_code&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, beast_text, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, beast_text, error_code&) override { return 0; }
  void on_finish_impl(error_code&) override {}

  request_head* head_;
  std::optional<refusal> refused_;
  bool has_host_ = false;
  bool asks_to_close_ = false;
  bool asks_to_stay_ = false;
};

refusal refusal_for(const error_code& failure) {
  using beast::http::error;
  if (failure == error::bad_content_length || failure == error::multiple_content_length ||
      failure == error::bad_transfer_encoding) {
    return {400, "the length of the body is malformed or ambiguous"};
  }
  if (failure == error::bad_method || failure == error::bad_target ||
      failure == error::bad_version) {
    return {400, "the request line is malformed"};
  }
  return {400, "a header field is malformed"};
}

/// Beast knows only 1.0 and 1.1, but a later 1.x counts as 1.1: RFC 9110 section 2.5.
std::optional<refusal> settle_version(std::span<char> line) {
  constexpr std::string_view shape = " HTTP/1.1";
  if (line.size() < shape.size()) return std::nullopt;
  const std::string_view version(line.last(shape.size()).data(), shape.size());
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const char major = version[6];
  if (!version.starts_with(" HTTP/") || !is_digit(major) || version[7] != '.' ||
      !is_digit(version.back())) {
    return std::nullopt;
  }
  if (major != '1') return refusal{505, "this server speaks HTTP/1.1"};
  line.back() = std::min(line.back(), '1');
  return std::nullopt;
}

bool has_folded_line(std::string_view fields) {
  for (; !fields.empty(); take_until(fields, '\n')) {
    if (fields.front() == ' ' || fields.front() == '\t') return true;
  }
  return false;
}

}  // namespace

std::optional<refusal> parse_head(std::span<char> text, request_head& into) {
  into.fields = std::string_view(text.data(), text.size() - crlf.size());
  const std::size_t line_size = take_until(into.fields, '\n').size() - 1;
  if (const auto refused = settle_version(text.first(line_size))) return refused;
  if (has_folded_line(into.fields)) return refusal{400, "a header field is folded"};

  parser reader(into);
  error_code failure;
  reader.put(boost::asio::const_buffer(text.data(), text.size()), failure);
  if (failure) return refusal_for(failure);
  return reader.conclude();
}

}  // namespace pinshard::detail::http1
