// Writing and checking records.
#include "record.hpp"

#include <pinshard/reactor/detail/operating_system.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace pinshard::detail {
namespace {

constexpr std::string_view magic = "PSCR";
constexpr std::uint64_t format_version = 1;

struct field {
  std::size_t offset;
  std::size_t size = 8;
};

constexpr field version_field{4, 4};
constexpr field made_field{8};
constexpr field soft_ttl_field{16};
constexpr field hard_ttl_field{24};
constexpr field jitter_field{32};
constexpr field key_size_field{40};
constexpr field value_size_field{48};
constexpr std::size_t checksum_size = 8;

void put_number(std::string& bytes, field where, std::uint64_t number) {
  for (std::size_t at = 0; at < where.size; ++at) {
    bytes[where.offset + at] = static_cast<char>(number >> (8 * at));
  }
}

std::uint64_t number_at(std::string_view bytes, field where) {
  std::uint64_t number = 0;
  for (std::size_t at = 0; at < where.size; ++at) {
    number |= std::uint64_t{static_cast<std::uint8_t>(bytes[where.offset + at])} << (8 * at);
  }
  return number;
}

void put_time(std::string& bytes, field where, duration time) {
  put_number(bytes, where, static_cast<std::uint64_t>(time.count()));
}

duration time_at(std::string_view bytes, field where) {
  return duration(static_cast<std::int64_t>(number_at(bytes, where)));
}

/// The writer's clock may be a little ahead of ours. But a record from further ahead than it was
/// meant to live counts as expired, or setting a clock back would make leases last for ever.
duration age_of(wall_time made, duration hard_ttl, wall_time when) {
  if (made <= when) return when - made;
  return made - when < hard_ttl ? 0s : hard_ttl;
}

}  // namespace

wall_time wall_now() noexcept {
  return os().wall_time();
}

error bad_record(std::string why) {
  return {std::make_error_code(std::errc::bad_message), std::move(why)};
}

std::uint64_t checksum_of(std::string_view bytes) noexcept {
  std::uint64_t sum = 0xcbf2'9ce4'8422'2325;
  for (const char byte : bytes) sum = (sum ^ static_cast<std::uint8_t>(byte)) * 0x100'0000'01b3;
  return sum;
}

std::string encode_record(std::string_view key, const stored_value& value, wall_time when) {
  std::string bytes(magic);
  bytes.reserve(record_header_size + key.size() + value.bytes.size() + checksum_size);
  bytes.resize(record_header_size);
  put_number(bytes, version_field, format_version);
  put_time(bytes, made_field, (when - value.life.age).time_since_epoch());
  put_time(bytes, soft_ttl_field, value.life.soft_ttl);
  put_time(bytes, hard_ttl_field, value.life.hard_ttl);
  put_time(bytes, jitter_field, value.life.jitter);
  put_number(bytes, key_size_field, key.size());
  put_number(bytes, value_size_field, value.bytes.size());
  bytes.append(key).append(value.bytes);

  const std::uint64_t checksum = checksum_of(bytes);
  const field checksum_field{bytes.size()};
  bytes.resize(bytes.size() + checksum_size);
  put_number(bytes, checksum_field, checksum);
  return bytes;
}

result<lifespan> decode_lifespan(std::string_view bytes, wall_time when) {
  if (!magic.starts_with(bytes.substr(0, magic.size()))) return bad_record("it is not pinshard's");
  if (bytes.size() < record_header_size) return bad_record("it is cut short");
  if (const std::uint64_t version = number_at(bytes, version_field); version != format_version) {
    return bad_record(
        fmt::format("it has format {}, and this release reads format {}", version, format_version));
  }
  const duration made = time_at(bytes, made_field);
  const duration soft_ttl = time_at(bytes, soft_ttl_field);
  const duration hard_ttl = time_at(bytes, hard_ttl_field);
  if (made < 0s || soft_ttl < 0s || hard_ttl < soft_ttl) return bad_record("its times are wrong");
  return lifespan{.age = age_of(wall_time(made), hard_ttl, when),
                  .soft_ttl = soft_ttl,
                  .hard_ttl = hard_ttl,
                  .jitter = time_at(bytes, jitter_field)};
}

result<record> decode_record(std::string_view bytes, wall_time when) {
  const result<lifespan> life = decode_lifespan(bytes, when);
  if (!life) return life.error();

  // Limited, so that the sum cannot overflow.
  const std::size_t key_size = std::min(number_at(bytes, key_size_field), largest_record);
  const std::size_t value_size = std::min(number_at(bytes, value_size_field), largest_record);
  const std::size_t checked = record_header_size + key_size + value_size;
  if (bytes.size() < checked + checksum_size) return bad_record("it is cut short");
  if (bytes.size() > checked + checksum_size) return bad_record("it is too long");
  if (number_at(bytes, {checked}) != checksum_of(bytes.substr(0, checked))) {
    return bad_record("its checksum is wrong");
  }
  const std::string_view body = bytes.substr(record_header_size);
  return record{.key = std::string(body.substr(0, key_size)),
                .value = {std::string(body.substr(key_size, value_size)), *life}};
}

}  // namespace pinshard::detail
