// The public face of the client and of its responses.
#include <pinshard/net/http/client.hpp>

#include "../syntax.hpp"
#include "round_trip.hpp"

namespace pinshard::http {
namespace {

using namespace detail::http1;

error flaw_in(const client_options& settings) {
  const auto wrong = [](const char* rule) {
    return error(errc::invalid_argument, std::string("http::client_options: ") + rule);
  };
  if (settings.max_connections == 0 || settings.max_connections_per_origin == 0) {
    return wrong("max_connections and max_connections_per_origin must be at least 1");
  }
  if (std::min({settings.wait_timeout, settings.idle_timeout, settings.connect_timeout,
                settings.response_timeout, settings.body_timeout}) <= 0ns) {
    return wrong("wait_timeout and the timeouts must be positive; for none, use forever");
  }
  if (settings.header_limit < detail::request_limits::min_head ||
      settings.header_limit > detail::request_limits::max_head) {
    return wrong("header_limit must be from 64 bytes to 16 MiB");
  }
  return {};
}

task<client_response> refusing(error flaw) {
  co_return flaw;
}

task<client_response> send_through(std::shared_ptr<connection_pool> pool, client_request asked) {
  url place = co_await parse_url(asked.url).or_fail();
  if (error flaw = flaw_in(asked, place)) co_return flaw;
  auto trip = std::make_unique<round_trip>(std::move(pool),
                                           outgoing_request(std::move(asked), std::move(place)));
  const result<> started = co_await trip->start();
  if (!started) co_return trip->named(started.error());
  co_return client_response(std::move(trip));
}

}  // namespace

client::~client() {
  if (pool_) pool_->close();
}

task<client_response> client::send(client_request asked) {
  if (!pool_) {
    if (error flaw = flaw_in(settings_)) return refusing(std::move(flaw));
    pool_ = std::make_shared<connection_pool>(settings_);
  }
  return send_through(pool_, std::move(asked));
}

client_response::client_response(std::unique_ptr<round_trip> owned) noexcept
    : trip_(std::move(owned)) {}
client_response::client_response(client_response&& other) noexcept = default;
client_response& client_response::operator=(client_response&& other) noexcept = default;
client_response::~client_response() = default;

round_trip& client_response::trip() const noexcept {
  detail::require(trip_ != nullptr, "a response was used after it was moved from");
  return *trip_;
}

int client_response::status() const noexcept {
  return trip().head().status;
}

std::optional<std::string_view> client_response::header(std::string_view name) const noexcept {
  return find_field(trip().head().fields, name);
}

std::vector<field> client_response::headers() const {
  return split_fields(trip().head().fields);
}

std::optional<std::uint64_t> client_response::content_length() const noexcept {
  return trip().head().length;
}

task<buffer> client_response::read() {
  return trip().read();
}

task<buffer> client_response::read_all(std::size_t limit) {
  return trip().read_all(limit);
}

}  // namespace pinshard::http
