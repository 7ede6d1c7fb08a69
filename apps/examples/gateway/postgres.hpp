// A connection to PostgreSQL, through libpq's non-blocking calls.
#pragma once

#include <pinshard/reactor/clock.hpp>
#include <pinshard/sched/event.hpp>
#include <pinshard/sched/task.hpp>

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gateway {

using namespace pinshard;

/// The first column of the first row, if there is one.
using answer = std::optional<std::string>;

/// Takes a connection string only if it names its host, so that libpq never picks a database.
result<std::string> parse_connection_string(std::string_view text);

struct timeouts {
  duration connect = 7s;
  duration query = 5s;
  /// Beyond the query's timeout, for the database to say that it has passed.
  duration grace = 2s;
};

/// For one task at a time. It connects when it is first used, and again whenever it has to.
class session {
 public:
  session(std::string connection_string, timeouts limits, event& stopping)
      : connection_string_(std::move(connection_string)), limits_(limits), stopping_(&stopping) {}

  /// The parameters are $1, $2 and so on, as text, and travel apart from the SQL.
  ///
  /// Cancellation does not end a query that was sent. To hang up would leave the database at work
  /// on the query, beside the connection that took our place, so the database itself ends the query
  /// at the timeout. Once `stopping` is set nothing will take our place, and it does hang up.
  ///
  /// It fails with errc::timed_out, with errc::invalid_argument for a value that was refused, with
  /// std::errc::not_connected if the database is down, and errc::unexpected_end if it dies.
  task<answer> query(const char* sql, std::vector<std::string> parameters);

 private:
  [[nodiscard]] bool is_ready() const;
  template <class T>
  task<T> see_through(duration limit, task<T> work);
  task<> connect();
  task<> send(const char* sql, const std::vector<std::string>& parameters);
  task<answer> exchange(const char* sql, std::vector<std::string> parameters);
  [[nodiscard]] error failure(std::error_code code) const;

  std::string connection_string_;
  timeouts limits_;
  event* stopping_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> link_{nullptr, PQfinish};
};

}  // namespace gateway
