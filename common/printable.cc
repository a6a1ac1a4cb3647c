#include "common/printable.h"

#include <bit>

#include <absl/strings/str_format.h>

namespace muster {
namespace {

// The bytes in the printable character that `text` starts with, or 0 if there is none.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t length = std::countl_one(lead);
  if (length == 0) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (length < 2 || length > 4 || length > text.size()) return 0;

  char32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  // Anything lower has a shorter encoding, or is a control character.
  constexpr char32_t kLowest[] = {0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLowest[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (const size_t length = PrintableLength(text); length > 0) {
      result += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      absl::StrAppendFormat(&result, "\\x%02x", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace muster
