// Formats a date as in RFC 9110 section 5.6.7, whatever the locale.
#include "date_field.hpp"

#include <pinshard/reactor/detail/operating_system.hpp>

#include <fmt/core.h>

#include <chrono>
#include <ctime>

namespace pinshard::detail::http1 {
namespace {

std::string_view name_number(int index, std::string_view names) {
  return names.substr(static_cast<std::size_t>(index) * 3, 3);
}

}  // namespace

void date_field::refresh(time_point now) noexcept {
  const auto since_1970 = os().wall_time().time_since_epoch();
  const std::time_t seconds = since_1970 / 1s;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  fmt::format_to_n(line_.data(), line_.size(), "Date: {}, {:02} {} {:04} {:02}:{:02}:{:02} GMT\r\n",
                   name_number(parts.tm_wday, "SunMonTueWedThuFriSat"), parts.tm_mday,
                   name_number(parts.tm_mon, "JanFebMarAprMayJunJulAugSepOctNovDec"),
                   parts.tm_year + 1900, parts.tm_hour, parts.tm_min, parts.tm_sec);
  stale_at_ = now + (1s - (since_1970 % 1s));
}

}  // namespace pinshard::detail::http1
