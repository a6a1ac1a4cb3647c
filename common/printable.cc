#include "common/printable.h"

#include <absl/strings/str_format.h>

#include "common/utf8.h"

namespace muster {
namespace {

// The bytes in the printable character that `text` starts with, or 0 if there is none.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t length = MultibyteLength(text);
  const bool control = length > 0 && lead == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0;
  return control ? 0 : length;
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
