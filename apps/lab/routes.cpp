// What each route does.
#include "routes.hpp"

#include "peers.hpp"
#include "reports.hpp"

#include <pinshard/net/app.hpp>

namespace lab {

/// The page, from dashboard/.
extern const std::string_view dashboard;

namespace {

struct laboratory {
  const settings* given;
  digest_cache values;
  sharded<ledger> ledgers;
};

template <variant Kind>
task<json> burst(const laboratory& lab, http::request& asked) {
  const order wanted = co_await read_order(asked, *lab.given).or_fail();
  const bool with_timeline = co_await read_switch(asked, "timeline", false).or_fail();
  const burst_story story = co_await run_burst(Kind, wanted, lab.values, lab.ledgers).or_fail();
  json report = burst_report(Kind, wanted, story, lab.given->cache);
  if (with_timeline) report["callers"] = timeline(story);
  co_return report;
}

task<json> item(const laboratory& lab, http::request& asked) {
  const order wanted = co_await read_order(asked, *lab.given).or_fail();
  const bool coalesce = co_await read_switch(asked, "coalesce", true).or_fail();
  const auto got = co_await fetch_item(coalesce, wanted, lab.values, lab.ledgers).or_fail();
  co_return json{{"key", wanted.key},
                 {"cost_rounds", wanted.cost},
                 {"delay_ms", wanted.delay / 1ms},
                 {"value_digest", in_hex(*got.value)},
                 {"source", name_of(got.source)}};
}

/// Gives what each peer answered, or why it did not, after what `here` gives.
task<json> here_and_at_peers(const laboratory& lab, task<json> here, std::string target) {
  json answers(lab.given->peers.size() + 1, json());
  const auto ask = [&](std::size_t index) -> task<> {
    const auto reply = co_await ask_peer(lab.given->peers[index], target);
    json answer = reply ? json::parse(*reply, nullptr, false) : json();
    if (!answer.is_object()) answer = {{"error", reply ? "it is no lab" : reply.error().message()}};
    answers[index + 1] = std::move(answer);
  };
  co_await with_group([&](task_group& all) -> task<> {
    for (std::size_t index = 0; index != lab.given->peers.size(); ++index) all.spawn(ask, index);
    answers[0] = co_await std::move(here).or_fail();
  }).or_fail();
  co_return answers;
}

task<json> fleet_item(const laboratory& lab, http::request& asked) {
  const std::string_view target = asked.target();
  const std::string_view query = target.substr(std::min(target.find('?'), target.size()));
  json answers =
      co_await here_and_at_peers(lab, item(lab, asked), "/item" + std::string(query)).or_fail();
  const auto computations = std::ranges::count_if(
      answers, [](const json& each) { return each.value("source", json()) == "origin"; });
  co_return json{{"origin_computations", computations}, {"processes", std::move(answers)}};
}

task<json> reset_here(const laboratory& lab) {
  json outcome{{"status", "reset"}};
  if (const result<> cleared = co_await lab.values.clear(); !cleared) {
    outcome["store_error"] = cleared.error().message();
  }
  co_await lab.ledgers.call_all(&ledger::reset).or_fail();
  co_return outcome;
}

task<json> reset(const laboratory& lab, http::request& asked) {
  // Peers may list each other, and must not pass a reset round for ever.
  if (!co_await read_switch(asked, "peers", true).or_fail()) co_return co_await reset_here(lab);
  json answers = co_await here_and_at_peers(lab, reset_here(lab), "/reset-lab?peers=off").or_fail();
  json outcome = answers.front();
  answers.erase(0);
  if (!answers.empty()) outcome["peers"] = std::move(answers);
  co_return outcome;
}

task<json> state(const laboratory& lab, http::request& /*asked*/) {
  const auto entries = co_await lab.values.entries().or_fail();
  json shown = cache_state(entries, co_await lab.values.loading().or_fail(), lab.given->cache);
  const cache_stats counted = co_await lab.values.stats().or_fail();
  shown.update({{"hits", counted.hits}, {"misses", counted.misses}, {"loads", counted.loads}});
  co_return shown;
}

task<json> totals(const laboratory& lab, http::request& /*asked*/) {
  co_return summary(
      co_await lab.ledgers.map_reduce(&ledger::copy, ledger(), ledger::sum).or_fail());
}

task<json> health(const laboratory& lab, http::request& /*asked*/) {
  co_return json{{"status", "ok"},
                 {"stack", "C++23, pinshard " + std::string(version())},
                 {"case", "13 - Cache stampede"},
                 {"shards", shard_count()},
                 {"processes", lab.given->peers.size() + 1},
                 {"store", lab.given->store_kind},
                 {"max_concurrency", lab.given->max_concurrency},
                 {"max_cost", lab.given->max_cost}};
}

struct route {
  const char* path;
  task<json> (*answer)(const laboratory&, http::request&);
};

constexpr auto json_routes = std::to_array<route>({
    {"/health", health},
    {"/cache-naive", burst<variant::naive>},
    {"/cache-lock-only", burst<variant::lock_only>},
    {"/cache-singleflight", burst<variant::singleflight>},
    {"/item", item},
    {"/fleet/item", fleet_item},
    {"/cache/state", state},
    {"/diagnostics/summary", totals},
    {"/reset-lab", reset},
});

/// A key may hold any bytes, and JSON only UTF-8.
http::response as_response(const json& body, int status = 200) {
  return http::json(body.dump(2, ' ', false, json::error_handler_t::replace) + "\n", status);
}

task<http::response> respond(task<json> answering) {
  const result<json> body = co_await std::move(answering);
  if (body) co_return as_response(*body);
  const json complaint{{"error", body.error().message()}};
  if (body.error() == errc::invalid_argument) co_return as_response(complaint, 400);
  if (body.error() == errc::limit_exceeded) co_return as_response(complaint, 503);
  co_return body.error();
}

http::response front_page(http::request& asked) {
  json paths = json::array({"/"});
  for (const route& each : json_routes) paths.push_back(each.path);
  const bool browsing = asked.header("Accept").value_or("").contains("text/html");
  http::response page = browsing ? http::html(dashboard) : as_response({{"routes", paths}});
  page.set_header("Vary", "Accept");
  page.set_header("Content-Security-Policy",
                  "default-src 'none'; connect-src 'self'; img-src data:; "
                  "script-src 'unsafe-inline'; style-src 'unsafe-inline'");
  return page;
}

task<http::response> never_cached(http::request& asked, const http::handler& next) {
  http::response answer = co_await next(asked).or_fail();
  answer.add_header("Cache-Control", "no-store");
  answer.add_header("X-Content-Type-Options", "nosniff");
  co_return answer;
}

}  // namespace

http::handler make_site(const settings& given, digest_cache values, sharded<ledger> ledgers) {
  const laboratory lab{.given = &given, .values = std::move(values), .ledgers = std::move(ledgers)};
  http::router routes;
  routes.get("/", front_page);
  for (const route& each : json_routes) {
    routes.get(each.path,
               [lab, each](http::request& asked) { return respond(each.answer(lab, asked)); });
  }
  routes.otherwise([](http::request& asked) {
    return as_response({{"error", "there is no such route"}, {"path", asked.path()}}, 404);
  });
  return http::wrap(std::move(routes), never_cached);
}

}  // namespace lab
