// Times, sizes and choices, with their ranges.
#include "value_kinds.hpp"

#include <fmt/format.h>

namespace pinshard::detail::kinds {
namespace {

template <class Value>
kind<Value> bounded(kind<Value> plain, Value least, std::optional<Value> most) {
  plain.range = most ? fmt::format("from {} to {}", plain.format(least), plain.format(*most))
                     : "at least " + plain.format(least);
  plain.parse = [=, parse = plain.parse,
                 range = plain.range](std::string_view text) -> result<Value> {
    result<Value> read = parse(text);
    if (!read || (*read >= least && *read <= most.value_or(*read))) return read;
    return error(errc::invalid_argument, in_quotes(text) + " is not " + range);
  };
  return plain;
}

}  // namespace

kind<duration> time() {
  return {.name = "TIME", .parse = parse_duration, .format = format_duration};
}

kind<duration> time(duration least, duration most) {
  return bounded<duration>(time(), least, most);
}

kind<duration> time_or_never() {
  return {.name = "TIME",
          .parse = [](std::string_view text) -> result<duration> {
            auto span = parse_duration(text);
            if (span && *span == 0ns) return forever;
            return span;
          },
          .format = [](duration span) { return format_duration(span == forever ? 0ns : span); }};
}

kind<std::uint64_t> size() {
  return {.name = "SIZE", .parse = parse_size, .format = format_size};
}

kind<std::uint64_t> size(std::uint64_t least, std::optional<std::uint64_t> most) {
  return bounded(size(), least, most);
}

kind<bool> on_or_off() {
  return one_of<bool>({{"on", true}, {"off", false}});
}

}  // namespace pinshard::detail::kinds
