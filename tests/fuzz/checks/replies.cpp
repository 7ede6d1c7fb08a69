// Checks the reading of HTTP replies, by the load tool and by the client of the admin port.
#include "../check.hpp"
#include "../input.hpp"
#include "admin_client/reply.hpp"
#include "load/http/protocol.hpp"

namespace pinshard::fuzz {
namespace {

/// How a stream is refused may depend on how much of it had come, so only the fact is kept.
struct replies_seen {
  std::vector<std::pair<std::optional<int>, bool>> statuses_and_ends;
  bool failed = false;
  bool operator==(const replies_seen&) const = default;

  /// Says whether more may come.
  bool note(const load::protocol::reading& read) {
    failed = !read;
    const std::optional<load::reply> whole = read ? *read : std::nullopt;
    if (whole) statuses_and_ends.emplace_back(whole->status, whole->last);
    return !failed && !(whole && whole->last);
  }
};

replies_seen read_replies(const load::protocol_maker& make, pieces stream) {
  const std::unique_ptr<load::protocol> reader = make(0);
  replies_seen seen;
  for (std::string_view next = stream.next(); !next.empty(); next = stream.next()) {
    const exact_copy piece(next);
    const load::protocol::bytes all = bytes_of(piece.text());
    for (load::protocol::bytes rest = all; !rest.empty();) {
      const std::size_t before = rest.size();
      if (!seen.note(reader->read(seen.statuses_and_ends.size(), rest))) return seen;
      verify(rest.size() < before && lies_within(rest, all), "the reader takes from the front");
    }
  }
  seen.note(reader->read_end(seen.statuses_and_ends.size(), {}));
  return seen;
}

/// A line of cuts, and then what a server sends.
void check_load_replies(std::string_view input) {
  const std::string_view cuts = take_line(input);
  for (const char* method : {"GET", "HEAD"}) {
    const load::http_request asked{.method = method, .path = "/"};
    const load::protocol_maker make = load::speak_http(load::request_mix({&asked, 1}));
    verify(read_replies(make, {input, cuts}) == read_replies(make, {input, ""}),
           "replies mean the same wherever they are cut");
  }
}

result<std::string> read_admin_reply(pieces stream) {
  return admin_client::receive_body([&](std::string& so_far) -> result<> {
    const std::string_view more = stream.next();
    if (more.empty()) return errc::unexpected_end;
    so_far += more;
    return {};
  });
}

/// Likewise.
void check_admin_reply(std::string_view input) {
  const std::string_view cuts = take_line(input);
  const result<std::string> whole = read_admin_reply({input, ""});
  const result<std::string> cut = read_admin_reply({input, cuts});
  verify(whole ? cut && *cut == *whole : !cut, "a reply means the same wherever it is cut");
  if (!whole) return;
  verify(input.substr(input.find("\r\n\r\n") + 4).starts_with(*whole), "the body follows the head");
}

const registration load_replies("load-replies", check_load_replies);
const registration admin_reply("admin-reply", check_admin_reply);

}  // namespace
}  // namespace pinshard::fuzz
