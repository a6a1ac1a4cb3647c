#include <utility>

#include <parquet/file_reader.h>

#include "worker/data/arrow/module/entries.h"
#include "worker/data/arrow/module/parquet_column.h"
#include "worker/data/arrow/module/source_file.h"

namespace muster::arrow_module {
namespace {

std::unique_ptr<parquet::ParquetFileReader> OpenFile(
    Source source, const std::shared_ptr<parquet::FileMetaData>& metadata) {
  // Arrow's own allocator keeps what is freed.
  parquet::ReaderProperties properties(arrow::system_memory_pool());
  properties.enable_buffered_stream();  // A page at a time, rather than a column chunk.
  properties.set_page_checksum_verification(true);
  return parquet::ParquetFileReader::Open(std::make_shared<SourceFile>(std::move(source)),
                                          properties, metadata);
}

class Reader final : public ParquetReader {
 public:
  explicit Reader(Source source) : metadata_(OpenFile(std::move(source), nullptr)->metadata()) {}

  std::vector<Field> Fields() const override {
    std::vector<Field> fields(root().field_count());
    for (int i = 0; i < std::ssize(fields); ++i) {
      const parquet::schema::Node& node = *root().field(i);
      fields[i] = {node.name(), node.is_group() || node.is_repeated()};
    }
    return fields;
  }

  std::vector<int64_t> RowsByGroup() const override {
    std::vector<int64_t> rows(metadata_->num_row_groups());
    for (int i = 0; i < std::ssize(rows); ++i) rows[i] = metadata_->RowGroup(i)->num_rows();
    return rows;
  }

  std::optional<int64_t> Decode(Source source, int group, int field, int64_t first_row,
                                const RowSet& rows, CellSink& cells) const override {
    const auto file = OpenFile(std::move(source), metadata_);
    const int leaf = metadata_->schema()->ColumnIndex(*root().field(field));
    return DecodeColumn(*file->RowGroup(group)->Column(leaf), first_row, rows, cells);
  }

 private:
  const parquet::schema::GroupNode& root() const { return *metadata_->schema()->group_node(); }

  std::shared_ptr<parquet::FileMetaData> metadata_;
};

}  // namespace

std::unique_ptr<ParquetReader> OpenParquet(Source source) {
  return std::make_unique<Reader>(std::move(source));
}

}  // namespace muster::arrow_module
