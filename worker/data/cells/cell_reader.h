// What a column's cells must hold and what becomes of them, in any file format.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "worker/data/cells/encoder.h"
#include "worker/data/cells/vocabulary.h"

namespace muster {

enum class Content {
  // Of features, which may be missing.
  kFeature,   // What the column's encoder takes; without one, any number.
  kUntyped,   // Numbers, and all else as words.
  kVerbatim,  // Of text alone: words, even if they spell a missing value.
  kSpelling,  // Words, even if they spell numbers.
  // Never missing.
  kClass,  // Finite numbers, and all else as words.
  kKey,    // Anything. Equal cells get equal bits, which need not be a number's.
  // Finite numbers.
  kLabel,
  kNotNegativeLabel,
  kPositiveLabel,
  kProbability,
  kRelevance,
  kWeight,
  kScore,
  kQuerySize,
};

struct Column {
  int position = 0;
  Content content = Content::kFeature;
  const Encoder* encoder = nullptr;

  bool is_feature() const { return content <= Content::kSpelling; }
};

// Reads some cells of one column. Each From function gives nothing for a cell that is not allowed.
class CellReader {
 public:
  explicit CellReader(const Column& column, char decimal_mark = '.')
      : column_(column), decimal_mark_(decimal_mark) {}

  // Whether every number is allowed and stands for itself.
  bool keeps_numbers() const {
    return column_.content <= Content::kUntyped && column_.encoder == nullptr;
  }

  // Whether each of these is allowed and stands for itself, even if it was a long whole number.
  bool Keeps(std::span<const double> numbers) const;

  // `text` has no padding.
  std::optional<double> FromText(std::string_view text);
  // For formats with types. A missing value is kMissing, and no other NaN.
  std::optional<double> FromNumber(double number);
  std::optional<double> FromTime(double seconds);

  // Why the cell, or a number spelt so, is not allowed.
  std::string Objection(std::string_view text) const;

  // Those among the values so far.
  const Vocabulary& words() const { return words_; }

 private:
  double AddWord(std::string_view text, bool is_number);
  std::string WhyNotNumber(std::string_view text) const;

  Column column_;
  char decimal_mark_;
  Vocabulary words_;
};

}  // namespace muster
