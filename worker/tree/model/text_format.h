// What the writer and the reader of model files agree on.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>

namespace muster::text_format {

// Of the header lines that start with "muster_". They hold the schema, and LightGBM skips them.
inline constexpr int kVersion = 1;

inline std::string DictionaryKey(size_t feature) {
  return "muster_categories_" + std::to_string(feature);
}
inline std::string TimeKey(size_t feature) { return "muster_time_" + std::to_string(feature); }

inline constexpr std::string_view kEndOfTrees = "end of trees";
inline constexpr std::string_view kPandasKey = "pandas_categorical:";

// The shortest text that reads back as the same number.
template <typename Number>
void AppendNumber(std::string& out, Number number) {
  std::array<char, 32> digits;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

// The bits of a split's decision_type.
inline constexpr int kCategorical = 1;
inline constexpr int kMissingGoesLeft = 2;
inline constexpr int kZeroIsMissing = 4;
inline constexpr int kNanIsMissing = 8;

}  // namespace muster::text_format
