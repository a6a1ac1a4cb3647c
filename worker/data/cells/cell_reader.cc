#include "worker/data/cells/cell_reader.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <absl/strings/str_format.h>

#include "worker/data/cells/cells.h"

namespace muster {
namespace {

// What a column that is no feature asks of a number.
struct Rule {
  std::string_view role;
  std::string_view fault;  // Of a finite number that breaks the rule.
  double least = -kInfinity;
  double most = kInfinity;
  bool is_whole = false;

  bool Allows(double number) const {
    return std::isfinite(number) && number >= least && number <= most &&
           (!is_whole || number == std::floor(number));
  }
};

Rule RuleOf(Content content) {
  switch (content) {
    case Content::kKey:
      return {"query"};
    case Content::kNotNegativeLabel:
      return {"label", "negative, which this objective does not allow", 0};
    case Content::kPositiveLabel:
      return {"label", "not positive, as this objective needs",
              std::numeric_limits<double>::denorm_min()};
    case Content::kProbability:
      return {"label", "not from 0 to 1, as this objective needs", 0, 1};
    case Content::kRelevance:
      return {"label", "not a whole number from 0 to 30, as ranking needs", 0, 30, true};
    case Content::kWeight:
      return {"weight", "negative", 0};
    case Content::kScore:
      return {"initial score"};
    case Content::kQuerySize:
      return {"query size", "not a number of rows", 0, std::numeric_limits<int32_t>::max(), true};
    default:
      return {"label"};
  }
}

}  // namespace

bool CellReader::Keeps(std::span<const double> numbers) const {
  if (column_.is_feature()) return keeps_numbers();
  return std::ranges::all_of(numbers, [rule = RuleOf(column_.content)](double number) {
    const bool is_negative_zero = std::bit_cast<uint64_t>(number) == std::bit_cast<uint64_t>(-0.0);
    return rule.Allows(number) && std::abs(number) < kExactBound && !is_negative_zero;
  });
}

std::optional<double> CellReader::FromText(std::string_view text) {
  if (column_.encoder) return column_.encoder->FromText(text, decimal_mark_);
  if (const double* known = words_.empty() ? nullptr : words_.Find(text)) return *known;
  const std::optional<double> number = ParseCell(text, decimal_mark_);
  const bool is_missing = number && std::isnan(*number);
  switch (column_.content) {
    case Content::kUntyped:
      return number && !IsBoolean(text) ? *number : words_.Add(text);
    case Content::kVerbatim:
      return words_.Add(text);
    case Content::kSpelling:
      return is_missing ? kMissing : AddWord(text, number.has_value());
    case Content::kClass:
      if (number && std::isfinite(*number) && !IsBoolean(text)) return number;
      if (IsMissing(text)) return std::nullopt;
      return words_.Add(text);
    case Content::kKey:
      if (number && std::abs(*number) < kExactBound) return FromNumber(*number);
      if (IsMissing(text)) return std::nullopt;
      return std::bit_cast<double>(std::hash<std::string_view>()(text));
    default:
      return number ? FromNumber(*number) : std::nullopt;
  }
}

std::optional<double> CellReader::FromNumber(double number) {
  if (!column_.is_feature()) {
    if (!RuleOf(column_.content).Allows(number)) return std::nullopt;
    return number + 0.0;  // The sum turns -0 into 0.
  }
  if (std::isnan(number) || keeps_numbers()) return number;
  if (column_.content == Content::kSpelling) return words_.Add(FormatNumber(number));
  if (column_.encoder->kind() == FeatureEncoding::Kind::kTime) return std::nullopt;
  return column_.encoder->FromNumber(number);
}

std::optional<double> CellReader::FromTime(double seconds) {
  if (column_.encoder) return column_.encoder->FromNumber(seconds);
  if (column_.content == Content::kFeature || column_.content >= Content::kLabel) {
    return std::nullopt;
  }
  return FromNumber(seconds);
}

double CellReader::AddWord(std::string_view text, bool is_number) {
  if (!is_number || decimal_mark_ == '.') return words_.Add(text);
  std::string with_point(text);
  std::ranges::replace(with_point, decimal_mark_, '.');
  return words_.Add(with_point);
}

std::string CellReader::Objection(std::string_view text) const {
  if (column_.encoder) return column_.encoder->WhyNotTime(text);
  const std::optional<double> number = ParseCell(text, decimal_mark_);
  if (!number) return absl::StrFormat("%s is not a number; %s", Quoted(text), WhyNotNumber(text));
  const Rule rule = RuleOf(column_.content);
  if (std::isnan(*number)) return absl::StrFormat("the %s is missing", rule.role);
  return absl::StrFormat("the %s %s is %s", rule.role, FormatNumber(*number),
                         std::isinf(*number) ? "not finite" : rule.fault);
}

std::string CellReader::WhyNotNumber(std::string_view text) const {
  std::string cause;
  if (!IsDressedNumber(text)) {
    cause = column_.is_feature()
                ? "the rest of the column is numbers"
                : absl::StrFormat("a numeric %s is needed here", RuleOf(column_.content).role);
  } else if (text.find_first_not_of("0123456789+-,.' \u00a0\u202f\u2019") == text.npos) {
    cause = absl::StrFormat(
        "the decimal mark is taken to be '%c', and thousands must not be separated", decimal_mark_);
  } else {
    cause = "write numbers without units, currency or percent signs";
  }
  if (!column_.is_feature()) return cause;
  return cause + " (if these are categories, train with the column in --categorical)";
}

}  // namespace muster
