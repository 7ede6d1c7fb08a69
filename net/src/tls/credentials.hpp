// What the copies of a context share, and the process's list of those that a signal reloads.
#pragma once

#include "engine.hpp"

#include <functional>
#include <memory>
#include <mutex>
#include <variant>
#include <vector>

namespace pinshard::detail::tls {

/// For any thread. A connection keeps the setup that it began with.
class credentials {
 public:
  using options = std::variant<server_options, client_options>;

  static result<std::shared_ptr<credentials>> load(options settings);
  explicit credentials(options settings) noexcept : settings_(std::move(settings)) {}

  result<> reload();
  [[nodiscard]] std::shared_ptr<setup> current() const;
  /// The first of its own, or empty if it shows none.
  [[nodiscard]] std::string certificate_file() const;

  /// All that are alive and have a certificate of their own.
  static std::vector<std::shared_ptr<credentials>> all_with_certificates();
  /// Unless it is empty, `any` is called under a lock whenever one of those is loaded, and now if
  /// there is one.
  static void observe(std::function<void()> any);

 private:
  const options settings_;
  std::mutex one_reload_at_a_time_;
  mutable std::mutex lock_;
  std::shared_ptr<setup> current_;
};

}  // namespace pinshard::detail::tls
