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
#include "worker/data/open_file.h"

namespace muster {

absl::StatusOr<Table> Table::Open(const absl::StatusOr<std::vector<InputFile>>& files,
                                  const TableOptions& options) {
  MUSTER_RETURN_IF_ERROR(options.peers.FirstError(files.status()));
  Table table(options);
  for (const InputFile& file : *files) table.parts_.push_back({file});
  if (options.peers.size() > 1) MUSTER_RETURN_IF_ERROR(table.CheckSameOnEveryRank());
  MUSTER_RETURN_IF_ERROR(table.RunInOrder(files->size(), 0, [&](size_t i, Scratch&) {
    Part& part = table.parts_[i];
    MUSTER_ASSIGN_OR_RETURN(part.reader, OpenTableFile(part.file, options.files));
    return absl::OkStatus();
  }));
  return table;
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
    status = InvalidArgument("rank %d finds %d data or weight files where rank 0 finds %d", rank,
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
                         parts_.size() > 1 ? ", nor has any file after it" : "");
}

absl::Status Table::Match(const TableSchema& schema, std::span<const Column> needed) {
  MUSTER_RETURN_IF_ERROR(FirstWithColumns().status());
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

absl::Status Table::Read(const RowSet& rows, std::span<const Column> columns,
                         const PieceSink& sink) const {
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
    const size_t step = parts_[block.part].reader->is_columnar() ? 1 : columns.size();
    for (size_t first = 0; first < columns.size(); first += step) {
      tasks.push_back({&block, own_rows, first, step});
    }
    done += own_rows.size();
  }

  const auto read = [&](size_t i, Scratch& scratch) {
    const Task& task = tasks[i];
    const Part& part = parts_[task.block->part];
    std::vector<Column> own_columns;
    for (const Column& column : columns.subspan(task.first_column, task.num_columns)) {
      own_columns.push_back({part.positions[column.position], column.content});
    }
    const int64_t first = rows.CountBefore(task.rows[0]);
    const auto shifted_sink = [&](Piece piece) {
      piece.column += task.first_column;
      piece.first += first;
      sink(piece);
    };
    return part.reader->Read(*task.block, task.rows, own_columns, shifted_sink, scratch);
  };
  return Run(tasks.size(), [&](size_t i) { return tasks[i].block->first_row; }, read);
}

absl::Status Table::Run(size_t num_tasks, const std::function<int64_t(size_t)>& least_row,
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
  return peers().FirstError(first.status, first.row);
}

absl::Status Table::RunInOrder(size_t num_tasks, int64_t first,
                               const std::function<absl::Status(size_t, Scratch&)>& task) const {
  const auto order = [first](size_t i) { return first + static_cast<int64_t>(i); };
  return Run(num_tasks, order,
             [&](size_t i, Scratch& scratch) { return Fault{task(i, scratch), order(i)}; });
}

}  // namespace muster
