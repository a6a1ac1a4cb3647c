// A model file, taken apart into its key=value lines.
#pragma once

#include <charconv>
#include <cmath>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/status.h"
#include "worker/tree/model/model.h"

namespace muster::text_format {

absl::Status Unsupported(std::string_view what);

// The start of a piece of the file, fit for a message.
std::string Excerpt(std::string_view text);

// Removes and returns the text before the first separator, and removes the separator.
std::string_view TakeUntil(std::string_view& text, char separator);

// Each reads one item of a list, and returns whether it is well formed. NaN is not.
template <typename Number>
  requires std::is_arithmetic_v<Number>
bool Parse(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && !std::isnan(number);
}
bool Parse(std::string_view text, std::string_view& word);
bool Parse(std::string_view text, std::string& quoted);
bool Parse(std::string_view text, Model::Range& range);

// The lines of the header, or of one tree. Refers to the file's text.
class Section {
 public:
  absl::Status Add(std::string_view line);

  bool Has(std::string_view key) const { return values_.contains(key); }
  bool IsGiven(std::string_view key) const { return Has(key) && !values_.at(key).empty(); }

  absl::StatusOr<std::string_view> Text(std::string_view key) const;

  template <typename T>
  absl::StatusOr<std::vector<T>> List(std::string_view key) const {
    MUSTER_ASSIGN_OR_RETURN(std::string_view text, Text(key));
    std::vector<T> list;
    while (!text.empty()) {
      const std::string_view token = TakeUntil(text, ' ');
      if (!Parse(token, list.emplace_back())) {
        return InvalidArgument("%s has the bad value \"%s\"", key, Excerpt(token));
      }
    }
    return list;
  }

  template <typename T>
  absl::StatusOr<std::vector<T>> List(std::string_view key, size_t size) const {
    MUSTER_ASSIGN_OR_RETURN(std::vector<T> list, List<T>(key));
    if (list.size() == size) return list;
    return InvalidArgument("%s has %d values instead of %d", key, list.size(), size);
  }

  template <typename T>
  absl::StatusOr<T> Value(std::string_view key) const {
    MUSTER_ASSIGN_OR_RETURN(const std::vector<T> list, List<T>(key, 1));
    return list[0];
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

struct Sections {
  Section header;
  std::vector<Section> trees;
  std::string_view trailer;  // All that follows the trees.

  // The rest of the trailer's first line that starts with `prefix`, or nothing.
  std::string_view TrailerLine(std::string_view prefix) const;
};

absl::StatusOr<Sections> SplitSections(std::string_view text);

}  // namespace muster::text_format
