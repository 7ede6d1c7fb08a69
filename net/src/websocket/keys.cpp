// Random keys, and the SHA-1 of one. Beast's headers have the hash, so this needs no OpenSSL.
#include "keys.hpp"

#include <pinshard/reactor/detail/require.hpp>

#include <boost/beast/core/detail/base64.hpp>
#include <boost/beast/core/detail/sha1.hpp>

#include <unistd.h>

#include <algorithm>

namespace pinshard::detail::ws {
namespace {

namespace beast = boost::beast::detail;

constexpr std::size_t handshake_key_size = 16;

/// One system call serves 64 frames.
template <std::size_t Size>
std::array<std::byte, Size> unpredictable() noexcept {
  thread_local std::array<std::byte, 256> stock;  // the most that getentropy() gives
  thread_local std::size_t left = 0;
  if (left < Size) {
    require(getentropy(stock.data(), stock.size()) == 0, "the kernel gives no random bytes");
    left = stock.size();
  }
  left -= Size;
  std::array<std::byte, Size> taken{};
  std::copy_n(&stock[left], Size, taken.begin());
  return taken;
}

std::string in_base64(std::span<const std::byte> bytes) {
  std::string text(beast::base64::encoded_size(bytes.size()), '\0');
  beast::base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

}  // namespace

mask_key new_mask_key() noexcept {
  return unpredictable<sizeof(mask_key)>();
}

std::string new_handshake_key() {
  return in_base64(unpredictable<handshake_key_size>());
}

bool is_handshake_key(std::string_view text) noexcept {
  constexpr std::string_view padding = "==";
  return text.size() == beast::base64::encoded_size(handshake_key_size) &&
         text.ends_with(padding) &&
         text.find_first_not_of(beast::base64::get_alphabet()) == text.size() - padding.size();
}

std::string proof_of(std::string_view handshake_key) {
  constexpr std::string_view suffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  beast::sha1_context hash{};
  beast::init(hash);
  beast::update(hash, handshake_key.data(), handshake_key.size());
  beast::update(hash, suffix.data(), suffix.size());
  alignas(std::uint32_t) std::array<std::byte, beast::sha1_context::digest_size> digest{};
  beast::finish(hash, digest.data());
  return in_base64(digest);
}

}  // namespace pinshard::detail::ws
