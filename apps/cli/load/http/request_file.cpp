// Reads a file of requests, a line at a time.
#include "request_file.hpp"

#include "../../common/refusal.hpp"
#include "../text.hpp"

#include <pinshard/net/units.hpp>

#include <ranges>

namespace load {
namespace {

using namespace pinshard;
using cli::refusal;

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::int64_t largest_weight = 1'000'000'000;

/// "[WEIGHT] METHOD /PATH".
result<> add_request(std::string_view line, std::vector<http_request>& requests) {
  std::string_view rest = line;
  const bool weighted = std::string_view("+-.0123456789").contains(line.front());
  const auto weight = parse_integer(weighted ? take_word(rest) : "1", 1, largest_weight);
  if (!weight) return weight.error().during("the weight");
  auto method = parse_method(take_word(rest));
  if (!method || rest.empty()) {
    return refusal("{:?} is none of [WEIGHT] METHOD /PATH, header NAME: VALUE and body TEXT", line);
  }
  auto path = parse_path(rest);
  if (!path) return path.error();
  requests.push_back({.method = *std::move(method),
                      .path = *std::move(path),
                      .weight = static_cast<std::uint64_t>(*weight)});
  return {};
}

result<> add_header(std::string_view text, http_request& request) {
  auto added = parse_header(text);
  if (!added) return added.error();
  request.headers.push_back(*std::move(added));
  return {};
}

result<> add_body(std::string_view text, std::string_view folder, http_request& request) {
  if (request.body) return refusal("a request has one body: for several lines, write body @FILE");
  auto body = parse_body(text, folder);
  if (!body) return body.error();
  request.body = *std::move(body);
  return {};
}

result<> add_line(std::string_view line, std::string_view folder,
                  std::vector<http_request>& requests) {
  if (line.empty() || line.starts_with('#')) return {};
  std::string_view rest = line;
  const std::string_view keyword = take_word(rest);
  if (keyword != "header" && keyword != "body") return add_request(line, requests);
  if (requests.empty()) return refusal("a {} must follow its request, such as GET /", keyword);
  if (keyword == "header") return add_header(rest, requests.back());
  return add_body(rest, folder, requests.back());
}

}  // namespace

result<std::vector<http_request>> read_request_file(const std::string& path) {
  const auto contents = read_file(path);
  if (!contents) return contents.error();
  std::string_view text = *contents;
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (text.contains('\0')) return refusal("{} is not plain text: save it as UTF-8", path);

  const std::string folder = path.substr(0, path.rfind('/') + 1);
  std::vector<http_request> requests;
  std::size_t number = 0;
  for (const auto line : std::views::split(text, '\n')) {
    ++number;
    const result<> added = add_line(trimmed({line.begin(), line.end()}), folder, requests);
    if (!added) return added.error().during(fmt::format("{}:{}", path, number));
  }
  if (requests.empty()) return refusal("{} has no request: write a line such as GET /", path);
  return requests;
}

}  // namespace load
