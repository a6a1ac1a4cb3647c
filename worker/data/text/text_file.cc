#include "worker/data/text/text_file.h"

#include <algorithm>
#include <utility>

#include "common/status.h"
#include "worker/data/text/layout.h"
#include "worker/data/text/libsvm.h"
#include "worker/data/text/records.h"
#include "worker/data/text/row_parser.h"

namespace muster {
namespace {

// The layout is detected from at least this many bytes and lines.
constexpr int64_t kHeadBytes = 64 << 10;
constexpr int64_t kHeadLines = 32;

// A block and its values should fit a core's cache, but wide tables need enough rows in a block to
// make a visit to each column worthwhile.
constexpr int64_t kMinBlockBytes = 256 << 10;
constexpr int64_t kMaxBlockBytes = 8 << 20;
constexpr int64_t kBlockLines = 256;

int64_t CountLines(std::string_view text) {
  return std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

class TextFile final : public TableFile {
 public:
  TextFile(InputFile file, TextLayout layout, int64_t chunk_bytes)
      : file_(std::move(file)), layout_(std::move(layout)), chunk_bytes_(chunk_bytes) {}

  const Header& header() const override { return layout_.header; }

  int64_t num_chunks() const override {
    return (file_.size - layout_.data_offset + chunk_bytes_ - 1) / chunk_bytes_;
  }

  absl::StatusOr<ChunkSummary> Scan(int64_t chunk, Scratch& scratch) const override {
    // A later chunk takes in the byte before it, to see whether a line starts at its first.
    const int64_t lead = chunk > 0 ? 1 : 0;
    const int64_t offset = layout_.data_offset + chunk * chunk_bytes_ - lead;
    const size_t last = lead + chunk_bytes_ - 1;
    const char newline = layout_.dialect.newline;
    for (int64_t extra = chunk_bytes_ / 32 + 1;; extra = std::min(4 * extra, kMaxRecordBytes)) {
      MUSTER_ASSIGN_OR_RETURN(const std::string_view text,
                              file_.Read(offset, last + 1 + extra, scratch.bytes));
      const size_t previous_end = text.substr(0, last).find(newline);
      if (lead > 0 && previous_end == text.npos) return ScanLines({}, offset, layout_.dialect);
      const size_t begin = lead > 0 ? previous_end + 1 : 0;
      const size_t end = text.find(newline, last);
      if (end != text.npos || offset + std::ssize(text) == file_.size) {
        const std::string_view lines = end == text.npos ? text : text.substr(0, end + 1);
        ChunkSummary summary = ScanLines(lines.substr(begin), offset + begin, layout_.dialect);
        if (layout_.dialect.is_libsvm) CountEntries(lines.substr(begin), newline, summary);
        return summary;
      }
      if (extra == kMaxRecordBytes) return TooLong();
    }
  }

  std::vector<Block> Blocks(std::span<const ChunkSummary> chunks) const override {
    std::vector<Block> blocks;
    int64_t line = layout_.data_line;
    bool in_quotes = false;
    for (const ChunkSummary& chunk : chunks) {
      const ChunkSummary::Records& records = chunk.records[in_quotes];
      if (records.count > 0) {
        if (!blocks.empty()) blocks.back().end = records.first_offset;
        blocks.push_back({.num_rows = records.count,
                          .begin = records.first_offset,
                          .end = file_.size,
                          .first_line = line + records.first_line});
      }
      line += chunk.num_lines;
      in_quotes = records.ends_in_quotes;
    }
    return blocks;
  }

  Fault Read(const Block& block, const RowSet& rows, std::span<const Column> columns,
             const Sinks& sinks, Scratch& scratch) const override {
    if (layout_.dialect.is_libsvm) {
      return Parse(block, rows, LibSvmParser(file_.path, columns, rows, scratch), sinks, scratch);
    }
    return Parse(block, rows, RowParser(file_.path, layout_, columns, rows, scratch), sinks,
                 scratch);
  }

  std::string NameRow(const Block& block, int64_t row) const override {
    std::string buffer;
    RecordReader records(ReadBlock(block, buffer).value_or(""), block.first_line, layout_.dialect);
    for (int64_t skipped = block.first_row; skipped < row; ++skipped) records.Next();
    return absl::StrFormat("line %d",
                           records.Next().value_or(Record{.line = block.first_line}).line);
  }

 private:
  absl::StatusOr<std::string_view> ReadBlock(const Block& block, std::string& buffer) const {
    // A quote that is left open makes a block of the rest of the file.
    return file_.Read(block.begin,
                      std::min(block.end - block.begin, chunk_bytes_ + kMaxRecordBytes), buffer);
  }

  template <typename Parser>
  Fault Parse(const Block& block, const RowSet& rows, Parser parser, const Sinks& sinks,
              Scratch& scratch) const {
    const absl::StatusOr<std::string_view> text = ReadBlock(block, scratch.bytes);
    if (!text.ok()) return {text.status(), rows[0]};

    RecordReader records(*text, block.first_line, layout_.dialect);
    int64_t row = block.first_row;
    for (int64_t index = 0; index < rows.size(); ++row) {
      const std::optional<Record> record = records.Next();
      if (!record) return {file_.Changed(), row};
      if (row != rows[index]) continue;
      if (absl::Status status = parser.Parse(*record, index++); !status.ok()) return {status, row};
      if (records.rest().empty() && std::ssize(*text) < block.end - block.begin)
        return {TooLong(), row};
    }
    parser.Deliver(sinks);
    return {};
  }

  absl::Status TooLong() const {
    return InvalidArgument("%s has a row longer than the limit of %d MiB", file_.path,
                           kMaxRecordBytes >> 20);
  }

  InputFile file_;
  TextLayout layout_;
  int64_t chunk_bytes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableFile>> OpenTextFile(const InputFile& file,
                                                        const FileOptions& options) {
  std::string buffer;
  std::string_view head;
  int64_t num_lines = 0;
  for (int64_t length = kHeadBytes;
       length <= kMaxRecordBytes && std::ssize(head) < file.size && num_lines < kHeadLines;
       length *= 2) {
    MUSTER_ASSIGN_OR_RETURN(head, file.Read(0, length, buffer, Access::kPeek));
    if (head.find('\0') != head.npos) {
      return InvalidArgument("%s is neither UTF-8 text nor Parquet", file.path);
    }
    num_lines = CountLines(head);
  }
  absl::StatusOr<TextLayout> layout = DetectLayout(head, std::ssize(head) == file.size, options);
  MUSTER_RETURN_IF_ERROR(Annotate(layout.status(), file.path));
  layout->dialect.keeps_empty_rows =
      !layout->header.is_sparse && options.keeps_empty_rows(layout->header);

  const int64_t line_bytes = std::ssize(head) / (num_lines + 1);
  const int64_t chunk_bytes = options.block_bytes > 0 ? options.block_bytes
                                                      : std::clamp(kBlockLines * line_bytes,
                                                                   kMinBlockBytes, kMaxBlockBytes);
  return std::make_unique<TextFile>(file, *std::move(layout), chunk_bytes);
}

}  // namespace muster
