// What the cells of a table may hold, in any file format.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace muster {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

// Doubles tell apart all whole numbers of a smaller magnitude.
inline constexpr double kExactBound = 0x1p53;

bool IsExact(std::integral auto integer) {
  return std::abs(static_cast<double>(integer)) < kExactBound;
}

// Any other NaN might pass for a word.
inline double PlainValue(double number) { return std::isnan(number) ? kMissing : number; }

// Empty, or NA, NaN, null, ? and the like.
bool IsMissing(std::string_view text);

// True or false, in any case.
bool IsBoolean(std::string_view text);

// The value of a cell without padding: a number, kMissing, or 1 or 0 for true or false.
std::optional<double> ParseCell(std::string_view text, char decimal_mark = '.');

// Whether text that ParseCell refuses is a number all the same: one with a unit, a currency or
// percent sign, grouped thousands or the other decimal mark.
bool IsDressedNumber(std::string_view text);

// The shortest text that reads back as the same number, but with no exponent if it is whole.
std::string FormatNumber(double value);

// The user's text as a message shows it: in quotes, short, and with no control characters.
std::string Quoted(std::string_view text);

}  // namespace muster
