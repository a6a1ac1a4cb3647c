// Cells to the numbers that trees compare.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "worker/data/cells/vocabulary.h"
#include "worker/data/dataset.h"

namespace muster {

// A FeatureEncoding made ready for use. Safe from several threads at once.
class Encoder {
 public:
  explicit Encoder(const FeatureEncoding& encoding);

  FeatureEncoding::Kind kind() const { return kind_; }

  // Nothing if the cell does not suit the kind. Any cell suits a category: it is looked up as it is
  // spelt, then as a number, and is otherwise missing.
  std::optional<double> FromText(std::string_view text, char decimal_mark = '.') const;

  // Changes nothing unless there is a dictionary.
  double FromNumber(double number) const;

  // For a cell of a kTime feature that FromText refused.
  std::string WhyNotTime(std::string_view text) const;

 private:
  FeatureEncoding::Kind kind_;
  std::string date_order_;
  WordMap<int> codes_;
  absl::flat_hash_map<double, int> number_codes_;
};

}  // namespace muster
