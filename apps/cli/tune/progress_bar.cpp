// Draws the bar.
#include "progress_bar.hpp"

#include "../common/report.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace tune {
namespace {

using namespace pinshard;

constexpr int bar_width = 20;

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

unsigned terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80U;
}

}  // namespace

progress_bar::progress_bar(duration budget) : budget_(budget), terminal_(can_redraw()) {}

progress_bar::~progress_bar() {
  replace_with({});
}

void progress_bar::begin_run(std::string what) {
  running_ = std::move(what);
}

void progress_bar::end_run(duration elapsed, std::string_view figures) const {
  if (terminal_) return;
  std::fputs(fmt::format("{}: {}: {}\n", time_spent(elapsed), running_, figures).c_str(), stderr);
}

void progress_bar::draw(duration elapsed) {
  if (!terminal_) return;
  const auto filled = static_cast<std::size_t>(std::min(elapsed, budget_) * bar_width / budget_);
  const std::string line = fmt::format("[{:-<{}}] {}: {}", std::string(filled, '#'), bar_width,
                                       time_spent(elapsed), running_);
  // A line that wraps cannot be erased.
  replace_with(fmt::format("{:.{}}", line, terminal_columns() - 1));
}

void progress_bar::say(std::string_view line) {
  replace_with({});
  std::fputs(fmt::format("{}\n", line).c_str(), stderr);
}

void progress_bar::replace_with(std::string line) {
  if (line == drawn_) return;
  drawn_ = std::move(line);
  std::fputs(("\r\033[K" + drawn_).c_str(), stderr);
}

std::string progress_bar::time_spent(duration elapsed) const {
  return fmt::format("{} s of {:g} s", elapsed / 1s, cli::seconds_in(budget_));
}

}  // namespace tune
