#include "worker/data/table/sparse_reader.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace muster {
namespace {

constexpr size_t kWindowBlocksPerThread = 16;

// Columns are dealt into stripes. A thread takes a stripe at a time, whose columns fit its cache.
constexpr int kStripes = 64;
using StripeStarts = std::array<size_t, kStripes + 1>;

int StripeOf(const Entry& entry) { return entry.column / 4 % kStripes; }

StripeStarts SortByStripe(std::vector<Entry>& entries) {
  StripeStarts starts{};
  for (const Entry& entry : entries) ++starts[StripeOf(entry) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  StripeStarts next = starts;
  std::vector<Entry> sorted(entries.size());
  for (const Entry& entry : entries) sorted[next[StripeOf(entry)]++] = entry;
  entries = std::move(sorted);
  return starts;
}

}  // namespace

double AbsentValue(const Column& column) {
  return column.encoder ? column.encoder->FromNumber(0) : 0;
}

SparseReader::SparseReader(const Table& table, std::span<const Column> columns)
    : table_(table),
      features_(columns.first(std::ranges::count_if(columns, &Column::is_feature))),
      others_(columns.subspan(features_.size())),
      column_of_index_(table.index_positions().size(), -1) {
  const std::span<const int> positions = table.index_positions();
  for (int i = 0; i < std::ssize(features_); ++i) {
    const auto index = std::ranges::lower_bound(positions, features_[i].position);
    if (index != positions.end()) column_of_index_[index - positions.begin()] = i;
    has_encoders_ |= features_[i].encoder != nullptr;
  }
}

int64_t SparseReader::EndOfWindow(int64_t row) const {
  return table_.EndOfBlocks(row, kWindowBlocksPerThread * tbb::this_task_arena::max_concurrency());
}

void SparseReader::Translate(std::vector<Entry>& entries) const {
  size_t kept = 0;
  for (Entry entry : entries) {
    if (entry.column >= std::ssize(column_of_index_)) continue;
    entry.column = column_of_index_[entry.column];
    if (entry.column < 0) continue;
    if (const Encoder* encoder = has_encoders_ ? features_[entry.column].encoder : nullptr) {
      entry.value = encoder->FromNumber(entry.value);
    }
    entries[kept++] = entry;
  }
  entries.resize(kept);
}

Fault SparseReader::ReadByRow(const RowSet& rows, const PieceSink& pieces,
                              std::vector<std::vector<Entry>>& blocks) const {
  std::mutex mutex;
  const auto renumber = [&](Piece piece) {
    piece.column += features_.size();
    pieces(piece);
  };
  const auto keep = [&](std::vector<Entry>& entries) {
    Translate(entries);
    if (entries.empty()) return;
    std::vector<Entry> copy = entries;
    const std::lock_guard lock(mutex);
    blocks.push_back(std::move(copy));
  };
  blocks.clear();
  Fault fault = table_.Read(rows, others_, {renumber, keep});
  std::ranges::sort(blocks, {}, [](const std::vector<Entry>& block) { return block[0].row; });
  return fault;
}

Fault SparseReader::ReadByColumn(const RowSet& rows, const PieceSink& pieces,
                                 const ColumnSink& entries) const {
  std::vector<std::vector<Entry>> blocks;
  for (int64_t done = 0; done < rows.size();) {
    const RowSet window = rows.Within(rows[done], EndOfWindow(rows[done]));
    const auto shift = [&](Piece piece) {
      piece.first += done;
      pieces(piece);
    };
    if (Fault fault = ReadByRow(window, shift, blocks); !fault.status.ok()) return fault;
    std::vector<StripeStarts> starts(blocks.size());
    tbb::parallel_for(size_t{0}, blocks.size(), [&](size_t i) {
      for (Entry& entry : blocks[i]) entry.row += done;
      starts[i] = SortByStripe(blocks[i]);
    });
    tbb::parallel_for(0, kStripes, [&](int stripe) {
      for (size_t i = 0; i < blocks.size(); ++i) {
        entries({blocks[i].begin() + starts[i][stripe], blocks[i].begin() + starts[i][stripe + 1]});
      }
    });
    done += window.size();
  }
  return {};
}

absl::Status ReadColumns(const Table& table, const RowSet& rows, std::span<const Column> columns,
                         const PieceSink& pieces, const SparseReader::ColumnSink& entries) {
  return table.Agree(table.is_sparse()
                         ? SparseReader(table, columns).ReadByColumn(rows, pieces, entries)
                         : table.Read(rows, columns, {pieces}));
}

}  // namespace muster
