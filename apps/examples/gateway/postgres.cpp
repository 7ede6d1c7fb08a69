// Connects, sends a query and reads its answer, without blocking the shard.
#include "postgres.hpp"

#include <pinshard/net/log.hpp>
#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/descriptor_wait.hpp>
#include <pinshard/sched/race.hpp>
#include <pinshard/sched/scope.hpp>

namespace gateway {
namespace {

using owned_result = std::unique_ptr<PGresult, decltype(&PQclear)>;

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

/// The codes are those of appendix A of PostgreSQL's manual.
result<answer> interpret(const PGresult* reply) {
  const ExecStatusType status = PQresultStatus(reply);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) {
    if (PQntuples(reply) == 0 || PQgetisnull(reply, 0, 0) != 0) return answer();
    return answer(PQgetvalue(reply, 0, 0));
  }
  const char* field = PQresultErrorField(reply, PG_DIAG_SQLSTATE);
  const std::string_view state = field != nullptr ? field : "";
  errc code = errc::failed;
  if (state == "57014") code = errc::timed_out;
  if (state.starts_with("22") || state == "54000") code = errc::invalid_argument;
  return error(code, first_line(PQresultErrorMessage(reply)));
}

}  // namespace

result<std::string> parse_connection_string(std::string_view text) {
  std::string whole(text);
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parts(
      PQconninfoParse(whole.c_str(), nullptr), PQconninfoFree);
  for (const auto* part = parts.get(); part != nullptr && part->keyword != nullptr; ++part) {
    const std::string_view name = part->keyword;
    if ((name == "host" || name == "hostaddr") && part->val != nullptr && *part->val != 0) {
      return whole;
    }
  }
  return error(errc::invalid_argument,
               "expected a connection string with a host, such as 'host=HOST dbname=NAME'");
}

// Cancellation reaches the work only once the server is stopping too.
template <class T>
task<T> session::see_through(duration limit, task<T> work) {
  result<T> outcome = error(errc::cancelled);
  event cancelled;
  const auto run = [&]() -> task<> { outcome = co_await within(limit, std::move(work)); };
  const auto give_up = [&]() -> task<> {
    co_await cancelled.wait().or_fail();
    co_await stopping_->wait().or_fail();
  };
  const auto watch = [&]() -> task<> {
    (void)co_await sleep_for(forever);
    cancelled.set();
  };
  (void)co_await race(watch, [&] { return shielded(race(run, give_up)); });
  if (!outcome) co_await fail(outcome.error());
  if constexpr (!std::is_void_v<T>) co_return outcome;
}

task<answer> session::query(const char* sql, std::vector<std::string> parameters) {
  if (!is_ready()) {
    const result<> opened = co_await see_through(limits_.connect, connect());
    if (!opened) {
      link_.reset();
      co_return error(std::make_error_code(std::errc::not_connected), opened.error().message());
    }
  }
  co_await check_cancelled().or_fail();
  result<answer> outcome =
      co_await see_through(limits_.query + limits_.grace, exchange(sql, std::move(parameters)));
  if (PQtransactionStatus(link_.get()) != PQTRANS_IDLE) link_.reset();
  co_return outcome;
}

// A database that stopped while we were idle has left a goodbye, and then the end of the stream.
bool session::is_ready() const {
  return PQtransactionStatus(link_.get()) == PQTRANS_IDLE && PQconsumeInput(link_.get()) != 0 &&
         PQconsumeInput(link_.get()) != 0;
}

// Any of libpq's steps here may look up a name or read a file, so each goes to a blocking thread.
task<> session::connect() {
  co_await run_blocking([&] { link_.reset(PQconnectStart(connection_string_.c_str())); }).or_fail();
  // By default libpq writes these to standard error, which can block.
  PQsetNoticeProcessor(
      link_.get(), [](void*, const char* text) { log_debug("{}", first_line(text)); }, nullptr);
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;) {
    if (PQstatus(link_.get()) == CONNECTION_BAD) co_await fail(failure(errc::failed));
    const int socket = PQsocket(link_.get());  // a new one for each address that libpq tries
    co_await (step == PGRES_POLLING_READING ? readable(socket) : writable(socket)).or_fail();
    step = co_await run_blocking([&] { return PQconnectPoll(link_.get()); }).or_fail();
  }
  if (PQsetnonblocking(link_.get(), 1) != 0) co_await fail(failure(errc::failed));
  co_await exchange(
      "select set_config('statement_timeout', $1, false), "
      "set_config('client_encoding', 'UTF8', false)",
      {std::to_string(std::chrono::ceil<std::chrono::milliseconds>(limits_.query).count())})
      .or_fail();
}

task<> session::send(const char* sql, const std::vector<std::string>& parameters) {
  // With their lengths, so that a zero byte is refused and does not cut a value short.
  constexpr Oid text_type = 25;
  const std::vector<Oid> types(parameters.size(), text_type);
  const std::vector<int> binary(parameters.size(), 1);
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const std::string& each : parameters) {
    values.push_back(each.data());
    lengths.push_back(static_cast<int>(each.size()));
  }
  if (PQsendQueryParams(link_.get(), sql, static_cast<int>(values.size()), types.data(),
                        values.data(), lengths.data(), binary.data(), 0) == 0) {
    co_await fail(failure(errc::unexpected_end));
  }
  // The database may not read on until we have read what it is saying.
  while (const int unsent = PQflush(link_.get())) {
    if (unsent < 0 || PQconsumeInput(link_.get()) == 0) {
      co_await fail(failure(errc::unexpected_end));
    }
    const int socket = PQsocket(link_.get());
    co_await race(writable(socket), readable(socket)).or_fail();
  }
}

task<answer> session::exchange(const char* sql, std::vector<std::string> parameters) {
  co_await send(sql, parameters).or_fail();
  owned_result last(nullptr, PQclear);
  for (;;) {
    while (PQisBusy(link_.get()) != 0) {
      co_await readable(PQsocket(link_.get())).or_fail();
      if (PQconsumeInput(link_.get()) == 0) co_return failure(errc::unexpected_end);
    }
    PGresult* next = PQgetResult(link_.get());
    if (next == nullptr) break;
    last.reset(next);
  }
  if (PQstatus(link_.get()) == CONNECTION_BAD) co_return failure(errc::unexpected_end);
  co_return interpret(last.get());
}

error session::failure(std::error_code code) const {
  return {code, first_line(PQerrorMessage(link_.get()))};
}

}  // namespace gateway
