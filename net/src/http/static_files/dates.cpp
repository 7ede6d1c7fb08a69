// Reads and writes dates with the C library, in English whatever the program's locale.
#include "dates.hpp"

#include <array>
#include <clocale>
#include <ctime>

namespace pinshard::detail::static_files {
namespace {

constexpr const char* preferred_form = "%a, %d %b %Y %H:%M:%S GMT";
constexpr const char* short_year_form = "%A, %d-%b-%y %H:%M:%S GMT";
constexpr const char* asctime_form = "%a %b %e %H:%M:%S %Y";

/// The C library has this one built in, so it cannot fail and need not be freed.
locale_t english() noexcept {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  return plain;
}

std::tm parts_of(date when) noexcept {
  const std::time_t seconds = when.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return parts;
}

}  // namespace

std::string format_date(date when) {
  const std::tm parts = parts_of(when);
  std::array<char, 40> text{};
  return {text.data(), strftime_l(text.data(), text.size(), preferred_form, &parts, english())};
}

std::optional<date> parse_date(std::string_view text, date today) {
  const std::string terminated(text);
  for (const char* form : {preferred_form, short_year_form, asctime_form}) {
    std::tm parts{};
    const char* end = strptime_l(terminated.c_str(), form, &parts, english());
    if (end == nullptr || *end != '\0') continue;
    if (form == short_year_form) {
      const int latest = parts_of(today).tm_year + 50;
      parts.tm_year = latest - ((latest - (parts.tm_year % 100)) % 100);
    }
    return date(std::chrono::seconds(timegm(&parts)));
  }
  return std::nullopt;
}

}  // namespace pinshard::detail::static_files
