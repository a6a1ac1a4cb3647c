// What the cells of a table may hold, in any file format.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace muster {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

enum class Content {
  kFeature,  // Any number, or missing.
  kLabel,    // A finite number.
  kWeight,   // A finite number that is not negative.
  kClass,    // A number or a word.
};

inline bool Allows(Content content, double value) {
  switch (content) {
    case Content::kFeature:
      return true;
    case Content::kWeight:
      return value >= 0 && value < kInfinity;
    default:
      return value > -kInfinity && value < kInfinity;
  }
}

// Why a value is not allowed.
std::string Objection(Content content, double value);

// What to do about a column of another type than `content` takes.
std::string_view TypeAdvice(Content content);

// Empty, or NA, NaN, null, ? and the like.
bool IsMissing(std::string_view text);

// The value of a cell without padding: a number, kMissing, or 1 or 0 for true or false.
std::optional<double> ParseCell(std::string_view text, char decimal_mark = '.');

// The shortest text that reads back as the same number.
std::string FormatNumber(double value);

// The user's text as a message shows it: in quotes, short, and with no control characters.
std::string Quoted(std::string_view text);

}  // namespace muster
