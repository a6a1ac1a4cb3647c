#include "worker/data/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <fast_float/fast_float.h>

namespace muster {
namespace {

bool Spells(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, absl::ascii_tolower);
}

}  // namespace

std::string Objection(Content content, double value) {
  const char* role = content == Content::kWeight ? "weight" : "label";
  if (std::isnan(value)) return absl::StrFormat("the %s is missing", role);
  return absl::StrFormat("the %s %s is %s", role, FormatNumber(value),
                         std::isinf(value) ? "not finite" : "negative");
}

std::string_view TypeAdvice(Content content) {
  switch (content) {
    case Content::kFeature:
      return "features must be numbers (--ignore leaves a column out of training)";
    case Content::kLabel:
      return "this objective needs a numeric label";
    case Content::kWeight:
      return "weights must be numbers";
    default:
      return "classes must be numbers or words";
  }
}

bool IsMissing(std::string_view text) {
  constexpr std::array<std::string_view, 10> kSpellings = {"",     "?",   "na",   "nan",  "-nan",
                                                           "null", "n/a", "#n/a", "<na>", "\\n"};
  return std::ranges::any_of(kSpellings, [&](auto spelling) { return Spells(text, spelling); });
}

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

std::string FormatNumber(double value) {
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
