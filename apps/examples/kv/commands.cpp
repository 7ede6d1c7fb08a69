// The commands that the store knows, and their arguments.
#include "commands.hpp"

#include <pinshard/sched/shards.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

namespace kv {
namespace {

using batch_type = std::vector<operation>;
using std::chrono::milliseconds;

bool is(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  });
}

/// The text may quote the client, whose line breaks would otherwise begin a new reply.
void refuse(batch_type& batch, std::string why) {
  std::ranges::replace_if(why, [](char letter) { return letter == '\r' || letter == '\n'; }, ' ');
  batch.push_back({.answer = "-ERR " + why});
}

void add(batch_type& batch, operation added) {
  if (const unsigned shards = shard_count(); shards > 1) {
    added.shard = static_cast<unsigned>(added.key.hash % shards);
  }
  batch.push_back(std::move(added));
}

/// Redis refuses a time that overflows its milliseconds since 1970.
result<time_point> expiry_after(std::string_view text, milliseconds unit, std::string_view name) {
  const std::optional<std::int64_t> count = to_integer(text);
  if (!count) return error(errc::invalid_argument, "value is not an integer or out of range");
  const auto date = floor<milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  const std::int64_t least = name == "set" ? 1 : milliseconds::min() / unit;
  if (*count < least || *count > (milliseconds::max() - date) / unit) {
    return error(errc::invalid_argument, fmt::format("invalid expire time in '{}' command", name));
  }
  return later_by(now(), std::clamp(*count * unit, 0ms, floor<milliseconds>(forever)));
}

void plan_get(command words, batch_type& batch) {
  for (const std::string_view key : words) add(batch, {.perform = &store::get, .key = key});
}

void plan_mget(command words, batch_type& batch) {
  batch.push_back({.answer = fmt::format("*{}", words.size())});
  plan_get(words, batch);
}

void plan_set(command words, batch_type& batch) {
  operation set{.perform = &store::set, .key = words[0], .text = words[1]};
  std::string_view lifetime;
  milliseconds unit = 0ms;
  for (std::size_t index = 2; index < words.size(); ++index) {
    const std::string_view word = words[index];
    const milliseconds named = is(word, "ex") ? 1000ms : is(word, "px") ? 1ms : 0ms;
    if (is(word, "nx") && !set.only_if_present) {
      set.only_if_absent = true;
    } else if (is(word, "xx") && !set.only_if_absent) {
      set.only_if_present = true;
    } else if (named != 0ms && (unit == 0ms || unit == named) && index + 1 < words.size()) {
      unit = named;
      lifetime = words[++index];
    } else {
      return refuse(batch, "syntax error");
    }
  }
  if (unit != 0ms) {
    const result<time_point> expiry = expiry_after(lifetime, unit, "set");
    if (!expiry) return refuse(batch, expiry.error().message());
    set.expiry = *expiry;
  }
  add(batch, std::move(set));
}

void plan_del(command words, batch_type& batch) {
  for (const std::string_view key : words) {
    add(batch, {.perform = &store::remove, .key = key, .adds_to_next = true});
  }
  batch.back().adds_to_next = false;
}

void plan_incr(command words, batch_type& batch) {
  add(batch, {.perform = &store::increment, .key = words[0]});
}

void plan_expire(command words, batch_type& batch) {
  if (words.size() > 2) return refuse(batch, fmt::format("Unsupported option {}", words[2]));
  const result<time_point> expiry = expiry_after(words[1], 1s, "expire");
  if (!expiry) return refuse(batch, expiry.error().message());
  add(batch, {.perform = &store::expire, .key = words[0], .expiry = *expiry});
}

void plan_echo(command words, batch_type& batch) {
  if (words.empty()) return batch.push_back({.answer = "+PONG"});
  batch.push_back({.answer = value{words[0]}});
}

struct verb {
  std::string_view name;
  std::size_t min_arguments;
  std::size_t max_arguments;
  void (*plan)(command arguments, batch_type& batch);
};

constexpr std::size_t any = std::numeric_limits<std::size_t>::max();
constexpr std::array verbs{
    verb{"get", 1, 1, plan_get},         verb{"set", 2, any, plan_set},
    verb{"del", 1, any, plan_del},       verb{"incr", 1, 1, plan_incr},
    verb{"expire", 2, any, plan_expire}, verb{"mget", 1, any, plan_mget},
    verb{"ping", 0, 1, plan_echo},       verb{"echo", 1, 1, plan_echo},
};

std::string unknown(std::string_view name, command arguments) {
  constexpr std::size_t max_quoted = 128;
  std::string quoted;
  for (const std::string_view word : arguments) {
    if (quoted.size() >= max_quoted) break;
    quoted += fmt::format("'{}' ", word.substr(0, max_quoted - quoted.size()));
  }
  return fmt::format("unknown command '{}', with args beginning with: {}",
                     name.substr(0, max_quoted), quoted);
}

}  // namespace

result<> plan(command words, std::vector<operation>& batch) {
  const std::string_view name = words.front();
  const command arguments = words.subspan(1);
  const auto* known =
      std::ranges::find_if(verbs, [&](const verb& it) { return is(name, it.name); });
  if (known == verbs.end()) {
    // Any web page can make a browser post to us, and the lines of its body would be commands.
    if (is(name, "post") || is(name, "host:"))
      return error(errc::protocol_error, "this is not HTTP");
    refuse(batch, unknown(name, arguments));
  } else if (arguments.size() < known->min_arguments || arguments.size() > known->max_arguments) {
    refuse(batch, fmt::format("wrong number of arguments for '{}' command", known->name));
  } else {
    known->plan(arguments, batch);
  }
  return {};
}

}  // namespace kv
