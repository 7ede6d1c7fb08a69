// Carries frames between simulated devices, whose pools are counted and can run dry.
#include "simulated_link.hpp"

#include "rss.hpp"
#include "wire/tcp.hpp"

#include <pinshard/reactor/detail/loan.hpp>
#include <pinshard/reactor/detail/require.hpp>

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <random>

namespace pinshard::detail::native {
namespace {

using wire_bytes = std::vector<std::byte>;

struct packet_pool {
  std::atomic<std::size_t> in_use = 0;
  std::atomic<std::size_t> lent = 0;
};

/// Each is an allocation of its own and of the exact size, so that a sanitizer sees every misuse.
class packet final : public lender {
 public:
  packet(std::shared_ptr<packet_pool> pool, std::size_t size)
      : pool_(std::move(pool)), memory_(sizeof(loan) + size) {
    ++pool_->in_use;
  }
  packet(packet&&) = delete;
  packet& operator=(packet&&) = delete;
  ~packet() { --pool_->in_use; }

  static frame make(std::shared_ptr<packet_pool> pool, std::size_t size) {
    return (new packet(std::move(pool), size))->as_frame();
  }
  static packet& of(const frame& held) noexcept { return *static_cast<packet*>(held.handle); }
  [[nodiscard]] const packet_pool& pool() const noexcept { return *pool_; }

  frame as_frame() noexcept {
    return {.data = memory_.data() + sizeof(loan),
            .handle = this,
            .size = static_cast<std::uint32_t>(memory_.size() - sizeof(loan))};
  }

  buffer lend(bytes_view payload) noexcept {
    ++pool_->lent;
    return loan::make(*this, memory_.data(), as_frame().size, payload);
  }

 private:
  void take_back(loan& /*ended*/) noexcept override {
    --pool_->lent;
    delete this;
  }

  std::shared_ptr<packet_pool> pool_;
  wire_bytes memory_;
};

/// The frames that are on their way to one device, for each queue by their time of arrival.
struct socket {
  device_traits traits;
  bool has_rss;
  std::vector<std::multimap<time_point, wire_bytes>> coming;
};

class wire final : public simulated_link {
 public:
  wire(std::uint64_t seed, std::function<time_point()> clock)
      : random_(seed), clock_(std::move(clock)) {}

  std::unique_ptr<device> plug_in(const simulated_device_options& options) override;

  void unplug(const socket& end) {
    const std::scoped_lock lock(lock_);
    std::erase(sockets_, &end);
  }

  void set_faults(const link_faults& faults) override {
    const std::scoped_lock lock(lock_);
    faults_ = faults;
  }

  void set_filter(filter passes) override {
    const std::scoped_lock lock(lock_);
    passes_ = std::move(passes);
  }

  void inject(bytes_view bytes) override { carry(nullptr, bytes); }

  [[nodiscard]] time_point next_arrival() const override {
    const std::scoped_lock lock(lock_);
    time_point first = never;
    for (const socket* each : sockets_) {
      for (const auto& queue : each->coming) {
        if (!queue.empty()) first = std::min(first, queue.begin()->first);
      }
    }
    return first;
  }

  void carry(const socket* sender, bytes_view bytes) {
    const std::scoped_lock lock(lock_);
    if (sender != nullptr && passes_ && !passes_(bytes)) return;
    const reading<ethernet_header> header = read_ethernet(bytes);
    const bool for_all = !header || (header->destination[0] & 1U) != 0;
    for (socket* each : sockets_) {
      if (for_all ? each == sender : header->destination != each->traits.mac) continue;
      if (happens(faults_.loss)) continue;
      send_to(*each, bytes);
      if (happens(faults_.duplication)) send_to(*each, bytes);
    }
  }

  std::optional<wire_bytes> take(socket& end, unsigned queue) {
    const std::scoped_lock lock(lock_);
    auto& coming = end.coming[queue];
    if (coming.empty() || coming.begin()->first > clock_()) return std::nullopt;
    return std::move(coming.extract(coming.begin()).mapped());
  }

 private:
  // Not the standard's distributions, whose results differ from library to library.
  double draw() { return static_cast<double>(random_() >> 11U) * 0x1p-53; }
  bool happens(double share) { return share > 0 && draw() < share; }

  void send_to(socket& end, bytes_view bytes) {
    wire_bytes copy(bytes.begin(), bytes.end());
    if (happens(faults_.corruption)) damage(copy);
    duration delay = faults_.delay;
    if (happens(faults_.reordering)) {
      delay += std::chrono::duration_cast<duration>(faults_.lateness * draw());
    }
    end.coming[queue_for(end, bytes)].emplace(clock_() + delay, std::move(copy));
  }

  /// A flipped bit in ARP or in Ethernet's header is left to the frame check, which drops it.
  void damage(wire_bytes& bytes) {
    const reading<ethernet_header> header = read_ethernet(bytes);
    if (!header || header->type != ether_type::ip || happens(0.5)) {
      bytes.resize(random_() % (bytes.size() + 1));
    } else if (const std::size_t size = bytes.size() - ethernet_header_size; size != 0) {
      const std::size_t place = ethernet_header_size + (random_() % size);
      bytes[place] ^= std::byte{1} << (random_() % 8);
    }
  }

  std::size_t queue_for(const socket& end, bytes_view bytes) {
    if (!end.has_rss) return random_() % end.coming.size();
    if (bytes.size() < ethernet_header_size) return 0;
    const reading<ip_packet> ip = read_ip(bytes.subspan(ethernet_header_size), true);
    if (!ip || ip->protocol != ip_protocol::tcp) return 0;
    const reading<segment> tcp = read_tcp(*ip, true);
    if (!tcp) return 0;
    const flow& path = tcp->path;
    return rss_hash(path.local, path.remote, path.local_port, path.remote_port) %
           end.traits.rss_table_size % end.coming.size();
  }

  mutable std::mutex lock_;
  std::mt19937_64 random_;
  std::function<time_point()> clock_;
  link_faults faults_;
  filter passes_;
  std::vector<socket*> sockets_;
  std::uint8_t plugged_in_ = 0;
};

class simulated_queue final : public device_queue {
 public:
  simulated_queue(wire& link, socket& end, unsigned index, std::size_t packets)
      : link_(&link), end_(&end), index_(index), packets_(packets) {}

  std::size_t receive(std::span<frame> into) noexcept override {
    std::size_t count = 0;
    while (count != into.size()) {
      const std::optional<wire_bytes> bytes = link_->take(*end_, index_);
      if (!bytes) break;
      if (pool_->in_use >= packets_) continue;
      into[count] = packet::make(pool_, bytes->size());
      std::ranges::copy(*bytes, into[count++].data);
    }
    return count;
  }

  std::size_t allocate(std::span<frame> into) noexcept override {
    // As with a real pool it is all or nothing.
    if (pool_->in_use + into.size() > packets_) return 0;
    for (frame& each : into) {
      each = packet::make(pool_, ethernet_header_size + end_->traits.mtu);
    }
    return into.size();
  }

  std::size_t send(std::span<const frame> ready) noexcept override {
    for (const frame& each : ready) link_->carry(end_, each.bytes());
    release(ready);
    return ready.size();
  }

  void release(std::span<const frame> spent) noexcept override {
    for (const frame& each : spent) delete &packet::of(each);
  }

  buffer lend(const frame& received, bytes_view payload) noexcept override {
    packet& held = packet::of(received);
    return held.pool().lent < packets_ / 4 ? held.lend(payload) : buffer();
  }

 private:
  wire* link_;
  socket* end_;
  unsigned index_;
  std::size_t packets_;
  std::shared_ptr<packet_pool> pool_ = std::make_shared<packet_pool>();
};

class simulated_device final : public device {
 public:
  simulated_device(std::shared_ptr<wire> link, const mac_address& mac,
                   const simulated_device_options& options)
      : link_(std::move(link)),
        end_{.traits = {.name = "a simulated link",
                        .mac = mac,
                        .mtu = options.mtu,
                        .packets_per_queue = options.packets_per_queue,
                        .reflects = true},
             .has_rss = options.has_rss,
             .coming{options.queues}} {
    for (unsigned index = 0; index != options.queues; ++index) {
      queues_.emplace_back(*link_, end_, index, options.packets_per_queue);
    }
  }
  simulated_device(simulated_device&&) = delete;
  simulated_device& operator=(simulated_device&&) = delete;
  ~simulated_device() override { link_->unplug(end_); }

  [[nodiscard]] socket& end() noexcept { return end_; }
  [[nodiscard]] const device_traits& traits() const noexcept override { return end_.traits; }
  device_queue& attach(unsigned queue) override { return queues_.at(queue); }
  void detach(unsigned /*queue*/) noexcept override {}

 private:
  std::shared_ptr<wire> link_;
  socket end_;
  std::deque<simulated_queue> queues_;
};

std::unique_ptr<device> wire::plug_in(const simulated_device_options& options) {
  const std::scoped_lock lock(lock_);
  const std::uint8_t number = options.number ? *options.number : ++plugged_in_;
  require(number != 0, "a simulated link takes at most 255 devices");
  auto made = std::make_unique<simulated_device>(std::static_pointer_cast<wire>(shared_from_this()),
                                                 mac_address{2, 0, 0, 0, 0, number}, options);
  sockets_.push_back(&made->end());
  return made;
}

}  // namespace

std::shared_ptr<simulated_link> simulated_link::make(std::uint64_t seed,
                                                     std::function<time_point()> clock) {
  return std::make_shared<wire>(seed, std::move(clock));
}

}  // namespace pinshard::detail::native
