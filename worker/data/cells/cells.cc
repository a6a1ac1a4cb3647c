#include "worker/data/cells/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <fast_float/fast_float.h>

namespace muster {
namespace {

bool Spells(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, absl::ascii_tolower);
}

bool TakePrefix(std::string_view& text, std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (!text.starts_with(choice)) continue;
    text.remove_prefix(choice.size());
    return true;
  }
  return false;
}

size_t CountDigits(std::string_view text) {
  return std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
}

// Takes digits in groups of three (or two, as in India) and then any fraction.
bool TakeGroupedNumber(std::string_view& text) {
  const size_t size = text.size();
  text.remove_prefix(CountDigits(text));
  const bool may_group = size > text.size() && size - text.size() <= 3;
  for (std::string_view rest = text;
       may_group && TakePrefix(rest, {",", ".", "'", " ", "\u2019", "\u00a0", "\u202f"});) {
    const size_t digits = CountDigits(rest);
    if (digits != 2 && digits != 3) break;
    rest.remove_prefix(digits);
    if (digits == 3) text = rest;
  }
  if (std::string_view rest = text; TakePrefix(rest, {",", "."}) && CountDigits(rest) > 0) {
    text = rest.substr(CountDigits(rest));
  }
  return text.size() < size;
}

// Whether what follows a number is its unit. Codes such as 1st, 4G and 2WD have none.
bool IsUnit(std::string_view text) {
  constexpr size_t kLongest = 12;
  const bool stands_apart = TakePrefix(text, {" ", "\u00a0", "\u202f"});
  if (text.size() > kLongest || text.find_first_of(" 0123456789") != text.npos) return false;
  if (stands_apart || text.empty() || !absl::ascii_isascii(text[0])) return true;
  if (text.size() == 1) return std::string_view("%$)-ghkmsKLMVW").find(text[0]) != text.npos;
  if (text.size() == 2 && text[1] == 'B') return true;
  return (text.size() <= 3 || text.find('/') != text.npos) &&
         std::ranges::any_of(text, absl::ascii_islower) &&
         !TakePrefix(text, {"st", "nd", "rd", "th"});
}

}  // namespace

bool IsMissing(std::string_view text) {
  constexpr std::array<std::string_view, 10> kSpellings = {"",     "?",   "na",   "nan",  "-nan",
                                                           "null", "n/a", "#n/a", "<na>", "\\n"};
  return std::ranges::any_of(kSpellings, [&](auto spelling) { return Spells(text, spelling); });
}

bool IsBoolean(std::string_view text) { return Spells(text, "true") || Spells(text, "false"); }

std::optional<double> ParseCell(std::string_view text, char decimal_mark) {
  std::string_view number = text;
  constexpr std::string_view kMinusSign = "\u2212";  // As some locales write it.
  const bool has_minus_sign = number.starts_with(kMinusSign);
  number.remove_prefix(has_minus_sign ? kMinusSign.size() : number.starts_with('+'));
  if (number.size() < text.size() && number.starts_with('-')) return std::nullopt;
  double value = 0;
  const auto [end, error] = fast_float::from_chars_advanced(
      number.begin(), number.end(), value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
  if (error != std::errc::invalid_argument && end == number.end()) {
    return has_minus_sign ? -value : value;
  }
  // "None" is a fair name for a class, so only numbers go missing by it.
  if (IsMissing(text) || Spells(text, "none")) return kMissing;
  if (Spells(text, "true")) return 1;
  if (Spells(text, "false")) return 0;
  return std::nullopt;
}

bool IsDressedNumber(std::string_view text) {
  while (TakePrefix(text, {"-", "+", "\u2212", "(", "'", " ", "\u00a0", "$", "US$", "R$", "\u20ac",
                           "\u00a3", "\u00a5", "\u20b9", "\u20a9", "USD", "EUR", "GBP", "CHF"})) {
  }
  return TakeGroupedNumber(text) && IsUnit(text);
}

std::string FormatNumber(double value) {
  if (std::abs(value) < kExactBound && value == std::trunc(value)) {
    return std::to_string(static_cast<int64_t>(value));
  }
  std::array<char, 32> digits;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 60;
  // Shortened text might end inside a character, so it is shown as plain ASCII.
  const std::string start(text.substr(0, kLongest));
  return text.size() <= kLongest ? '"' + absl::Utf8SafeCHexEscape(start) + '"'
                                 : '"' + absl::CHexEscape(start) + "...\"";
}

}  // namespace muster
