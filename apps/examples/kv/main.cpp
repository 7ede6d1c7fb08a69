// example-kv: a store that speaks Redis's protocol, with its keys spread over the shards.
#include "commands.hpp"

#include <pinshard/net/app.hpp>
#include <pinshard/net/tcp.hpp>
#include <pinshard/sched/sharded.hpp>

namespace kv {
namespace {

/// One read may bring all that has waited, which would take many times its size as one batch.
constexpr std::size_t full_batch = 1024;

/// Plans the commands that have arrived whole. Those before a failure are still carried out.
result<> plan_all(command_reader& input, std::vector<operation>& batch) {
  while (batch.size() < full_batch) {
    const result<command> words = input.next();
    if (!words || words->empty()) return words.error();
    if (result<> planned = plan(*words, batch); !planned) return planned;
  }
  return {};
}

/// Visits each shard that has a part in the batch once, and all at the same time. They can share
/// the batch, because each writes only its own answers, and a call always ends before its caller.
task<> perform(const sharded<store>& stores, std::span<operation> batch) {
  const auto run = [&] { stores.local().run(batch); };
  if (shard_count() == 1) co_return run();
  co_await with_group([&](task_group& visits) {
    for (unsigned shard = 0; shard < shard_count(); ++shard) {
      const auto is_there = [&](const operation& it) { return it.perform && it.shard == shard; };
      if (std::ranges::any_of(batch, is_there)) {
        visits.spawn([&run, shard] { return call_on(shard, run); });
      }
    }
  }).or_fail();
}

/// Writes in pieces, so that a short request for many large values waits for its client to read.
task<> send_answers(tcp::connection& peer, std::span<operation> batch) {
  constexpr std::size_t piece_size = 65'536;
  buffer output;
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const reply answer = std::move(batch[index].answer);
    if (batch[index].adds_to_next) {
      std::get<std::int64_t>(batch[index + 1].answer) += std::get<std::int64_t>(answer);
    } else {
      append_reply(output, answer);
    }
    if (output.size() >= piece_size) co_await peer.write(std::exchange(output, {})).or_fail();
  }
  if (!output.empty()) co_await peer.write(std::move(output)).or_fail();
}

task<> converse(tcp::connection& peer, const sharded<store>& stores, std::size_t command_limit) {
  constexpr std::size_t usual_batch = 16;
  command_reader input(command_limit);
  for (bool needs_input = true;;) {
    if (needs_input) {
      buffer more = co_await peer.read().or_fail();
      if (more.empty()) co_return;
      input.feed(std::move(more));
    }

    std::vector<operation> batch;
    batch.reserve(usual_batch);
    const result<> understood = plan_all(input, batch);
    if (!understood) batch.push_back({.answer = "-ERR " + understood.error().message()});
    co_await perform(stores, batch).or_fail();
    co_await send_answers(peer, batch).or_fail();
    if (!understood) co_return;

    input.forget_commands();
    needs_input = batch.size() < full_batch || input.empty();
    if (!input.empty()) continue;
    if (peer.draining()) co_return;
    co_await peer.offer_move().or_fail();
  }
}

task<> serve(address local, sharded<store> stores, std::size_t command_limit,
             std::size_t pipeline_limit) {
  co_await with_group([&](task_group& sweepers) {
    sweepers.spawn([&] { return stores.call_all(&store::sweep); });
    // Many clients write a whole pipeline before they read, so it has to wait somewhere.
    return tcp::serve(local,
                      [&](tcp::connection& peer) { return converse(peer, stores, command_limit); },
                      {.input_limit = pipeline_limit});
  }).or_fail();
}

result<std::uint64_t> parse_limit(std::string_view text) {
  result<std::uint64_t> size = parse_size(text);
  if (size && (*size < 64 || *size > buffer::max_size / 2)) {
    return error(errc::invalid_argument, "expected a size from 64B to 512MiB");
  }
  return size;
}

}  // namespace
}  // namespace kv

int main(int argc, char** argv) {
  using namespace kv;
  std::uint64_t memory_limit = std::uint64_t{1} << 30U;
  std::uint64_t command_limit = std::uint64_t{16} << 20U;
  std::uint64_t pipeline_limit = std::uint64_t{64} << 20U;
  app_options options{.description = "Keeps keys and values for clients of Redis.", .port = 6380};
  options.flags.add("--memory-limit", "SIZE", memory_limit,
                    "for keys and values; each shard has an equal share", parse_size, format_size);
  options.flags.add("--command-limit", "SIZE", command_limit, "the largest command", parse_limit,
                    format_size);
  options.flags.add("--pipeline-limit", "SIZE", pipeline_limit,
                    "what a client may send before it reads; replaces --input-limit", parse_limit,
                    format_size);
  return run_app(argc, argv, options, [&](app& running) {
    return with_sharded<store>(
        [&](sharded<store> stores) {
          return serve(running.listen_address(), std::move(stores), command_limit, pipeline_limit);
        },
        memory_limit);
  });
}
