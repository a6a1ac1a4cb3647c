// Columns that a program holds in memory. They are read where they lie.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "worker/data/cells/typed_cells.h"
#include "worker/data/row_set.h"

namespace muster {

// The categories that the cells of a column use.
struct UsedCategories {
  TypedCells spellings{{.content = Content::kSpelling}};
  TypedCells read_as_missing{{.content = Content::kVerbatim}};  // Such as "NA".
  bool has_nulls = false;
};

// Safe to read from several threads at once.
class MemoryColumn {
 public:
  struct Traits {
    int64_t size = 0;
    bool holds_times = false;
    bool is_categorical = false;  // By its type, whatever its cells look like.
  };

  explicit MemoryColumn(Traits traits) : traits_(traits) {}
  virtual ~MemoryColumn() = default;

  const Traits& traits() const { return traits_; }
  int64_t size() const { return traits_.size; }

  // Writes the values of `rows`, where the first cell is row `first_row`. Returns how many it
  // wrote, which is fewer if `cells` has refused the next one.
  virtual int64_t Read(const RowSet& rows, int64_t first_row, TypedCells& cells,
                       double* values) const = 0;

  // Adds nothing unless the column has a dictionary.
  virtual void AddCategories(UsedCategories&) const {}

 private:
  Traits traits_;
};

using SharedColumn = std::shared_ptr<const MemoryColumn>;

// `cell(i, cells)` passes cell i to one of the methods of TypedCells, and returns the result. It
// keeps the memory alive.
template <typename Cell>
class CellColumn final : public MemoryColumn {
 public:
  CellColumn(Traits traits, Cell cell) : MemoryColumn(traits), cell_(std::move(cell)) {}

  int64_t Read(const RowSet& rows, int64_t first_row, TypedCells& cells,
               double* values) const override {
    for (int64_t i = 0; i < rows.size(); ++i) {
      const std::optional<double> value = cell_(rows[i] - first_row, cells);
      if (!value) return i;
      values[i] = *value;
    }
    return rows.size();
  }

 private:
  Cell cell_;
};

template <typename Cell>
SharedColumn MakeColumn(MemoryColumn::Traits traits, Cell cell) {
  return std::make_shared<CellColumn<Cell>>(traits, std::move(cell));
}

// Numbers that are `stride` elements apart, in memory that `owner` keeps alive.
template <typename T>
class NumberColumn final : public MemoryColumn {
 public:
  NumberColumn(const T* first, int64_t size, int64_t stride, std::shared_ptr<const void> owner)
      : MemoryColumn({size}), first_(first), stride_(stride), owner_(std::move(owner)) {}

  int64_t Read(const RowSet& rows, int64_t first_row, TypedCells& cells,
               double* values) const override {
    const auto number = [&](int64_t i) { return first_[(rows[i] - first_row) * stride_]; };
    for (int64_t i = 0; i < rows.size(); ++i) values[i] = PlainValue(number(i));
    if (cells.keeps_numbers() || cells.Keeps(std::span(values, rows.size()))) return rows.size();
    for (int64_t i = 0; i < rows.size(); ++i) {
      const std::optional<double> value = cells.Number(number(i));
      if (!value) return i;
      values[i] = *value;
    }
    return rows.size();
  }

 private:
  const T* first_;
  int64_t stride_;
  std::shared_ptr<const void> owner_;
};

SharedColumn TextColumn(std::vector<std::string> texts);

// Cell i is dictionary[codes[i]], and missing if that code is missing or negative.
SharedColumn CodedColumn(SharedColumn codes, SharedColumn dictionary, bool is_categorical);

// The cells of columns of one type, end to end.
SharedColumn ChunkedColumn(std::vector<SharedColumn> chunks);

// An error to read, but harmless while nothing does.
SharedColumn UnsupportedColumn(int64_t size, const std::string& type);

}  // namespace muster
