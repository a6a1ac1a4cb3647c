// The cells of formats that have types.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "worker/data/cells/cell_reader.h"
#include "worker/data/cells/cells.h"
#include "worker/data/cells/times.h"

namespace muster {

// Gives some cells of one column the values that the same cells have in a text file, or nothing for
// one that is not allowed.
class TypedCells {
 public:
  explicit TypedCells(const Column& column) : cells_(column) {}

  // Whether every number is allowed, and has its PlainValue.
  bool keeps_numbers() const { return cells_.keeps_numbers(); }
  // Whether these, which are plain values, need nothing more.
  bool Keeps(std::span<const double> numbers) const { return cells_.Keeps(numbers); }

  std::optional<double> Null() { return Number(kMissing); }

  std::optional<double> Number(double number) {
    return keeps_numbers() ? PlainValue(number) : Checked(PlainValue(number));
  }

  // A long id keeps all of its digits.
  template <std::integral Integer>
  std::optional<double> Number(Integer integer) {
    const auto number = static_cast<double>(integer);
    if (keeps_numbers()) return number;
    return IsExact(integer) ? Checked(number) : Text(std::to_string(integer));
  }

  // Drops any padding.
  std::optional<double> Text(std::string_view text);

  std::optional<double> Time(double seconds);
  std::optional<double> Days(int64_t days);
  // `per_second` divides a billion.
  std::optional<double> Ticks(int64_t ticks, int64_t per_second);

  std::optional<double> Refuse(std::string objection);

  const Vocabulary& words() const { return cells_.words(); }
  // Why the last cell was refused.
  const std::string& objection() const { return objection_; }

 private:
  std::optional<double> Checked(double number);

  CellReader cells_;
  std::string objection_;
};

// Why no cell of a column can be read.
std::string UnsupportedType(std::string_view type);

}  // namespace muster
