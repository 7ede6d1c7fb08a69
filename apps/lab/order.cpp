// Reads and clamps the query's parameters.
#include "order.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace lab {
namespace {

constexpr std::size_t longest_key = 60;
constexpr unsigned longest_delay_ms = 10'000;

std::string read_key(const http::request& asked) {
  std::string key = asked.query("key").value_or("");
  if (key.empty()) return "report-alpha";
  if (key.size() <= longest_key) return key;
  // A UTF-8 character goes on for at most three bytes of the form 10xxxxxx.
  const auto goes_on = [&](std::size_t at) {
    return (static_cast<unsigned char>(key[at]) & 0xc0U) == 0x80U;
  };
  std::size_t cut = longest_key;
  while (cut != longest_key - 3 && goes_on(cut)) --cut;
  key.resize(cut);
  return key;
}

struct range {
  unsigned by_default;
  unsigned least;
  unsigned most;
};

/// strtod, because it saturates where the others refuse: any number is to be clamped.
result<unsigned> read_number(const http::request& asked, std::string_view name, range allowed) {
  const std::string text = asked.query(name).value_or("");
  char* end = nullptr;
  const double number = text.empty() ? allowed.by_default : std::strtod(text.c_str(), &end);
  const bool decimal = text.find_first_not_of(" +-.0123456789eE") == std::string::npos;
  if (!text.empty() && (!decimal || *end != '\0')) {
    return error(errc::invalid_argument, fmt::format("{} must be a number, from {} to {}", name,
                                                     allowed.least, allowed.most));
  }
  return static_cast<unsigned>(std::clamp<double>(number, allowed.least, allowed.most));
}

}  // namespace

result<order> read_order(const http::request& asked, const settings& limits) {
  const auto concurrency = read_number(asked, "concurrency", {16, 1, limits.max_concurrency});
  const auto cost = read_number(asked, "cost", {40, 1, limits.max_cost});
  const auto delay_ms = read_number(asked, "delay_ms", {0, 0, longest_delay_ms});
  for (const result<unsigned>* each : {&concurrency, &cost, &delay_ms}) {
    if (!*each) return each->error();
  }
  return order{
      .key = read_key(asked), .concurrency = *concurrency, .cost = *cost, .delay = *delay_ms * 1ms};
}

result<bool> read_switch(const http::request& asked, std::string_view name, bool by_default) {
  const std::string text = asked.query(name).value_or("");
  if (text.empty()) return by_default;
  if (text == "on" || text == "off") return text == "on";
  return error(errc::invalid_argument, fmt::format("{} must be on or off", name));
}

}  // namespace lab
