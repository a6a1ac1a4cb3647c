// Choices of rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace muster {

// Where part `part` starts when `total` items are cut into `parts` nearly equal runs.
inline int64_t PartStart(int64_t total, int64_t part, int64_t parts) {
  return total / parts * part + total % parts * part / parts;
}

// Rows of a table in ascending order: a range, or a view of a list.
class RowSet {
 public:
  RowSet(int64_t first, int64_t size) : first_(first), size_(size) {}
  explicit RowSet(std::span<const int64_t> rows) : list_(rows.data()), size_(std::ssize(rows)) {}

  static RowSet Part(int64_t total, int part, int parts) {
    const int64_t first = PartStart(total, part, parts);
    return {first, PartStart(total, part + 1, parts) - first};
  }

  int64_t size() const { return size_; }
  bool is_range() const { return list_ == nullptr; }
  // Of a range.
  int64_t begin() const { return first_; }
  int64_t end() const { return first_ + size_; }
  int64_t operator[](int64_t index) const { return list_ ? list_[index] : first_ + index; }

  int64_t CountBefore(int64_t row) const {
    return list_ ? std::lower_bound(list_, list_ + size_, row) - list_
                 : std::clamp<int64_t>(row - first_, 0, size_);
  }

  // The members in [begin, end).
  RowSet Within(int64_t begin, int64_t end) const {
    const int64_t skipped = CountBefore(begin);
    const int64_t size = CountBefore(end) - skipped;
    return list_ ? RowSet(std::span(list_ + skipped, size)) : RowSet(first_ + skipped, size);
  }

 private:
  const int64_t* list_ = nullptr;
  int64_t first_ = 0;
  int64_t size_ = 0;
};

}  // namespace muster
