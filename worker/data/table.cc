#include "worker/data/table.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <utility>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "common/status.h"
#include "worker/data/columns.h"
#include "worker/data/files/compressed_text.h"
#include "worker/data/memory/memory_table.h"
#include "worker/data/open_file.h"

namespace muster {

absl::StatusOr<Table> Table::Open(const absl::StatusOr<std::vector<InputFile>>& files,
                                  const TableOptions& options) {
  MUSTER_RETURN_IF_ERROR(options.peers.FirstError(files.status()));
  Table table(options);
  for (const InputFile& file : *files) table.parts_.push_back({file});
  if (options.peers.size() > 1) MUSTER_RETURN_IF_ERROR(table.CheckSameOnEveryRank());
  MUSTER_RETURN_IF_ERROR(table.MeasureCompressedFiles());
  MUSTER_RETURN_IF_ERROR(table.RunInOrder(files->size(), 0, [&](size_t i, Scratch&) {
    Part& part = table.parts_[i];
    MUSTER_ASSIGN_OR_RETURN(part.reader, OpenTableFile(part.file, options.files));
    return absl::OkStatus();
  }));
  MUSTER_RETURN_IF_ERROR(table.CheckOneKindOfFile());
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

// Each rank decompresses the files that overlap its share of the bytes, as it is likely to read
// those, and learns the sizes of the others.
absl::Status Table::MeasureCompressedFiles() {
  std::vector<int64_t> starts = {0};
  for (const Part& part : parts_) starts.push_back(starts.back() + part.file.size);
  const RowSet mine = RowSet::Part(starts.back(), peers().rank(), peers().size());
  const std::shared_ptr<Spool> spool = MakeSpool();
  std::vector<int64_t> sizes(parts_.size());
  MUSTER_RETURN_IF_ERROR(RunInOrder(parts_.size(), 0, [&](size_t i, Scratch&) {
    InputFile& file = parts_[i].file;
    MUSTER_ASSIGN_OR_RETURN(file.text, CompressedText::Open(file, spool, options_.interrupted));
    if (file.text && mine.Within(starts[i], starts[i + 1]).size() > 0) {
      MUSTER_ASSIGN_OR_RETURN(sizes[i], file.text->Decompress());
    }
    return absl::OkStatus();
  }));
  const auto is_compressed = [](const Part& part) { return part.file.text != nullptr; };
  if (std::ranges::none_of(parts_, is_compressed)) return absl::OkStatus();
  MUSTER_ASSIGN_OR_RETURN(sizes, peers().Gather(std::move(sizes)));
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (!is_compressed(parts_[i])) continue;
    int64_t& size = parts_[i].file.size = 0;
    for (size_t k = i; k < sizes.size(); k += parts_.size()) size = std::max(size, sizes[k]);
  }
  return absl::OkStatus();
}

absl::Status Table::CheckOneKindOfFile() {
  const auto is_sparse = [](const Part& part) { return part.reader->header().is_sparse; };
  const auto sparse = std::ranges::find_if(parts_, is_sparse);
  is_sparse_ = sparse != parts_.end();
  for (const Part& part : parts_) {
    if (!is_sparse_ || is_sparse(part) || part.reader->header().names.empty()) continue;
    return InvalidArgument("%s is LibSVM, but %s is not; they cannot be one table",
                           sparse->file.path, part.file.path);
  }
  return absl::OkStatus();
}

absl::Status Table::CheckSameOnEveryRank() const {
  std::vector<uint64_t> mine(parts_.size());
  MUSTER_RETURN_IF_ERROR(RunInOrder(parts_.size(), 0, [&](size_t i, Scratch&) {
    MUSTER_ASSIGN_OR_RETURN(mine[i], parts_[i].file.Fingerprint());
    return absl::OkStatus();
  }));
  const int rank = peers().rank();
  MUSTER_ASSIGN_OR_RETURN(const std::vector<uint64_t> rank_0s,
                          peers().Gather(rank == 0 ? mine : std::vector<uint64_t>()));
  const size_t i = std::ranges::mismatch(mine, rank_0s).in1 - mine.begin();
  absl::Status status;
  if (mine.size() != rank_0s.size()) {
    status = InvalidArgument("rank %d finds %d data or side files where rank 0 finds %d", rank,
                             mine.size(), rank_0s.size());
  } else if (i < mine.size()) {
    status = InvalidArgument("%s differs between ranks 0 and %d", parts_[i].file.path, rank);
  }
  return peers().FirstError(Annotate(status, "every worker must see the same input"));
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
  MUSTER_RETURN_IF_ERROR(RunInOrder(chunks.size(), mine[0], [&](size_t i, Scratch& scratch) {
    const size_t part = std::ranges::upper_bound(starts, mine[i]) - starts.begin() - 1;
    MUSTER_ASSIGN_OR_RETURN(chunks[i], parts_[part].reader->Scan(mine[i] - starts[part], scratch));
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
  return Run(tasks.size(), [&](size_t i) { return tasks[i].block->first_row; }, read);
}

Fault Table::Run(size_t num_tasks, const std::function<int64_t(size_t)>& least_row,
                 const std::function<Fault(size_t, Scratch&)>& task) const {
  std::mutex mutex;
  Fault first{.row = std::numeric_limits<int64_t>::max()};
  size_t first_task = 0;
  std::atomic<size_t> next = 0;
  // Tasks start in order, so that a fault spares the work on all that follows it.
  tbb::parallel_for(0, tbb::this_task_arena::max_concurrency(), [&](int) {
    Scratch scratch;
    for (size_t i = next++; i < num_tasks; i = next++) {
      Fault fault{options_.interrupted(), -1};
      if (fault.status.ok()) fault = task(i, scratch);
      const std::lock_guard lock(mutex);
      if (!fault.status.ok() && std::pair(fault.row, i) < std::pair(first.row, first_task)) {
        first = std::move(fault);
        first_task = i;
      }
      if (const size_t coming = next; coming < num_tasks && least_row(coming) > first.row) return;
    }
  });
  return first;
}

absl::Status Table::RunInOrder(size_t num_tasks, int64_t first,
                               const std::function<absl::Status(size_t, Scratch&)>& task) const {
  const auto order = [first](size_t i) { return first + static_cast<int64_t>(i); };
  return Agree(Run(num_tasks, order,
                   [&](size_t i, Scratch& scratch) { return Fault{task(i, scratch), order(i)}; }));
}

}  // namespace muster
