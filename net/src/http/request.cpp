// Finds things in a request's head when they are asked for, so that the others cost nothing.
#include <pinshard/net/http/request.hpp>

#include "exchange.hpp"
#include "pattern.hpp"
#include "syntax.hpp"

#include <pinshard/net/http/encoding.hpp>

#include <fmt/core.h>

#include <stdexcept>

namespace pinshard::http {

using namespace detail::http1;

std::string_view request::method() const noexcept {
  return exchange_->head().method;
}

std::string_view request::target() const noexcept {
  return exchange_->head().target;
}

std::string_view request::path() const noexcept {
  return exchange_->head().path;
}

std::string_view request::host() const noexcept {
  return exchange_->head().host;
}

result<address> request::peer_address() const {
  return exchange_->peer().peer_address();
}

bool request::draining() const noexcept {
  return exchange_->peer().draining();
}

std::string request::parameter(std::string_view name) const {
  const std::optional<std::string_view> value = find_parameter(route_, path(), name);
  if (!value) throw std::out_of_range(fmt::format("the route '{}' has no {{{}}}", route_, name));
  return decode_path(*value);
}

std::optional<std::string> request::query(std::string_view name) const {
  return find_in_query(exchange_->head().query, name);
}

std::vector<std::pair<std::string, std::string>> request::queries() const {
  return parse_form(exchange_->head().query, SIZE_MAX).value();  // The line's limit bounds it.
}

std::optional<std::string_view> request::header(std::string_view name) const noexcept {
  return find_field(exchange_->head().fields, name);
}

std::vector<field> request::headers() const {
  return split_fields(exchange_->head().fields);
}

std::optional<std::uint64_t> request::content_length() const noexcept {
  return exchange_->head().length;
}

int request::status_for(const error& failed) const noexcept {
  return exchange_->status_for(failed);
}

task<buffer> request::read() {
  return exchange_->read();
}

task<buffer> request::read_all(std::size_t limit) {
  return exchange_->read_all(std::min(limit, buffer::max_size));
}

}  // namespace pinshard::http
