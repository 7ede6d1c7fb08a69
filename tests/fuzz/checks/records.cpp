// Checks what one process writes for another: a cache's records, and the hand-over at a restart.
#include "../check.hpp"
#include "../input.hpp"
#include "app/handover_description.hpp"
#include "cache_stores/record.hpp"

#include <pinshard/sched/codec.hpp>

#include <unistd.h>

#include <cmath>
#include <set>

namespace pinshard::fuzz {
namespace {

using namespace detail;

constexpr wall_time today(1'800'000'000s);

/// No mutation would find the checksum that lets a record in.
std::string with_checksum(std::string_view bytes) {
  std::string sealed(bytes);
  const std::uint64_t sum = checksum_of(bytes);
  for (unsigned shift = 0; shift != 64; shift += 8) sealed += static_cast<char>(sum >> shift);
  return sealed;
}

void verify_decoding(std::string_view bytes) {
  const result<record> found = decode_record(exact_copy(bytes).text(), today);
  if (!found) {
    verify(found.error() == std::errc::bad_message, "a bad record is reported as one");
    return;
  }
  const lifespan& life = found->value.life;
  verify(life.age >= 0s && life.soft_ttl >= 0s && life.soft_ttl <= life.hard_ttl,
         "a record's times are in order");
  const result<lifespan> alone = decode_lifespan(bytes.substr(0, record_header_size), today);
  verify(alone && alone->age == life.age && alone->hard_ttl == life.hard_ttl,
         "the header alone gives the same times");
  // The age of one from the future does not tell when it was made.
  if (life.age == 0s || life.age == life.hard_ttl) return;
  verify(encode_record(found->key, found->value, today) == bytes, "a record has one encoding");
}

/// A record without its checksum.
void check_record(std::string_view input) {
  verify_decoding(input);
  verify_decoding(with_checksum(input));
}

/// A line with a key, and then a value.
void check_damage(std::string_view input) {
  const std::uint64_t chance = checksum_of(input);
  const std::string_view key = take_line(input);
  const stored_value value{.bytes = std::string(input),
                           .life = {.age = 5s, .soft_ttl = 8s, .hard_ttl = 9s, .jitter = -1s}};
  std::string bytes = encode_record(key, value, today);
  const result<record> found = decode_record(bytes, today + 1s);
  verify(found && found->key == key && found->value.bytes == input && found->value.life.age == 6s,
         "a record reads back, older by the time that has passed");

  const std::size_t place = chance % bytes.size();
  verify(!decode_record(exact_copy(bytes.substr(0, place)).text(), today), "a part is refused");
  verify(!decode_record(bytes + '\0', today), "so is a byte too many");
  bytes[place] = static_cast<char>(bytes[place] ^ (1 << (chance >> 61U)));
  verify(!decode_record(bytes, today), "so is a flipped bit");
}

template <class Number>
void verify_codec(std::string_view text) {
  const result<Number> value = codec<Number>::decode(text);
  if (!value) return;
  const result<Number> again = codec<Number>::decode(codec<Number>::encode(*value));
  verify(again && (*again == *value || (std::isnan(*again) && std::isnan(*value))),
         "a stored number reads back");
  if constexpr (std::integral<Number>) {
    verify(std::stold(std::string(text)) == *value, "a number that does not fit is refused");
  }
}

/// A number on each line.
void check_stored_numbers(std::string_view input) {
  while (!input.empty()) {
    const exact_copy line(take_line(input));
    verify_codec<bool>(line.text());
    verify_codec<std::int8_t>(line.text());
    verify_codec<std::uint32_t>(line.text());
    verify_codec<std::int64_t>(line.text());
    verify_codec<float>(line.text());
    verify_codec<double>(line.text());
  }
}

/// The value of the variable.
void check_handover(std::string_view input) {
  const std::vector<passed_descriptor> passed = read_description(std::string(input));
  std::set<int> numbers;
  for (const passed_descriptor& each : passed) {
    verify(each.number > STDERR_FILENO, "the standard streams are not taken over");
    verify(numbers.insert(each.number).second, "no descriptor gets two owners");
  }
  verify(read_description(write_description(passed)) == passed, "a description reads back");
}

const registration stored_record("record", check_record);
const registration damage("damage", check_damage);
const registration stored_numbers("stored-numbers", check_stored_numbers);
const registration handover("handover", check_handover);

}  // namespace
}  // namespace pinshard::fuzz
