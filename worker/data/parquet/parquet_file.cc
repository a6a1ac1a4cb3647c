#include "worker/data/parquet/parquet_file.h"

#include <exception>
#include <utility>

#include <arrow/memory_pool.h>
#include <parquet/file_reader.h>

#include "common/status.h"
#include "worker/data/columns.h"
#include "worker/data/files/arrow_file.h"
#include "worker/data/parquet/parquet_column.h"

namespace muster {
namespace {

using Source = std::shared_ptr<arrow::io::RandomAccessFile>;

// Throws, as all of the Parquet library does.
std::unique_ptr<parquet::ParquetFileReader> OpenReader(
    const Source& source, const std::shared_ptr<parquet::FileMetaData>& metadata) {
  // Arrow's own allocator keeps what is freed.
  parquet::ReaderProperties properties(arrow::system_memory_pool());
  properties.enable_buffered_stream();  // A page at a time, rather than a column chunk.
  properties.set_page_checksum_verification(true);
  return parquet::ParquetFileReader::Open(source, properties, metadata);
}

absl::Status Damaged(const std::string& path, const std::exception& error) {
  return InvalidArgument("%s cannot be read as Parquet: %s", path, error.what());
}

class ParquetFile final : public TableFile {
 public:
  ParquetFile(InputFile file, const Source& opened)
      : file_(std::move(file)), metadata_(OpenReader(opened, nullptr)->metadata()) {
    const parquet::SchemaDescriptor& schema = *metadata_->schema();
    header_ = {.has_names = true, .format = "Parquet"};
    for (int i = 0; i < schema.group_node()->field_count(); ++i) {
      const parquet::schema::Node& field = *schema.group_node()->field(i);
      header_.names.push_back(IsFrameIndex(field.name()) ? "" : field.name());
      leaves_.push_back(field.is_group() || field.is_repeated() ? -1 : schema.ColumnIndex(field));
    }
    int64_t first_line = 1;
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const int64_t num_rows = metadata_->RowGroup(group)->num_rows();
      if (num_rows <= 0) continue;
      blocks_.push_back({num_rows, group, group + 1, first_line});
      first_line += num_rows;
    }
  }

  const Header& header() const override { return header_; }
  bool is_columnar() const override { return true; }
  int64_t num_chunks() const override { return 0; }
  absl::StatusOr<ChunkSummary> Scan(int64_t, Scratch&) const override { return ChunkSummary(); }
  std::vector<Block> Blocks(std::span<const ChunkSummary>) const override { return blocks_; }

  Fault Read(const Block& block, const RowSet& rows, std::span<const Column> columns,
             const Sinks& sinks, Scratch&) const override {
    const absl::StatusOr<Source> opened = OpenForArrow(file_, Access::kRead);
    if (!opened.ok()) return {opened.status(), block.first_row};
    try {
      const auto file = OpenReader(*opened, metadata_);
      const auto group = file->RowGroup(block.begin);
      for (int i = 0; i < std::ssize(columns); ++i) {
        const int leaf = leaves_[columns[i].position];
        const std::string name = header_.Describe(columns[i].position);
        if (leaf < 0) {
          return {InvalidArgument("%s, %s: lists and records are not supported; --ignore leaves a "
                                  "column out of training",
                                  file_.path, name),
                  block.first_row};
        }
        const auto sink = [&](Piece piece) {
          piece.column = i;
          sinks.pieces(piece);
        };
        const Fault fault = DecodeColumn(*group->Column(leaf), columns[i], block, rows, sink);
        if (fault.status.ok()) continue;
        return {Annotate(fault.status, absl::StrFormat("%s, %s, %s", file_.path,
                                                       NameRow(block, fault.row), name)),
                fault.row};
      }
      return {};
    } catch (const std::exception& error) {
      return {Damaged(file_.path, error), block.first_row};
    }
  }

  std::string NameRow(const Block& block, int64_t row) const override {
    return absl::StrFormat("row %d", block.first_line + row - block.first_row);
  }

 private:
  InputFile file_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  Header header_;
  std::vector<int> leaves_;  // Parquet's number for each column, or -1 if it is nested.
  std::vector<Block> blocks_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableFile>> OpenParquetFile(const InputFile& file) {
  MUSTER_ASSIGN_OR_RETURN(const Source opened, OpenForArrow(file, Access::kPeek));
  try {
    return std::make_unique<ParquetFile>(file, opened);
  } catch (const std::exception& error) {
    return Damaged(file.path, error);
  }
}

}  // namespace muster
