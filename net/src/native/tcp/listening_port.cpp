// Opens connections for the peers that ask (RFC 9293, section 3.10.7.2, and RFC 4987).
#include "listening_port.hpp"

#include "engine.hpp"

#include <cerrno>

namespace pinshard::detail::native {

listening_port::listening_port(engine& owner, ipv4 host, std::uint16_t port,
                               const socket_settings& settings, unsigned backlog,
                               std::function<void()> on_ready,
                               std::shared_ptr<cookie_watch> cookies)
    : engine_(&owner),
      host_(host),
      port_(port),
      settings_(settings),
      backlog_(backlog),
      on_ready_(std::move(on_ready)),
      cookies_(std::move(cookies)) {
  owner.set_listener(port, this);
}

listening_port::~listening_port() {
  while (!half_open_.empty()) half_open_.front().reset(ECONNABORTED);
  while (!ready_.empty()) ready_.front().reset(ECONNABORTED);
  engine_->set_listener(port_, nullptr);
}

control_block& listening_port::accept() noexcept {
  --ready_count_;
  return ready_.pop_front();
}

void listening_port::take(const segment& arrived) {
  if (arrived.has(segment::rst)) return;
  if (arrived.has(segment::ack)) {
    take_ack(arrived, nullptr);
  } else if (arrived.has(segment::syn) && !arrived.has(segment::fin)) {
    take_syn(arrived);
  }
}

void listening_port::take_syn(const segment& syn) {
  if (!has_room()) return;
  if (half_open_count_ >= backlog_) {
    send_cookie(syn);
  } else {
    open(syn, engine_->initial_sequence(syn.path));
  }
}

void listening_port::send_cookie(const segment& syn) noexcept {
  const secrets& keys = engine_->keys();
  segment answer{.path = syn.path,
                 .number = keys.cookie_for(syn, engine_->time()),
                 .acknowledges = syn.number + 1,
                 .window = first_window(settings_),
                 .flags = segment::syn | segment::ack,
                 .offer = our_offer(settings_, engine_->link_mss(),
                                    syn.offer.window_scale.has_value(), syn.offer.sack_permitted)};
  if (syn.stamps) {
    answer.stamps = {.value = engine_->now() + keys.timestamp_offset(syn.path),
                     .echo = syn.stamps->value};
  }
  engine_->link().reply(answer);
  engine_->tally().add(shard_counter::syn_cookies_sent);
  cookies_->note_sent(engine_->time());
}

// While none is out, nobody gets to guess at a cookie.
bool listening_port::may_answer_a_cookie(const segment& ack) const noexcept {
  return !ack.has(segment::syn) && cookies_->any_out(engine_->time());
}

void listening_port::take_ack(const segment& ack, control_block* half_open) {
  if (!may_answer_a_cookie(ack)) {
    engine_->refuse(ack);
    return;
  }
  const std::optional<syn_options> offer = engine_->keys().redeem(ack, engine_->time());
  // Only a peer's first segment can redeem its cookie. A later one that has overtaken that, even a
  // bare ACK, must not cost it the connection, and cannot be told from a stranger's.
  if (!offer) return;
  if (half_open != nullptr) half_open->give_way();
  if (!has_room()) return;
  if (!cookies_->note_redeemed(engine_->keys().fingerprint(ack), engine_->time())) return;
  engine_->tally().add(shard_counter::syn_cookies_taken);
  const segment syn{
      .path = ack.path, .number = ack.number - 1, .offer = *offer, .stamps = ack.stamps};
  open(syn, ack.acknowledges - 1).take_cookie_ack(ack);
}

control_block& listening_port::open(const segment& syn, sequence first) {
  auto* opened = new control_block(*engine_, syn, settings_, first);
  half_open_.push_back(*opened);
  ++half_open_count_;
  return *opened;
}

// One more than the backlog may wait, as in Linux.
bool listening_port::has_room() noexcept {
  if (ready_count_ <= backlog_ && !engine_->full()) return true;
  engine_->tally().add(shard_counter::backlog_drops);
  return false;
}

bool listening_port::admit(control_block& opened) noexcept {
  if (ready_count_ > backlog_) {
    engine_->tally().add(shard_counter::backlog_drops);
    return false;
  }
  forget(opened);
  ready_.push_back(opened);
  ++ready_count_;
  on_ready_();
  return true;
}

void listening_port::forget(control_block& ended) noexcept {
  ended.list_node<awaits_accept>::unlink();
  --(ended.opening() ? half_open_count_ : ready_count_);
}

}  // namespace pinshard::detail::native
