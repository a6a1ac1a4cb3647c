// The syntax of delimited text: lines, records and fields.
//
// A quote opens a field only at its start, after any padding; elsewhere it is an ordinary
// character. Inside quotes, two quotes stand for one, and separators and line breaks are text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <fast_float/fast_float.h>

#include "worker/data/formats/table_file.h"

namespace muster {

inline constexpr int64_t kMaxRecordBytes = 64 << 20;

struct Dialect {
  char separator = ',';  // A space stands for any run of them.
  char newline = '\n';
  char decimal_mark = '.';
  bool keeps_empty_rows = false;  // See FileOptions.
  bool is_libsvm = false;         // Which has no quotes, but has comments.

  bool IsPadding(char c) const { return c == ' ' || c == '\r' || (c == '\t' && c != separator); }
};

// Counts the records that start in `lines`, which are whole and at `offset` in their file.
ChunkSummary ScanLines(std::string_view lines, int64_t offset, const Dialect& dialect);

struct Record {
  std::string_view text;  // Without its line ending.
  int64_t line = 0;
};

// Yields the records of text that starts outside quotes, and skips blank lines.
class RecordReader {
 public:
  RecordReader(std::string_view text, int64_t first_line, const Dialect& dialect);

  std::optional<Record> Next();

  // What follows the last record yielded, and its line.
  std::string_view rest() const { return rest_; }
  int64_t line() const { return line_; }

 private:
  Dialect dialect_;
  std::string_view rest_;
  int64_t line_;
  bool has_quotes_;
};

// Yields the fields of one record.
class FieldReader {
 public:
  // `unescaped` holds the last field that had doubled quotes.
  FieldReader(std::string_view record, const Dialect& dialect, std::string& unescaped)
      : dialect_(dialect), next_(record.begin()), end_(record.end()), unescaped_(unescaped) {
    while (dialect.separator == ' ' && end_ != next_ && dialect.IsPadding(end_[-1])) --end_;
  }

  bool done() const { return done_; }

  // The next field without quotes and padding. Nothing if there is none or it is badly quoted.
  std::optional<std::string_view> Next();

  // False if Next would have failed.
  bool Skip(int count);

  // The fast way through most fields. Does nothing unless the next is a number and no more.
  bool NextPlainNumber(double& value) {
    const auto [stop, error] = fast_float::from_chars_advanced(
        next_, end_, value,
        fast_float::parse_options(fast_float::chars_format::general, dialect_.decimal_mark));
    if (error != std::errc() || (stop != end_ && *stop != dialect_.separator) ||
        dialect_.decimal_mark == dialect_.separator) {
      return false;
    }
    EndFieldAt(stop);
    return true;
  }

  // Why Next failed, if it was for the quotes.
  std::string_view quote_problem() const { return quote_problem_; }

 private:
  void EndFieldAt(const char* stop) {
    done_ = stop == end_;
    next_ = done_ ? stop : stop + 1;
  }

  std::optional<std::string_view> NextQuoted();

  Dialect dialect_;
  const char* next_;
  const char* end_;
  bool done_ = false;
  std::string& unescaped_;
  std::string_view quote_problem_;
};

}  // namespace muster
