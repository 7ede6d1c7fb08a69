// Admits only what Prometheus can read, since one bad line costs it the whole page.
#include <pinshard/sched/detail/metric_registry.hpp>

#include <pinshard/reactor/detail/require.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>

namespace pinshard::detail {
namespace {

constexpr std::array<std::string_view, 3> histogram_suffixes{"_bucket", "_sum", "_count"};

bool is_identifier(std::string_view name) {
  const auto is_digit = [](char each) { return each >= '0' && each <= '9'; };
  const auto fits = [&](char each) {
    return each == '_' || is_digit(each) || (each >= 'a' && each <= 'z') ||
           (each >= 'A' && each <= 'Z');
  };
  return !name.empty() && !is_digit(name.front()) && !name.starts_with("__") &&
         std::ranges::all_of(name, fits);
}

/// The bytes of the character that `text` begins with, or 0 if it is not one: RFC 3629 section 3.
std::size_t size_of_character(std::string_view text) {
  static constexpr std::array<char32_t, 5> least_by_size{0, 0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(first));
  if (size == 0) return 1;
  if (size == 1 || size > 4 || size > text.size()) return 0;
  char32_t value = first & (0x7FU >> size);
  for (const char each : text.substr(1, size - 1)) {
    const auto byte = static_cast<unsigned char>(each);
    if (std::countl_one(byte) != 1) return 0;
    value = (value << 6U) | (byte & 0x3FU);
  }
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  return value >= least_by_size.at(size) && value <= 0x10FFFF && !surrogate ? size : 0;
}

std::string as_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t size = size_of_character(text);
    valid += size != 0 ? text.substr(0, size) : "\uFFFD";
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return valid;
}

metrics::labels checked(const metrics::labels& given) {
  metrics::labels sound;
  for (const auto& [name, value] : given) {
    if (!is_identifier(name) || name == "shard" || name == "le") {
      panic("a label's name is made of letters, digits and _, and is neither shard nor le",
            name.c_str());
    }
    // Prometheus takes an empty value for no label, so this would be a second copy of a series.
    if (value.empty()) continue;
    sound[name] = as_utf8(std::string_view(value).substr(0, metrics::max_label_size));
  }
  return sound;
}

void check(const std::string& name, const std::vector<double>& bounds) {
  if (!is_identifier(name) || name.starts_with("pinshard_") || name.starts_with("process_")) {
    panic(
        "a metric's name is made of letters, digits and _, and begins with neither a digit, "
        "pinshard_ nor process_",
        name.c_str());
  }
  if (bounds.size() > metrics::histogram::max_bounds ||
      !std::ranges::all_of(bounds, [](double each) { return std::isfinite(each); }) ||
      std::ranges::adjacent_find(bounds, std::greater_equal()) != bounds.end()) {
    panic("a histogram has up to 64 bounds, which are finite and rise", name.c_str());
  }
}

}  // namespace

metric_registry& metric_registry::of_process() {
  // Never destroyed, since handles may be globals.
  static auto* const only = new metric_registry;
  return *only;
}

metric_registry::place metric_registry::add(std::string_view name, metric_family described,
                                            const metrics::labels& fixed) {
  const std::string key(name);
  check(key, described.bounds);
  metrics::labels sound = checked(fixed);

  const std::scoped_lock lock(lock_);
  auto found = families_.find(key);
  if (found != families_.end()) {
    const metric_family& known = found->second;
    if (known.kind != described.kind || known.bounds != described.bounds) {
      panic("this name is already that of a metric of another kind, or with other bounds",
            key.c_str());
    }
    if (const auto same = known.series.find(sound); same != known.series.end()) {
      return {.first_cell = same->second, .bounds = known.bounds};
    }
  }
  if (series_count_ == metrics::max_series) {
    ++dropped_series_;
    return {.first_cell = 0, .bounds = {}};
  }
  if (found == families_.end()) {
    check_for_clash(key, described.kind);
    described.help = as_utf8(described.help);
    found = families_.emplace(key, std::move(described)).first;
  }
  metric_family& family = found->second;
  const place given{.first_cell = next_cell_, .bounds = family.bounds};
  family.series.emplace(std::move(sound), next_cell_);
  ++series_count_;
  const bool wide = family.kind == metric_kind::histogram;
  next_cell_ += wide ? static_cast<std::uint32_t>(family.bounds.size()) + 2 : 1;
  return given;
}

void metric_registry::check_for_clash(const std::string& name, metric_kind kind) const {
  for (const std::string_view suffix : histogram_suffixes) {
    bool clashes = kind == metric_kind::histogram && families_.contains(name + std::string(suffix));
    if (name.ends_with(suffix)) {
      const auto stem = families_.find(name.substr(0, name.size() - suffix.size()));
      clashes |= stem != families_.end() && stem->second.kind == metric_kind::histogram;
    }
    if (clashes) {
      panic("a histogram also takes its name with _bucket, _sum and _count", name.c_str());
    }
  }
}

metric_registry::families metric_registry::all() const {
  const std::scoped_lock lock(lock_);
  return families_;
}

}  // namespace pinshard::detail
