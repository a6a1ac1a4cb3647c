// One file of a table, whatever its format.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/cells/cell_reader.h"
#include "worker/data/cells/cells.h"
#include "worker/data/row_set.h"

namespace muster {

struct Header {
  bool has_names = false;
  // One per column, and none for an empty file. "Column_N" where the file gives no name, but empty
  // for a column that is no data: a data frame's index, or what a trailing separator makes.
  std::vector<std::string> names;
  // Without names, a last column that starts out empty may be only a separator ending each line.
  bool last_may_be_padding = false;
  // LibSVM. The only column is the label, and the features come as entries.
  bool is_sparse = false;
  bool has_query_ids = false;
  std::string format;  // For the user: "Parquet", or "text with commas and a header".

  static std::string DefaultName(size_t column) { return "Column_" + std::to_string(column); }

  // For messages: `column 3`, or `column 3 ("age")`.
  std::string Describe(int column) const {
    std::string position = "column " + std::to_string(column);
    if (!has_names || column >= std::ssize(names)) return position;
    return position + " (" + Quoted(names[column]) + ")";
  }
};

struct FileOptions {
  // Names that a header is likely to hold. They help to tell it from a row.
  std::vector<std::string> known_names;
  // In a table without numbers, whether only known names make a header.
  bool expects_no_header = false;
  // Whether a line of nothing but separators is a row of missing values rather than a blank line.
  std::function<bool(const Header&)> keeps_empty_rows = [](const Header&) { return false; };
  // The size of a block of text. 0 chooses one from the length of the lines.
  int64_t block_bytes = 0;
};

// What a scan finds among the lines that start in one stretch of a text file.
struct ChunkSummary {
  struct Records {
    int64_t count = 0;
    int64_t first_offset = 0;  // In the file.
    int64_t first_line = 0;    // In the chunk, from 0.
    bool ends_in_quotes = false;
  };

  int64_t num_lines = 0;
  // Only earlier chunks can tell whether this one starts outside quotes [0] or inside them [1].
  std::array<Records, 2> records;
  // Of a sparse file.
  int64_t num_entries = 0;
  int64_t num_indices = 0;  // One more than the greatest.
};

// Whole rows that can be read without the rest of their file.
struct Block {
  int64_t num_rows = 0;
  int64_t begin = 0;  // Bytes of text, or row groups.
  int64_t end = 0;
  int64_t first_line = 0;  // What messages call the first row.
  int64_t first_row = 0;   // In the table.
};

// Consecutive values of one column. `column` and `first` count among the columns and rows asked
// for.
struct Piece {
  int column = 0;
  int64_t first = 0;
  std::span<const double> values;
  const Vocabulary* words = nullptr;  // Those among the values. Never null.
  bool holds_times = false;           // By the file's own types.
};

// A value that a sparse file lists. `row` counts among the rows asked for.
struct Entry {
  uint32_t row;
  int column;  // As the file numbers it.
  double value;
};

using PieceSink = std::function<void(const Piece&)>;

// Where what is read goes.
struct Sinks {
  PieceSink pieces;
  // Takes a block's entries, in row order, and may change them.
  std::function<void(std::vector<Entry>&)> entries = [](std::vector<Entry>&) {};
};

// A status with its row, so that the first of several can be reported.
struct Fault {
  absl::Status status;
  int64_t row = 0;
};

// Memory that a thread reuses from block to block.
struct Scratch {
  std::string bytes;
  std::vector<double> values;
  std::vector<Entry> entries;
};

// Safe to use from several threads at once.
class TableFile {
 public:
  virtual ~TableFile() = default;

  virtual const Header& header() const = 0;

  // Whether a block is better read a column at a time.
  virtual bool is_columnar() const { return false; }

  // A file that does not list its blocks is scanned for them, in chunks that ranks share out.
  virtual int64_t num_chunks() const = 0;
  virtual absl::StatusOr<ChunkSummary> Scan(int64_t chunk, Scratch& scratch) const = 0;
  // Leaves first_row to the caller.
  virtual std::vector<Block> Blocks(std::span<const ChunkSummary> chunks) const = 0;

  // `rows` are in `block` and not empty; `columns` are distinct. A sparse file has no positions:
  // it gives query ids for Content::kKey, and labels for any other column.
  virtual Fault Read(const Block& block, const RowSet& rows, std::span<const Column> columns,
                     const Sinks& sinks, Scratch& scratch) const = 0;

  // What messages call a row of `block`: "line 7" or "row 7".
  virtual std::string NameRow(const Block& block, int64_t row) const = 0;
};

}  // namespace muster
