// One file of a table, whatever its format.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/cells.h"
#include "worker/data/row_set.h"

namespace muster {

struct Header {
  bool has_names = false;
  // One per column, and none for an empty file. "Column_N" where the file gives no name, but empty
  // for a column that is no data: a data frame's index, or what a trailing separator makes.
  std::vector<std::string> names;
  // Without names, a last column that starts out empty may be only a separator ending each line.
  bool last_may_be_padding = false;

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
};

// Whole rows that can be read without the rest of their file.
struct Block {
  int64_t num_rows = 0;
  int64_t begin = 0;  // Bytes of text, or row groups.
  int64_t end = 0;
  int64_t first_line = 0;  // What messages call the first row.
  int64_t first_row = 0;   // In the table.
};

struct Column {
  int position = 0;
  Content content = Content::kFeature;
};

// One of the distinct cells in a piece of a kClass column.
struct Word {
  std::string text;
  int64_t first_row = 0;
  std::string place;  // Of that row's cell, for messages.
};

// Numbers words in order of appearance.
class Vocabulary {
 public:
  template <typename MakeWord>
  int Code(std::string_view key, const MakeWord& make_word) {
    if (const auto known = codes_.find(key); known != codes_.end()) return known->second;
    words_.push_back(make_word());
    return codes_.emplace(key, codes_.size()).first->second;
  }

  std::span<const Word> words() const { return words_; }

 private:
  std::map<std::string, int, std::less<>> codes_;
  std::vector<Word> words_;
};

// Consecutive values of one column. `column` and `first` count among the columns and rows asked
// for. The values of a kClass column are indices of `words`.
struct Piece {
  int column = 0;
  int64_t first = 0;
  std::span<const double> values;
  std::span<const Word> words;
};

using PieceSink = std::function<void(const Piece&)>;

// A status with its row, so that the first of several can be reported.
struct Fault {
  absl::Status status;
  int64_t row = 0;
};

// Memory that a thread reuses from block to block.
struct Scratch {
  std::string bytes;
  std::vector<double> values;
};

// Safe to use from several threads at once.
class TableFile {
 public:
  virtual ~TableFile() = default;

  virtual const Header& header() const = 0;

  // Whether a block is better read a column at a time.
  virtual bool is_columnar() const = 0;

  // A file that does not list its blocks is scanned for them, in chunks that ranks share out.
  virtual int64_t num_chunks() const = 0;
  virtual absl::StatusOr<ChunkSummary> Scan(int64_t chunk, Scratch& scratch) const = 0;
  // Leaves first_row to the caller.
  virtual std::vector<Block> Blocks(std::span<const ChunkSummary> chunks) const = 0;

  // `rows` are in `block` and not empty; `columns` are distinct.
  virtual Fault Read(const Block& block, const RowSet& rows, std::span<const Column> columns,
                     const PieceSink& sink, Scratch& scratch) const = 0;
};

}  // namespace muster
