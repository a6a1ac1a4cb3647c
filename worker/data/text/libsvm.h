// LibSVM text: `label qid:id index:value index:value # comment`, of which any part may be left out.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "worker/data/formats/table_file.h"
#include "worker/data/text/layout.h"
#include "worker/data/text/records.h"

namespace muster {

inline constexpr int kIndexLimit = 100'000'000;

// If the start of a file is LibSVM, completes `layout`, of which the newline is known.
bool DetectLibSvm(std::string_view head, bool is_whole_file, TextLayout& layout);

// Sets the summary's numbers of entries and indices, for whole lines. Leaves faults to the parser.
void CountEntries(std::string_view lines, char newline, ChunkSummary& summary);

// As RowParser. `columns` are the label, the query id, both or neither.
class LibSvmParser {
 public:
  LibSvmParser(const std::string& path, std::span<const Column> columns, const RowSet& rows,
               Scratch& scratch);

  absl::Status Parse(const Record& record, int64_t index);
  void Deliver(const Sinks& sinks) const;

 private:
  absl::Status ParseLine(std::string_view line, int64_t index);
  absl::Status ParseEntries(std::string_view text, uint32_t row);
  absl::Status CheckNoRepeats(size_t first_entry) const;

  const std::string& path_;
  std::span<const Column> columns_;
  int64_t num_rows_;
  std::vector<CellReader> readers_;
  std::vector<double>& values_;  // By column, then row.
  std::vector<Entry>& entries_;
};

}  // namespace muster
