// Walks a pattern and a path side by side, and allocates nothing for a request.
#include "pattern.hpp"

#include "syntax.hpp"

#include <cstdint>
#include <set>

namespace pinshard::detail::http1 {
namespace {

/// `rest` begins with a slash, and afterwards is empty or does so again.
std::string_view take_segment(std::string_view& rest) noexcept {
  const std::string_view segment = rest.substr(1, rest.find('/', 1) - 1);
  rest.remove_prefix(1 + segment.size());
  return segment;
}

struct step {
  enum class kind : std::uint8_t { literal, one_segment, the_rest };
  kind stands_for;
  std::string_view text;  // the literal, or the name
};

step take_step(std::string_view& pattern) noexcept {
  const std::string_view segment = take_segment(pattern);
  if (!segment.starts_with('{') || !segment.ends_with('}')) return {step::kind::literal, segment};
  const std::string_view name = segment.substr(1, segment.size() - 2);
  if (!name.ends_with("...")) return {step::kind::one_segment, name};
  return {step::kind::the_rest, name.substr(0, name.size() - 3)};
}

bool decodes_to(std::string_view encoded, std::string_view wanted) noexcept {
  // Each escape makes the text shorter, so one of the same size can only match without any.
  if (encoded.size() <= wanted.size()) return encoded == wanted && !encoded.contains('%');
  if (!encoded.contains('%')) return false;
  for (const char letter : wanted) {
    if (encoded.empty() || take_decoded(encoded) != letter) return false;
  }
  return encoded.empty();
}

}  // namespace

const char* flaw_in_pattern(std::string_view pattern) {
  if (!pattern.starts_with('/')) return "a route's pattern must begin with a slash";
  std::set<std::string_view> names;
  while (!pattern.empty()) {
    const step next = take_step(pattern);
    if (next.text.find_first_of("{}") != std::string_view::npos) {
      return "in a route's pattern, a {name} must be a whole segment";
    }
    if (next.text.starts_with(':') || next.text.starts_with('*')) {
      return "in a route's pattern, write {name} in place of :name, and {name...} in place of *";
    }
    if (next.stands_for == step::kind::literal) continue;
    if (!is_token(next.text) || !names.insert(next.text).second) {
      return "in a route's pattern, each {name} needs a name of its own";
    }
    if (next.stands_for == step::kind::the_rest && !pattern.empty()) {
      return "in a route's pattern, {name...} must come last";
    }
  }
  return nullptr;
}

bool matches(std::string_view pattern, std::string_view path) noexcept {
  while (!pattern.empty() && path.starts_with('/')) {
    const step next = take_step(pattern);
    if (next.stands_for == step::kind::the_rest) return true;
    const std::string_view segment = take_segment(path);
    const bool literal = next.stands_for == step::kind::literal;
    if (literal ? !decodes_to(segment, next.text) : segment.empty()) return false;
  }
  return pattern.empty() && path.empty();
}

std::optional<std::string_view> find_parameter(std::string_view pattern, std::string_view path,
                                               std::string_view name) noexcept {
  while (!pattern.empty()) {
    const step next = take_step(pattern);
    const std::string_view value =
        next.stands_for == step::kind::the_rest ? path.substr(1) : take_segment(path);
    if (next.stands_for != step::kind::literal && next.text == name) return value;
  }
  return std::nullopt;
}

std::strong_ordering compare_patterns(std::string_view one, std::string_view other) noexcept {
  while (!one.empty() && !other.empty()) {
    const step left = take_step(one);
    const step right = take_step(other);
    if (left.stands_for != right.stands_for) return left.stands_for <=> right.stands_for;
    if (left.stands_for == step::kind::literal && left.text != right.text) {
      return left.text <=> right.text;
    }
  }
  return one.size() <=> other.size();
}

}  // namespace pinshard::detail::http1
