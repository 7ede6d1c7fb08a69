// Which handler gets a request, and what can be put around it.
#include "http_test.hpp"

namespace pinshard::test {
namespace {

http::response name_the_route(http::request& asked) {
  return plain(asked.route());
}

http::router routes_for(std::initializer_list<const char*> patterns) {
  http::router routes;
  for (const char* pattern : patterns) routes.get(pattern, name_the_route);
  return routes;
}

TEST(a_router, picks_the_most_specific_route_whatever_the_order_of_adding) {
  const std::vector<std::pair<std::string, std::string>> chosen{
      {"/", "/"},
      {"/items/new", "/items/new"},
      {"/it%65ms/new?a=/b", "/items/new"},
      {"/items/7", "/items/{id}"},
      {"/items/a%2Fb", "/items/{id}"},
      {"/users/new", "/{kind}/new"},
      {"/items/7/", "/items/{rest...}"},
      {"/items/", "/items/{rest...}"},
  };
  for (const http::router& routes :
       {routes_for({"/", "/items/new", "/items/{id}", "/items/{rest...}", "/{kind}/new"}),
        routes_for({"/{kind}/new", "/items/{rest...}", "/items/{id}", "/items/new", "/"})}) {
    for (const auto& [target, route] : chosen) {
      EXPECT_EQ(answer_to(routes, request_for("GET " + target)), ok(route)) << target;
    }
    for (const std::string target : {"/items", "//", "/item/7", "/itemsx/7", "//new"}) {
      EXPECT_THAT(answer_to(routes, request_for("GET " + target)), HasSubstr("404")) << target;
    }
  }
}

TEST(a_router, decodes_parameters_once) {
  http::router routes;
  routes.get("/{user}/files/{path...}", [](http::request& asked) {
    return plain(asked.parameter("user") + "|" + asked.parameter("path"));
  });
  EXPECT_EQ(answer_to(routes, request_for("GET /a%2Fb+%2541/files/c/d%20e")), ok("a/b+%41|c/d e"));
}

TEST(a_router, answers_500_if_a_handler_asks_for_a_parameter_that_is_not_there) {
  http::router routes;
  routes.patch("/{id}", [](http::request& asked) { return plain(asked.parameter("ID")); });
  EXPECT_THAT(answer_to(routes, request_for("PATCH /7")), StartsWith("HTTP/1.1 500"));
}

TEST(a_router, says_which_methods_a_path_has) {
  http::router routes = routes_for({"/items/{id}"});
  routes.post("/items/new", name_the_route);
  routes.del("/other", name_the_route);
  EXPECT_EQ(answer_to(routes, request_for("GET /items/new")), ok("/items/{id}"));
  EXPECT_EQ(answer_to(routes, request_for("HEAD /items/1")) + "/items/{id}", ok("/items/{id}"));

  const std::string refused = answer_to(routes, request_for("PUT /items/new"));
  EXPECT_THAT(refused, StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(refused, HasSubstr("Allow: GET, HEAD, OPTIONS, POST\r\n"));
  EXPECT_EQ(answer_to(routes, request_for("OPTIONS /other")),
            "HTTP/1.1 204 No Content\r\nAllow: DELETE, OPTIONS\r\n\r\n");
  EXPECT_THAT(answer_to(routes, request_for("OPTIONS *")), HasSubstr("DELETE, GET, HEAD"));
}

TEST(a_router, can_be_given_its_own_404) {
  http::router routes = routes_for({"/here"});
  routes.otherwise(name_the_path);
  EXPECT_EQ(answer_to(routes, request_for("GET /there")), ok("/there"));
}

TEST(a_bad_pattern, aborts_with_the_reason) {
  EXPECT_DEATH(routes_for({"items"}), "must begin with a slash");
  EXPECT_DEATH(routes_for({"/{id}.json"}), "whole segment");
  EXPECT_DEATH(routes_for({"/items/:id"}), "in place of :name");
  EXPECT_DEATH(routes_for({"/files/*"}), "in place of :name");
  EXPECT_DEATH(http::router().add("delete", "/", name_the_route), "in capitals");
  EXPECT_DEATH(routes_for({"/{id}/{id}"}), "a name of its own");
  EXPECT_DEATH(routes_for({"/{rest...}/more"}), "must come last");
  EXPECT_DEATH(routes_for({"/{one}", "/{other}"}), "match the same paths");
}

TEST(middleware, can_refuse_inform_the_handler_and_change_the_response) {
  const auto authenticate = [](http::request& asked,
                               const http::handler& next) -> task<http::response> {
    const auto user = asked.header("User");
    if (!user) co_return http::response(401);
    asked.attach(std::string("nobody yet"));
    asked.attach(std::string(*user));
    co_return co_await next(asked);
  };
  const auto label = [](http::request& asked, const http::handler& next) -> task<http::response> {
    asked.attach(7);
    http::response made = co_await next(asked).or_fail();
    made.set_header("Route", asked.route());
    co_return made;
  };
  const auto greet = [](const http::request& asked) {
    EXPECT_EQ(*asked.attached<int>(), 7);
    EXPECT_EQ(asked.attached<double>(), nullptr);
    return plain(*asked.attached<std::string>());
  };
  http::router routes;
  routes.get("/{page}", http::wrap(greet, authenticate));
  const http::handler site = http::wrap(routes, label);
  EXPECT_THAT(answer_to(site, request_for("GET /a")), StartsWith("HTTP/1.1 401"));
  EXPECT_EQ(answer_to(site, request_for("GET /a", "User: me\r\n")),
            "HTTP/1.1 200 OK\r\nRoute: /{page}\r\nContent-Length: 2\r\n\r\nme");
}

}  // namespace
}  // namespace pinshard::test
