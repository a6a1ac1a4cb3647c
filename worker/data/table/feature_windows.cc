#include "worker/data/table/feature_windows.h"

#include <algorithm>
#include <utility>

#include <oneapi/tbb/task_arena.h>

#include "worker/data/formats/matching.h"

namespace muster {
namespace {

constexpr int64_t kBatchRows = 256;
constexpr int64_t kWindowValuesPerThread = 1 << 19;
constexpr int64_t kSparseBatchValues = 1 << 22;

}  // namespace

EncodedFeatures::EncodedFeatures(const TableSchema& schema) : columns_(FeatureColumns(schema)) {
  for (size_t i = 0; i < schema.encodings.size(); ++i) {
    if (schema.encodings[i].kind == FeatureEncoding::Kind::kNumber) continue;
    columns_[i].encoder = &encoders_.emplace_back(schema.encodings[i]);
  }
}

FeatureWindows::FeatureWindows(const Table& table, std::span<const Column> features,
                               const RowSet& rows)
    : table_(table),
      features_(features),
      end_(rows.end()),
      batch_rows_(kBatchRows),
      window_(rows.begin(), 0) {
  if (!table.is_sparse()) return;
  sparse_.emplace(table, features);
  batch_rows_ = std::clamp<int64_t>(kSparseBatchValues / std::ssize(features), 1, kBatchRows);
}

Fault FeatureWindows::Next() {
  const int64_t first = window_.end();
  const RowSet rest(first, end_ - first);
  if (rest.size() == 0) {
    window_ = rest;
    return {};
  }
  if (sparse_) {
    window_ = rest.Within(first, sparse_->EndOfWindow(first));
    return sparse_->ReadByRow(window_, nullptr, blocks_);
  }
  const int64_t wanted = std::max(kBatchRows, kWindowValuesPerThread / std::ssize(features_)) *
                         tbb::this_task_arena::max_concurrency();
  window_ = rest.Within(first, table_.NextBoundary(first + wanted));
  return table_.ReadInto(window_, features_, values_);
}

void FeatureWindows::ForEachEntry(int64_t first, int num_rows, const auto& use) const {
  const auto last_row = [](const std::vector<Entry>& block) { return block.back().row; };
  for (auto block = std::ranges::lower_bound(blocks_, first, {}, last_row); block != blocks_.end();
       ++block) {
    for (auto entry = std::ranges::lower_bound(*block, first, {}, &Entry::row);
         entry != block->end(); ++entry) {
      if (entry->row >= first + num_rows) return;
      use(*entry, entry->column * batch_rows_ + entry->row - first);
    }
  }
}

void FeatureWindows::Visit(size_t batch,
                           const std::function<void(const FeatureBatch&)>& visit) const {
  const int64_t first = batch * batch_rows_;
  const int num_rows = static_cast<int>(std::min(batch_rows_, window_.size() - first));
  if (!sparse_) return visit({&values_[first], static_cast<size_t>(window_.size()), num_rows});

  std::vector<double> values = BorrowBlank();
  ForEachEntry(first, num_rows, [&](const Entry& entry, size_t at) { values[at] = entry.value; });
  visit({values.data(), static_cast<size_t>(batch_rows_), num_rows});
  ForEachEntry(first, num_rows, [&](const Entry& entry, size_t at) {
    values[at] = AbsentValue(features_[entry.column]);
  });
  const std::lock_guard lock(mutex_);
  blanks_.push_back(std::move(values));
}

std::vector<double> FeatureWindows::BorrowBlank() const {
  std::vector<double> blank;
  if (const std::lock_guard lock(mutex_); !blanks_.empty()) {
    blank = std::move(blanks_.back());
    blanks_.pop_back();
    return blank;
  }
  blank.reserve(features_.size() * batch_rows_);
  for (const Column& feature : features_)
    blank.insert(blank.end(), batch_rows_, AbsentValue(feature));
  return blank;
}

}  // namespace muster
