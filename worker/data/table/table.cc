#include "worker/data/table/table.h"

#include <algorithm>
#include <utility>

#include "common/status.h"
#include "worker/data/formats/matching.h"
#include "worker/data/memory/memory_table.h"
#include "worker/data/search/file_names.h"

namespace muster {

absl::StatusOr<Table> Table::Open(const absl::StatusOr<std::vector<InputFile>>& files,
                                  const TableOptions& options) {
  MUSTER_RETURN_IF_ERROR(options.peers.FirstError(files.status()));
  Table table(options);
  MUSTER_ASSIGN_OR_RETURN(table.parts_, OpenParts(*files, options));
  table.is_sparse_ = std::ranges::any_of(
      table.parts_, [](const Part& part) { return part.reader->header().is_sparse; });
  return table;
}

absl::StatusOr<Table> Table::Open(const MemoryTable& mine, const TableOptions& options) {
  const Peers& peers = options.peers;
  const auto name = [&](int rank) {
    return peers.size() > 1 ? absl::StrFormat("%s of rank %d", mine.name, rank) : mine.name;
  };
  MUSTER_RETURN_IF_ERROR(peers.FirstError(Annotate(mine.Check(), name(peers.rank()))));
  if (peers.size() > 1)
    MUSTER_RETURN_IF_ERROR(Annotate(peers.CheckSame(mine.Describe()), mine.name));
  struct Size {
    int64_t rows;
    int64_t entries;
  };
  const Size own{mine.num_rows, mine.sparse ? mine.sparse->starts.back() : 0};
  MUSTER_ASSIGN_OR_RETURN(const std::vector<Size> sizes, peers.Gather(std::vector{own}));
  Table table(options);
  table.memory_ = &mine;
  table.is_sparse_ = mine.sparse.has_value();
  table.num_indices_ = mine.sparse ? mine.sparse->width : 0;
  for (int rank = 0; rank < peers.size(); ++rank) {
    table.num_entries_ += sizes[rank].entries;
    table.parts_.push_back({{.path = name(rank)},
                            rank == peers.rank()
                                ? OpenMemoryTable(mine, name(rank))
                                : OpenRemoteTable(mine.MakeHeader(), sizes[rank].rows)});
  }
  return table;
}

absl::StatusOr<const Table::Part*> Table::FirstWithColumns() const {
  for (const Part& part : parts_) {
    if (!part.reader->header().names.empty()) return &part;
  }
  return NoRows();
}

absl::Status Table::NoRows() const {
  return InvalidArgument("%s has no rows%s", parts_[0].file.path,
                         parts_.size() == 1 ? ""
                         : memory_          ? ", nor has that of any other rank"
                                            : ", nor has any file after it");
}

absl::Status Table::Match(const TableSchema& schema, std::span<const Column> needed) {
  MUSTER_ASSIGN_OR_RETURN(const Part* first, FirstWithColumns());
  if (memory_) {
    const absl::StatusOr<std::vector<int>> positions = memory_->Match(schema, needed);
    MUSTER_RETURN_IF_ERROR(Annotate(positions.status(), memory_->name));
    for (Part& part : parts_) part.positions = *positions;
    if (!is_sparse_) return absl::OkStatus();
  }
  if (is_sparse_) {
    if (std::ranges::count(needed, Content::kWeight, &Column::content) > 0) {
      if (memory_) return InvalidArgument("%s is sparse, and has no weight column", memory_->name);
      return InvalidArgument("%s is LibSVM, which has no weight column; use a %s file",
                             first->file.path, kWeightSuffix);
    }
    index_positions_ = UnlabelledColumns(schema);
    return absl::OkStatus();
  }
  for (Part& part : parts_) {
    const Header& header = part.reader->header();
    if (header.names.empty()) continue;
    absl::StatusOr<std::vector<int>> positions = MatchColumns(schema, header, needed);
    MUSTER_RETURN_IF_ERROR(Annotate(positions.status(), part.file.path));
    part.positions = *std::move(positions);
  }
  return absl::OkStatus();
}

absl::Status Table::Index() {
  std::vector<int64_t> starts = {0};  // Of each part's chunks.
  for (const Part& part : parts_) starts.push_back(starts.back() + part.reader->num_chunks());
  const RowSet mine = RowSet::Part(starts.back(), peers().rank(), peers().size());
  std::vector<ChunkSummary> chunks(mine.size());
  MUSTER_RETURN_IF_ERROR(
      RunInOrder(options_, chunks.size(), mine[0], [&](size_t i, Scratch& scratch) {
        const size_t part = std::ranges::upper_bound(starts, mine[i]) - starts.begin() - 1;
        MUSTER_ASSIGN_OR_RETURN(chunks[i],
                                parts_[part].reader->Scan(mine[i] - starts[part], scratch));
        return absl::OkStatus();
      }));
  MUSTER_ASSIGN_OR_RETURN(chunks, peers().Gather(std::move(chunks)));

  for (const ChunkSummary& chunk : chunks) {
    num_entries_ += chunk.num_entries;
    num_indices_ = std::max(num_indices_, chunk.num_indices);
  }
  for (size_t i = 0; i < parts_.size(); ++i) {
    const auto own_chunks = std::span(chunks).subspan(starts[i], starts[i + 1] - starts[i]);
    for (Block& block : parts_[i].reader->Blocks(own_chunks)) {
      block.first_row = num_rows_;
      blocks_.push_back({block, i});
      parts_[i].num_rows += block.num_rows;
      num_rows_ += block.num_rows;
    }
  }
  return absl::OkStatus();
}

RowSet Table::own_rows() const {
  if (!memory_) return RowSet::Part(num_rows_, peers().rank(), peers().size());
  int64_t first = 0;
  for (int rank = 0; rank < peers().rank(); ++rank) first += parts_[rank].num_rows;
  return {first, memory_->num_rows};
}

std::string Table::Place(int64_t row, std::optional<int> position) const {
  const PartBlock& block = BlockOf(row);
  const Part& part = parts_[block.part];
  std::string place = part.file.path + ", " + part.reader->NameRow(block, row);
  if (!position || is_sparse_) return place;
  return place + ", " + part.reader->header().Describe(part.positions[*position]);
}

int64_t Table::EndOfBlocks(int64_t row, size_t num_blocks) const {
  const size_t next = &BlockOf(row) - blocks_.data() + num_blocks;
  return next < blocks_.size() ? blocks_[next].first_row : num_rows_;
}

int64_t Table::NextBoundary(int64_t row) const {
  if (row >= num_rows_) return num_rows_;
  // A row group can be huge, but each read of part of one has to skip what comes before.
  constexpr int kRowGroupParts = 4;
  const PartBlock& block = BlockOf(row);
  const int parts = parts_[block.part].reader->is_columnar() ? kRowGroupParts : 1;
  for (int part = 0;; ++part) {
    const int64_t boundary = block.first_row + PartStart(block.num_rows, part, parts);
    if (boundary >= row) return boundary;
  }
}

const Table::PartBlock& Table::BlockOf(int64_t row) const {
  return *std::prev(std::ranges::upper_bound(blocks_, row, {}, &Block::first_row));
}

Fault Table::Read(const RowSet& rows, std::span<const Column> columns, const Sinks& sinks) const {
  struct Task {
    const PartBlock* block;
    RowSet rows;
    size_t first_column;
    size_t num_columns;
  };
  std::vector<Task> tasks;
  for (int64_t done = 0; done < rows.size();) {
    const PartBlock& block = BlockOf(rows[done]);
    const RowSet own_rows = rows.Within(block.first_row, block.first_row + block.num_rows);
    if (parts_[block.part].reader->is_columnar()) {
      for (size_t i = 0; i < columns.size(); ++i) tasks.push_back({&block, own_rows, i, 1});
    } else {
      tasks.push_back({&block, own_rows, 0, columns.size()});
    }
    done += own_rows.size();
  }

  const auto read = [&](size_t i, Scratch& scratch) {
    const Task& task = tasks[i];
    const Part& part = parts_[task.block->part];
    const std::span<const Column> wanted = columns.subspan(task.first_column, task.num_columns);
    std::vector<Column> own_columns(wanted.begin(), wanted.end());
    for (Column& column : own_columns) {
      column.position = is_sparse_ ? 0 : part.positions[column.position];
    }
    const int64_t first = rows.CountBefore(task.rows[0]);
    const auto shift_piece = [&](Piece piece) {
      piece.column += task.first_column;
      piece.first += first;
      sinks.pieces(piece);
    };
    const auto shift_entries = [&](std::vector<Entry>& entries) {
      for (Entry& entry : entries) entry.row += first;
      sinks.entries(entries);
    };
    return part.reader->Read(*task.block, task.rows, own_columns, {shift_piece, shift_entries},
                             scratch);
  };
  return RunTableTasks(
      options_, tasks.size(), [&](size_t i) { return tasks[i].block->first_row; }, read);
}

Fault Table::ReadInto(const RowSet& rows, std::span<const Column> columns,
                      std::vector<double>& values) const {
  values.resize(rows.size() * columns.size());
  const auto keep = [&](const Piece& piece) {
    std::ranges::copy(piece.values, values.begin() + piece.column * rows.size() + piece.first);
  };
  return Read(rows, columns, {keep});
}

}  // namespace muster
