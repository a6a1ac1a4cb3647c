#include "worker/data/cells/encoder.h"

#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include "worker/data/cells/cells.h"
#include "worker/data/cells/times.h"

namespace muster {
namespace {

std::optional<double> SecondsOf(std::string_view text, std::string_view date_order) {
  const std::optional<TimeCell> time = ParseTime(text);
  return time ? time->Seconds(date_order) : std::nullopt;
}

// The same fraction in the other precision: 0.1f for 0.1, and 0.1 for 0.1f.
std::optional<double> OtherPrecision(double number) {
  if (!std::isfinite(number) || number == std::trunc(number)) return std::nullopt;
  const auto single = static_cast<float>(number);
  std::array<char, 32> digits;
  const std::optional<double> spelt =
      ParseCell({digits.data(), std::to_chars(digits.begin(), digits.end(), single).ptr});
  if (number == single) return spelt;
  return number == spelt ? std::optional<double>(single) : std::nullopt;
}

}  // namespace

Encoder::Encoder(const FeatureEncoding& encoding)
    : kind_(encoding.kind), date_order_(encoding.time_format) {
  codes_.reserve(encoding.dictionary.size());
  for (int code = 0; code < std::ssize(encoding.dictionary); ++code) {
    const std::string& word = encoding.dictionary[code];
    codes_.try_emplace(word, code);
    // Neighbouring long ids round to one double.
    const std::optional<double> number = ParseCell(word);
    if (number && (std::abs(*number) < kExactBound || FormatNumber(*number) == word)) {
      number_codes_.try_emplace(*number, code);
    }
  }
  // Cells lose their padding, which the words in a data frame's model may have kept.
  for (int code = 0; code < std::ssize(encoding.dictionary); ++code) {
    const absl::string_view word = absl::StripAsciiWhitespace(encoding.dictionary[code]);
    codes_.try_emplace(std::string(word), code);
  }
  // A category is also found when it comes in another type than it had in training.
  for (int code = 0; code < std::ssize(encoding.dictionary); ++code) {
    const std::string& word = encoding.dictionary[code];
    const std::optional<double> number = ParseCell(word);
    const std::optional<double> twin = number ? OtherPrecision(*number) : SecondsOf(word, "");
    if (twin) number_codes_.try_emplace(*twin, code);
  }
}

std::optional<double> Encoder::FromText(std::string_view text, char decimal_mark) const {
  if (const auto known = codes_.find(text); known != codes_.end()) return known->second;
  const std::optional<double> number = ParseCell(text, decimal_mark);
  if (kind_ == FeatureEncoding::Kind::kNumber) return number;
  if (kind_ == FeatureEncoding::Kind::kCategory) {
    if (number) return FromNumber(*number);
    const bool holds_only_words = !codes_.empty() && number_codes_.empty();
    return holds_only_words ? kMissing : FromNumber(SecondsOf(text, "").value_or(kMissing));
  }
  if (number) return std::isnan(*number) ? number : std::nullopt;
  return SecondsOf(text, date_order_);
}

double Encoder::FromNumber(double number) const {
  if (codes_.empty()) return number;
  const auto known = number_codes_.find(number);
  return known == number_codes_.end() ? kMissing : known->second;
}

std::string Encoder::WhyNotTime(std::string_view text) const {
  const std::optional<TimeCell> time = ParseTime(text);
  return absl::StrFormat(
      "%s %s; write dates as 2024-01-31 or 2024-01-31 13:45:00+01:00, or train with the column in "
      "--categorical or --ignore",
      Quoted(text),
      time ? time->Objection(date_order_) : "is not a date or time, unlike the rest of its column");
}

}  // namespace muster
