// The names of the counters, and what they count.
#include <pinshard/reactor/counters.hpp>

namespace pinshard {
namespace {

struct description {
  std::string_view name;
  std::string_view meaning;
};

constexpr auto descriptions = std::to_array<description>({
    {"turns", "Turns of the loop."},
    {"resumptions", "Tasks taken from the ready queue."},
    {"preemptions", "Tasks sent to the back of the queue for using up their budget."},
    {"timers_fired", "Timers that reached their deadline."},
    {"messages_received", "Messages from other threads."},
    {"sleeps", "Waits in the kernel with nothing to do."},
    {"spins", "Times that the shard polled before sleeping."},
    {"spins_rewarded", "Spins that found work."},
    {"jobs_started", "Jobs that this shard offloaded."},
    {"job_runs", "Times that a job began or went on here."},
    {"job_overflows", "Jobs that went to the global queue because its own was full."},
    {"steal_attempts", "Times that it looked whether some other shard had jobs to spare."},
    {"steals", "Times that this shard took from another's queue."},
    {"jobs_stolen", "Jobs that it took from other shards' queues."},
    {"parks", "Times that it went to sleep until called for jobs."},
    {"lookouts", "Times that it slept briefly, to watch for overdue jobs."},
    {"wake_ups", "Times that it was called for jobs."},
    {"blocking_calls", "Calls that it gave to the blocking pool."},
    {"kernel_entries", "Calls of io_uring_enter, or of epoll_wait."},
    {"pool_misses", "Frames and buffers that had to come from the general allocator."},
    {"pool_returns", "Frames and buffers that came back from other threads."},
    {"receives", "Pieces of data that the kernel delivered."},
    {"bytes_received", "Bytes that connections received."},
    {"receive_buffers_added", "Buffers of 20 KiB that it has lent the kernel to receive into."},
    {"receive_shortages", "Receives that had to wait for a free buffer."},
    {"sends", "Sends given to the kernel."},
    {"bytes_sent", "Bytes that connections sent."},
    {"accepts", "Connections accepted, for this shard or for another."},
    {"accept_pauses", "Times that accepting paused for want of descriptors or room."},
    {"connections_opened", "Connections that began on this shard."},
    {"connections_closed", "Connections that let go of their socket on this shard."},
    {"moves_out", "Connections that left it for another shard."},
    {"moves_in", "Connections that came to it from another shard."},
    {"read_pauses", "Times that a connection's input queue filled up."},
    {"write_waits", "Writes that found a connection's output queue full."},
    {"idle_timeouts", "Connections dropped for silence."},
    {"requests", "Requests that have ended: those over HTTP, and those with a request_timer."},
    {"requests_shed", "Requests that should_shed() said to refuse."},
    {"memory_squeezes", "Times that the connections' queues passed their budget."},
    {"tls_handshakes", "TLS handshakes that succeeded."},
    {"tls_resumptions", "TLS handshakes that resumed a session."},
    {"tls_failures", "TLS handshakes that failed or timed out."},
    {"name_lookups", "Host names that it looked up."},
    {"name_failures", "Lookups that gave no address."},
    {"datagrams_received", "UDP datagrams received."},
    {"datagrams_sent", "UDP datagrams sent."},
    {"datagram_drops", "UDP datagrams that it could not send or had no room for."},
    {"websockets_opened", "WebSocket handshakes that succeeded."},
    {"websocket_refusals", "WebSockets closed for breaking the protocol or a limit."},
    {"file_operations", "Calls on files, such as an open or a read."},
    {"client_requests", "Requests that HTTP clients began."},
    {"client_retries", "Requests that HTTP clients sent again on another connection."},
    {"client_waits", "HTTP clients' requests that had to wait for a connection of a full pool."},
    {"packets_received", "Packets that the native stack took from its device."},
    {"packets_sent", "Packets that the device took."},
    {"packets_lent", "Packets whose data reached a connection without a copy."},
    {"packets_forwarded", "Packets passed to the shard that owns their flow."},
    {"forwarding_drops", "Packets dropped because their flow's shard had too many waiting."},
    {"packet_shortages", "Times that sending paused for want of a free packet."},
    {"malformed_packets", "Packets dropped as truncated or inconsistent."},
    {"bad_checksums", "Packets dropped as corrupt."},
    {"ipv6_packets", "Packets dropped for being IPv6."},
    {"ip_fragments", "Packets dropped for being fragments."},
    {"unwanted_packets", "Packets dropped as meant for another host or protocol."},
    {"arp_failures", "Neighbours that did not answer."},
    {"retransmissions", "Segments sent again."},
    {"fast_recoveries", "Losses that the peer's acknowledgements revealed."},
    {"recovery_timeouts", "Losses that only the retransmission timer revealed."},
    {"out_of_order_kept", "Segments kept until the gap before them is filled."},
    {"out_of_order_drops", "Segments that came out of order and were dropped, at a limit."},
    {"syn_cookies_sent", "Handshakes answered without keeping any state."},
    {"syn_cookies_taken", "Handshakes that the peer completed from a cookie."},
    {"backlog_drops", "Handshakes ignored because too many waited to be accepted."},
    {"resets_sent", "Resets, for closed ports and for aborted connections."},
    {"challenge_acks", "Answers to segments that were stale or may have been forged."},
    {"time_wait_skips", "Connections forgotten at once, with too many in TIME_WAIT."},
    {"path_mtu_cuts", "Times that a router made a connection's segments smaller."},
});
static_assert(descriptions.size() == detail::counter_count);

}  // namespace

std::string_view name_of(shard_counter which) noexcept {
  return descriptions[static_cast<std::size_t>(which)].name;
}

std::string_view meaning_of(shard_counter which) noexcept {
  return descriptions[static_cast<std::size_t>(which)].meaning;
}

}  // namespace pinshard
