// A MemoryTable as a TableFile.
#include <algorithm>
#include <utility>

#include "common/status.h"
#include "worker/data/formats/listed_file.h"
#include "worker/data/memory/memory_table.h"

namespace muster {
namespace {

// A block of a row-major matrix stays in the cache while its columns are read one by one.
constexpr int64_t kBlockValues = 1 << 16;
constexpr int64_t kLeastBlockRows = 128;

class RemoteFile final : public ListedFile {
 public:
  using ListedFile::ListedFile;

  Fault Read(const Block& block, const RowSet&, std::span<const Column>, const Sinks&,
             Scratch&) const override {
    return {absl::InternalError("another rank holds these rows"), block.first_row};
  }
};

// Rows are counted from 0, as arrays count them.
std::vector<Block> CutIntoBlocks(const MemoryTable& table) {
  std::vector<Block> blocks;
  for (int64_t row = 0; row < table.num_rows; row += blocks.back().num_rows) {
    int64_t count = kBlockValues / std::max<int64_t>(std::ssize(table.columns), 1);
    if (table.sparse) {
      const std::span<const int64_t> starts = table.sparse->starts.subspan(row);
      count = std::min(count,
                       std::ranges::upper_bound(starts, starts[0] + kBlockValues) - starts.begin());
    } else {
      count = std::max(count, kLeastBlockRows);
    }
    blocks.push_back({.num_rows = std::min(count, table.num_rows - row), .first_line = row});
  }
  return blocks;
}

class MemoryFile final : public ListedFile {
 public:
  MemoryFile(const MemoryTable& table, std::string name)
      : ListedFile(table.MakeHeader(), CutIntoBlocks(table)),
        table_(table),
        name_(std::move(name)) {}

  Fault Read(const Block& block, const RowSet& rows, std::span<const Column> columns,
             const Sinks& sinks, Scratch& scratch) const override {
    Fault first;
    scratch.values.resize(rows.size());
    for (int i = 0; i < std::ssize(columns); ++i) {
      const int position = columns[i].position;
      const bool is_inside = position < std::ssize(table_.columns);
      const MemoryColumn& column = is_inside ? *table_.columns[position] : *table_.label;
      TypedCells cells(columns[i]);
      const int64_t count = column.Read(rows, FirstRow(block), cells, scratch.values.data());
      if (count == rows.size()) {
        sinks.pieces({i, 0, scratch.values, &cells.words(), column.traits().holds_times});
      } else if (first.status.ok() || rows[count] < first.row) {
        first = FaultAt(block, rows[count], is_inside ? ", " + header().Describe(position) : "",
                        cells.objection());
      }
    }
    if (!table_.sparse || !first.status.ok()) return first;
    return ReadEntries(block, rows, sinks, scratch);
  }

 private:
  // The number in the whole table of this one's first row.
  static int64_t FirstRow(const Block& block) { return block.first_row - block.first_line; }

  Fault FaultAt(const Block& block, int64_t row, std::string_view column,
                std::string_view cause) const {
    return {InvalidArgument("%s, %s%s: %s", name_, NameRow(block, row), column, cause), row};
  }

  Fault ReadEntries(const Block& block, const RowSet& rows, const Sinks& sinks,
                    Scratch& scratch) const {
    const SparseRows& sparse = *table_.sparse;
    TypedCells numbers({});
    scratch.entries.clear();
    for (uint32_t i = 0; i < rows.size(); ++i) {
      const int64_t row = rows[i] - FirstRow(block);
      const RowSet own(sparse.starts[row], sparse.starts[row + 1] - sparse.starts[row]);
      scratch.values.resize(own.size());
      sparse.values->Read(own, 0, numbers, scratch.values.data());
      for (int64_t k = 0; k < own.size(); ++k) {
        const int index = sparse.indices[own[k]];
        if (index < 0 || index >= sparse.width) {
          return FaultAt(block, rows[i], "", "an index is outside the matrix");
        }
        scratch.entries.push_back({i, index, scratch.values[k]});
      }
    }
    sinks.entries(scratch.entries);
    return {};
  }

  const MemoryTable& table_;
  std::string name_;
};

}  // namespace

std::unique_ptr<TableFile> OpenMemoryTable(const MemoryTable& table, std::string name) {
  return std::make_unique<MemoryFile>(table, std::move(name));
}

std::unique_ptr<TableFile> OpenRemoteTable(Header header, int64_t num_rows) {
  std::vector<Block> blocks;
  if (num_rows > 0) blocks.push_back({num_rows});
  return std::make_unique<RemoteFile>(std::move(header), std::move(blocks));
}

}  // namespace muster
