// Making and removing the folder, and starting and stopping the server.
#include "backends.hpp"

#include <pinshard/net/cache_stores.hpp>
#include <pinshard/net/tcp.hpp>

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

namespace pinshard::test {
namespace {

namespace fs = std::filesystem;
using detail::require;

/// The child dies with the calling thread, so a test that crashes leaves no server behind.
pid_t launch(std::vector<std::string> words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const pid_t child = fork();
  require(child >= 0, "cannot fork");
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  execvp(arguments[0], arguments.data());
  _exit(127);
}

std::string text_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

}  // namespace

bool built_with_redis() {
  return open_cache_store("redis://localhost", "pages").error() != errc::unsupported;
}

backend::backend() {
  std::string name = fs::temp_directory_path() / "pinshard-store-XXXXXX";
  require(mkdtemp(name.data()) != nullptr, "cannot make a temporary folder");
  scratch_ = name;
}

backend::~backend() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

std::shared_ptr<cache_store> backend::open(const std::string& name) const {
  return open_cache_store(location(), name).value();
}

std::string folder_backend::location() const {
  return "file:" + folder().parent_path().string();
}

void folder_backend::write_file(const std::string& name, const std::string& bytes) const {
  fs::create_directories(folder());
  std::ofstream(folder() / name, std::ios::binary) << bytes;
}

task<> folder_backend::plant(std::string key, std::string bytes) {
  write_file("k" + key + ".value", bytes);
  co_return;
}

/// A file in the folder's place stops root too, which permissions would not.
void folder_backend::go_down() {
  fs::remove_all(folder().parent_path());
  std::ofstream(folder().parent_path()) << "in the way";
}

void folder_backend::come_back() {
  fs::remove(folder().parent_path());
}

redis_backend::redis_backend(std::string password)
    : password_(std::move(password)), reservation_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  // With SO_REUSEADDR on both, Redis can listen on a port that is bound but not listened on.
  const int on = 1;
  setsockopt(reservation_.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_in place{};
  place.sin_family = AF_INET;
  place.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof place;
  auto* const generic = reinterpret_cast<sockaddr*>(&place);
  require(bind(reservation_.number(), generic, size) == 0 &&
              getsockname(reservation_.number(), generic, &size) == 0,
          "cannot reserve a port");
  port_ = ntohs(place.sin_port);
  come_back();
}

std::string redis_backend::host_and_port() const {
  return address::loopback(port_).to_string();
}

void redis_backend::come_back() {
  const fs::path log = scratch() / "redis.log";
  fs::remove(log);
  server_ = launch({"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(port_), "--dir",
                    scratch(), "--logfile", log, "--save", "", "--requirepass", password_});
  while (!text_of(log).contains("Ready to accept connections")) {
    require(waitpid(server_, nullptr, WNOHANG) == 0, "redis-server is missing, or did not start");
    std::this_thread::sleep_for(1ms);
  }
}

void redis_backend::go_down() {
  if (server_ == 0) return;
  kill(server_, SIGKILL);
  waitpid(std::exchange(server_, 0), nullptr, 0);
}

void redis_backend::freeze() const {
  kill(server_, SIGSTOP);
  waitpid(server_, nullptr, WUNTRACED);
}

void redis_backend::thaw() const {
  kill(server_, SIGCONT);
}

task<std::string> redis_backend::command(std::vector<std::string> words) const {
  std::string request = fmt::format("*{}\r\n", words.size());
  for (const std::string& word : words) request += fmt::format("${}\r\n{}\r\n", word.size(), word);
  tcp::connection server = co_await tcp::connect(address::loopback(port_)).or_fail();
  co_await server.write(request).or_fail();
  const buffer reply = co_await server.read().or_fail();
  co_return std::string(reply.text());
}

task<> redis_backend::plant(std::string key, std::string bytes) {
  std::vector<std::string> set{"SET", "pinshard:pages:value:" + key, bytes, "PX", "3000000000000"};
  co_await command(std::move(set)).or_fail();
}

}  // namespace pinshard::test
