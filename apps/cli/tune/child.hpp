// A program that the tuner runs, and what it has written.
#pragma once

#include "../common/owned_fd.hpp"
#include "keeper.hpp"

#include <poll.h>
#include <sys/types.h>

#include <array>
#include <optional>
#include <string>

namespace tune {

class child {
 public:
  /// A program that cannot be started has ended at once, with the reason.
  explicit child(const launch& wanted);
  child(child&&) = delete;
  child& operator=(child&&) = delete;
  /// Returns when the program and all its descendants are gone.
  ~child();

  /// When one of these is ready, take_in() has something to do.
  [[nodiscard]] std::array<pollfd, 3> descriptors() const noexcept;
  /// Never blocks.
  void take_in();

  [[nodiscard]] const std::optional<ending>& ended() const noexcept { return ended_; }
  [[nodiscard]] bool exited_with(int code) const noexcept {
    return ended_ && ended_->exited_with(code);
  }
  /// Standard output, or its end if it is long.
  [[nodiscard]] const std::string& output() const noexcept { return output_.text; }
  /// The same for standard error.
  [[nodiscard]] const std::string& log() const noexcept { return log_.text; }

  /// Such as "exited with 1", followed by last_words().
  [[nodiscard]] std::string describe_end() const;
  /// ", after writing: " and the end of the log, or nothing.
  [[nodiscard]] std::string last_words() const;

 private:
  struct stream {
    void take_in();

    cli::owned_fd source;
    std::string text;
  };

  bool start(const launch& wanted);

  pid_t keeper_ = -1;
  cli::owned_fd lifeline_;
  stream output_;
  stream log_;
  std::optional<ending> ended_;
};

}  // namespace tune
