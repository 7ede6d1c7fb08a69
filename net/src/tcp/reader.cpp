// Reads ahead until a whole message is there.
#include <pinshard/net/tcp/reader.hpp>

#include "stream.hpp"

#include <fmt/format.h>

namespace pinshard::tcp {
namespace {

error too_long(std::size_t limit) {
  return {errc::limit_exceeded,
          fmt::format("reading: a message is longer than the limit of {} bytes", limit)};
}

}  // namespace

reader::reader(connection& source, std::size_t limit) noexcept : source_(&source), limit_(limit) {
  detail::require(limit <= buffer::max_size / 2, "a reader's limit must be at most 512 MiB");
}

task<buffer> reader::read_exactly(std::size_t size) {
  if (size > limit_) co_return too_long(limit_);
  while (ahead_.size() < size) {
    if (!co_await read_ahead().or_fail()) co_return buffer();
  }
  co_return take(size);
}

task<buffer> reader::read_until(std::string delimiter, std::size_t limit) {
  detail::require(!delimiter.empty(), "reader::read_until() needs a delimiter that is not empty");
  limit = std::min(limit, limit_);
  for (std::size_t searched = 0;;) {
    const std::string_view allowed = ahead_.text().substr(0, limit);
    const std::size_t found = allowed.find(delimiter, searched);
    if (found != std::string_view::npos) co_return take(found + delimiter.size());
    if (allowed.size() == limit) co_return too_long(limit);
    // The end of what is here may be the start of the delimiter.
    searched = allowed.size() - std::min(allowed.size(), delimiter.size() - 1);
    if (!co_await read_ahead().or_fail()) co_return buffer();
  }
}

task<buffer> reader::read() {
  if (!ahead_.empty()) co_return take(ahead_.size());
  co_return co_await source_->read();
}

result<> reader::offer_move() {
  detail::stream& source = stream_of(*source_);
  source.set_read_ahead(false);
  result<> stays = source_->offer_move();
  if (!stays) source.put_back(std::move(ahead_));
  source.set_read_ahead(!ahead_.empty());
  return stays;
}

/// False if the stream ended between two messages.
task<bool> reader::read_ahead() {
  buffer more = co_await source_->read().or_fail();
  if (more.empty()) {
    if (ahead_.empty()) co_return false;
    co_return detail::error_while(errc::unexpected_end, "reading");
  }
  if (ahead_.empty()) {
    ahead_ = std::move(more);
  } else {
    ahead_.append(more.bytes());
  }
  stream_of(*source_).set_read_ahead(true);
  co_return true;
}

/// Copies the smaller part, so that neither a long message nor a long run of short ones is copied
/// again and again.
buffer reader::take(std::size_t size) {
  const std::size_t rest = ahead_.size() - size;
  if (*source_) stream_of(*source_).set_read_ahead(rest != 0);
  if (size < rest) {
    buffer message(ahead_.bytes().first(size));
    ahead_.remove_prefix(size);
    return message;
  }
  buffer message = std::exchange(ahead_, buffer(ahead_.bytes().last(rest)));
  message.remove_suffix(rest);
  return message;
}

}  // namespace pinshard::tcp
