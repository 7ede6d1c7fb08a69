// Connecting to Redis, and the commands' way there and back.
#include "redis_client.hpp"

#include <pinshard/sched/blocking.hpp>
#include <pinshard/sched/descriptor_wait.hpp>

#include <fcntl.h>
#include <hiredis.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <span>
#include <string_view>
#include <utility>

namespace pinshard::detail {
namespace {

constexpr std::size_t max_connections = 8;

template <auto Free>
struct freed_by {
  void operator()(auto* owned) const noexcept { Free(owned); }
};
using owned_context = std::unique_ptr<redisContext, freed_by<redisFree>>;
using owned_reply = std::unique_ptr<redisReply, freed_by<freeReplyObject>>;

error failure_of(const redisContext& context, const char* doing) {
  return error(errc::failed, context.errstr).during(doing);
}

std::string formatted(const redis_command& command) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string& word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* text = nullptr;
  const auto size =
      redisFormatCommandArgv(&text, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) throw std::bad_alloc();
  const std::unique_ptr<char, freed_by<redisFreeCommand>> owned(text);
  return {text, static_cast<std::size_t>(size)};
}

redis_reply copy_of(const redisReply& reply) {
  redis_reply copy;
  copy.number = reply.integer;
  if (reply.str != nullptr) copy.text.assign(reply.str, reply.len);
  for (const redisReply* element : std::span(reply.element, reply.elements)) {
    copy.elements.push_back(copy_of(*element));
  }
  return copy;
}

result<redis_reply> reply_or_error(const redisReply& reply) {
  if (reply.type != REDIS_REPLY_ERROR) return copy_of(reply);
  return error(errc::failed, "Redis says " + copy_of(reply).text);
}

/// hiredis does not wait for the connection, but it does wait for the host's name.
result<owned_context> begin_connecting(const redis_location& server) {
  owned_context context(redisConnectNonBlock(server.host.c_str(), server.port));
  if (!context) throw std::bad_alloc();
  if (context->err != 0) return failure_of(*context, "connecting");
  fcntl(context->fd, F_SETFD, FD_CLOEXEC);
  return context;
}

}  // namespace

/// After a failure it may be in the middle of a reply, so it must not be used again.
class redis_connection {
 public:
  explicit redis_connection(owned_context context) noexcept : context_(std::move(context)) {}

  task<> finish_connecting(const redis_location& server) {
    co_await writable(context_->fd).or_fail();
    int failure = 0;
    socklen_t size = sizeof failure;
    if (getsockopt(context_->fd, SOL_SOCKET, SO_ERROR, &failure, &size) != 0) failure = errno;
    if (failure != 0) co_await fail(error::from_errno(failure, "connecting"));

    if (!server.password.empty()) {
      redis_command login{"AUTH", server.password};
      if (!server.user.empty()) login.insert(login.begin() + 1, server.user);
      co_await call(login).or_fail();
    }
    if (server.database != 0) {
      const redis_command select{"SELECT", std::to_string(server.database)};
      co_await call(select).or_fail();
    }
  }

  /// Redis sends nothing unasked, so anything to read means that it has hung up.
  [[nodiscard]] bool still_open() const noexcept {
    char byte = 0;
    return recv(context_->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
  }

  task<redis_reply> call(const redis_command& command) {
    co_await send_all(formatted(command)).or_fail();
    co_return reply_or_error(*co_await receive().or_fail());
  }

  /// Not by hiredis, whose writes can raise SIGPIPE.
  task<> send_all(std::string bytes) {
    for (std::string_view rest = bytes; !rest.empty();) {
      const ssize_t sent = send(context_->fd, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent >= 0) {
        rest.remove_prefix(static_cast<std::size_t>(sent));
      } else if (errno == EAGAIN) {
        co_await writable(context_->fd).or_fail();
      } else {
        co_await fail(error::from_errno(errno, "sending a command"));
      }
    }
  }

  task<owned_reply> receive() {
    void* reply = nullptr;
    // It may have come with the one before.
    while (redisGetReplyFromReader(context_.get(), &reply) == REDIS_OK && reply == nullptr) {
      co_await readable(context_->fd).or_fail();
      if (redisBufferRead(context_.get()) != REDIS_OK) break;
    }
    if (reply == nullptr) co_return failure_of(*context_, "reading a reply");
    co_return owned_reply(static_cast<redisReply*>(reply));
  }

 private:
  owned_context context_;
};

struct redis_client::request {
  std::string bytes;
  result<redis_reply> reply = errc::failed;  // its carrier's, until `answered` is closed
  shared_channel<bool> answered{1};
};

redis_client::redis_client(redis_location server)
    : server_(std::move(server)), idle_(max_connections) {
  while (idle_.size() < max_connections) idle_.try_send(nullptr).value();
}

redis_client::~redis_client() = default;

task<redis_reply> redis_client::call(redis_command command) {
  const auto own = std::make_shared<request>();
  own->bytes = formatted(command);
  {
    const std::lock_guard held(lock_);
    unsent_.push_back(own);
  }
  result<std::unique_ptr<redis_connection>> borrowed = co_await idle_.receive();
  if (!borrowed) {
    const std::lock_guard held(lock_);
    std::erase(unsent_, own);
    co_return borrowed.error();
  }
  if (batch requests = take_batch_with(own); !requests.empty()) {
    const result<> carried = co_await carry(*borrowed, std::move(requests));
    idle_.try_send(*std::move(borrowed)).value();
    co_await carried.or_fail();
  } else {
    idle_.try_send(*std::move(borrowed)).value();
    const result<bool> woken = co_await own->answered.receive();
    if (woken.error() != errc::closed) co_return woken.error();
  }
  co_return std::move(own->reply);
}

redis_client::batch redis_client::take_batch_with(const std::shared_ptr<request>& own) {
  const std::lock_guard held(lock_);
  if (std::ranges::find(unsent_, own) == unsent_.end()) return {};
  return std::exchange(unsent_, {});
}

/// Answers every request, whatever happens.
task<> redis_client::carry(std::unique_ptr<redis_connection>& connection, batch requests) {
  const result<> exchanged = co_await exchange(connection, requests);
  if (!exchanged) connection.reset();
  for (const auto& each : requests) {
    // The others were not cancelled, and must not be told that they were.
    if (!exchanged) {
      each->reply =
          exchanged.error() == errc::cancelled ? error(errc::timed_out) : exchanged.error();
    }
    each->answered.close();
  }
  co_await exchanged.or_fail();
}

task<> redis_client::exchange(std::unique_ptr<redis_connection>& connection,
                              const batch& requests) {
  if (!connection || !connection->still_open()) {
    connection = std::make_unique<redis_connection>(
        co_await run_blocking_in(lane::framework, begin_connecting, server_).or_fail());
    co_await connection->finish_connecting(server_).or_fail();
  }
  std::string bytes;
  for (const auto& each : requests) bytes += std::exchange(each->bytes, {});
  co_await connection->send_all(std::move(bytes)).or_fail();
  for (const auto& each : requests) {
    each->reply = reply_or_error(*co_await connection->receive().or_fail());
  }
}

}  // namespace pinshard::detail
