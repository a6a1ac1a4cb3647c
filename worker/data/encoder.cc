#include "worker/data/encoder.h"

#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include "worker/data/cells.h"
#include "worker/data/times.h"

namespace muster {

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
}

std::optional<double> Encoder::FromText(std::string_view text, char decimal_mark) const {
  if (const auto known = codes_.find(text); known != codes_.end()) return known->second;
  const std::optional<double> number = ParseCell(text, decimal_mark);
  if (kind_ == FeatureEncoding::Kind::kNumber) return number;
  if (kind_ == FeatureEncoding::Kind::kCategory) return FromNumber(number.value_or(kMissing));
  if (number) return std::isnan(*number) ? number : std::nullopt;
  const std::optional<TimeCell> time = ParseTime(text);
  return time ? time->Seconds(date_order_) : std::nullopt;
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
