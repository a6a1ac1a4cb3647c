#include "worker/data/parquet_file.h"

#include <algorithm>
#include <exception>
#include <type_traits>
#include <utility>

#include <arrow/memory_pool.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include "common/status.h"

namespace muster {
namespace {

constexpr int64_t kBatchRows = 8192;

// Throws, as all of the Parquet library does.
std::unique_ptr<parquet::ParquetFileReader> OpenReader(
    const std::string& path, const std::shared_ptr<parquet::FileMetaData>& metadata) {
  // Arrow's own allocator keeps what is freed.
  parquet::ReaderProperties properties(arrow::system_memory_pool());
  properties.enable_buffered_stream();  // A page at a time, rather than a column chunk.
  properties.set_page_checksum_verification(true);
  return parquet::ParquetFileReader::OpenFile(path, /*memory_map=*/false, properties, metadata);
}

absl::Status Damaged(const std::string& path, const std::exception& error) {
  return InvalidArgument("%s cannot be read as Parquet: %s", path, error.what());
}

// Decodes some rows of one column of a row group.
class ColumnDecoder {
 public:
  ColumnDecoder(const std::string& path, std::string column_name, Content content,
                const Block& block, const RowSet& rows)
      : path_(path),
        column_name_(std::move(column_name)),
        content_(content),
        block_(block),
        rows_(rows) {}

  Fault Decode(parquet::ColumnReader& reader, int column, const PieceSink& sink) {
    const parquet::LogicalType& type = *reader.descr()->logical_type();
    is_unsigned_ = type.is_int() && !static_cast<const parquet::IntLogicalType&>(type).is_signed();
    if (type.is_none() || type.is_int() || type.is_null() || type.is_string() || type.is_enum()) {
      switch (reader.type()) {
        case parquet::Type::BOOLEAN:
          return DecodeAs<parquet::BooleanType>(reader, column, sink);
        case parquet::Type::INT32:
          return DecodeAs<parquet::Int32Type>(reader, column, sink);
        case parquet::Type::INT64:
          return DecodeAs<parquet::Int64Type>(reader, column, sink);
        case parquet::Type::FLOAT:
          return DecodeAs<parquet::FloatType>(reader, column, sink);
        case parquet::Type::DOUBLE:
          return DecodeAs<parquet::DoubleType>(reader, column, sink);
        case parquet::Type::BYTE_ARRAY:
          if (content_ != Content::kClass) break;
          return DecodeAs<parquet::ByteArrayType>(reader, column, sink);
        default:
          break;
      }
    }
    const std::string name = type.is_none() ? TypeToString(reader.type()) : type.ToString();
    return {InvalidArgument("%s, %s: the type %s is not supported; %s", path_, column_name_,
                            name.substr(0, name.find('(')), TypeAdvice(content_)),
            block_.first_row};
  }

 private:
  template <typename Type>
  Fault DecodeAs(parquet::ColumnReader& untyped, int column, const PieceSink& sink) {
    auto& reader = static_cast<parquet::TypedColumnReader<Type>&>(untyped);
    const int64_t capacity = std::min(kBatchRows, block_.num_rows);
    const auto present = std::make_unique_for_overwrite<typename Type::c_type[]>(capacity);
    std::vector<int16_t> is_present(capacity, 1);  // Left alone for a column without nulls.
    std::vector<double> values(capacity);
    int64_t row = block_.first_row + reader.Skip(rows_[0] - block_.first_row);
    for (int64_t done = 0; done < rows_.size();) {
      int64_t num_present = 0;
      const int64_t count =
          reader.ReadBatch(capacity, is_present.data(), nullptr, present.get(), &num_present);
      if (count == 0) throw parquet::ParquetException("a column ends early");
      const RowSet wanted = rows_.Within(row, row + count);
      Vocabulary vocabulary;
      for (int64_t i = 0, next = 0, kept = 0; kept < wanted.size(); next += is_present[i++] != 0) {
        if (row + i != wanted[kept]) continue;
        const double value = is_present[i] ? Convert(present[next], row + i, vocabulary) : kMissing;
        if (!Allows(content_, value)) {
          return {InvalidArgument("%s: %s", Place(row + i), Objection(content_, value)), row + i};
        }
        values[kept++] = value;
      }
      sink({column, done, std::span(values).first(wanted.size()), vocabulary.words()});
      done += wanted.size();
      row += count;
    }
    return {};
  }

  template <typename Number>
  double Convert(Number number, int64_t row, Vocabulary& vocabulary) const {
    double value = number;
    if constexpr (std::is_integral_v<Number> && std::is_signed_v<Number>) {
      if (is_unsigned_) value = static_cast<std::make_unsigned_t<Number>>(number);
    }
    if (content_ != Content::kClass || !Allows(content_, value)) return value;
    return vocabulary.Code({reinterpret_cast<const char*>(&number), sizeof(number)},
                           [&] { return Word{FormatNumber(value), row, Place(row)}; });
  }

  double Convert(parquet::ByteArray bytes, int64_t row, Vocabulary& vocabulary) const {
    const std::string_view text(reinterpret_cast<const char*>(bytes.ptr), bytes.len);
    if (IsMissing(text)) return kMissing;
    return vocabulary.Code(text, [&] { return Word{std::string(text), row, Place(row)}; });
  }

  std::string Place(int64_t row) const {
    return absl::StrFormat("%s, row %d, %s", path_, block_.first_line + row - block_.first_row,
                           column_name_);
  }

  const std::string& path_;
  std::string column_name_;
  Content content_;
  const Block& block_;
  const RowSet& rows_;
  bool is_unsigned_ = false;
};

class ParquetFile final : public TableFile {
 public:
  explicit ParquetFile(std::string path)
      : path_(std::move(path)), metadata_(OpenReader(path_, nullptr)->metadata()) {
    const parquet::SchemaDescriptor& schema = *metadata_->schema();
    header_.has_names = true;
    for (int i = 0; i < schema.group_node()->field_count(); ++i) {
      const parquet::schema::Node& field = *schema.group_node()->field(i);
      header_.names.push_back(field.name().starts_with("__index_level_") ? "" : field.name());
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
             const PieceSink& sink, Scratch&) const override {
    try {
      const auto file = OpenReader(path_, metadata_);
      const auto group = file->RowGroup(block.begin);
      for (int i = 0; i < std::ssize(columns); ++i) {
        const auto [position, content] = columns[i];
        const std::string name = header_.Describe(position);
        if (leaves_[position] < 0) {
          return {InvalidArgument("%s, %s: lists and records are not supported; %s", path_, name,
                                  TypeAdvice(content)),
                  block.first_row};
        }
        ColumnDecoder decoder(path_, name, content, block, rows);
        Fault fault = decoder.Decode(*group->Column(leaves_[position]), i, sink);
        if (!fault.status.ok()) return fault;
      }
      return {};
    } catch (const std::exception& error) {
      return {Damaged(path_, error), block.first_row};
    }
  }

 private:
  std::string path_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  Header header_;
  std::vector<int> leaves_;  // Parquet's number for each column, or -1 if it is nested.
  std::vector<Block> blocks_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableFile>> OpenParquetFile(const InputFile& file) {
  try {
    return std::make_unique<ParquetFile>(file.path);
  } catch (const std::exception& error) {
    return Damaged(file.path, error);
  }
}

}  // namespace muster
