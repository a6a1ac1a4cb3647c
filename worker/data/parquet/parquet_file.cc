#include "worker/data/parquet/parquet_file.h"

#include <exception>
#include <utility>

#include "common/status.h"
#include "worker/data/arrow/load.h"
#include "worker/data/cells/typed_cells.h"
#include "worker/data/files/arrow_source.h"
#include "worker/data/formats/listed_file.h"
#include "worker/data/formats/matching.h"

namespace muster {
namespace {

using arrow_module::ParquetReader;

absl::Status Damaged(const std::string& path, const std::exception& error) {
  return InvalidArgument("%s cannot be read as Parquet: %s", path, error.what());
}

// Turns the cells of one column into pieces.
class PieceMaker final : public arrow_module::CellSink {
 public:
  PieceMaker(const Column& column, int index, const PieceSink& sink)
      : column_(column), index_(index), sink_(sink) {}

  bool keeps_numbers() const override { return cells_.keeps_numbers(); }
  bool Keeps(std::span<const double> numbers) const override { return cells_.Keeps(numbers); }
  std::optional<double> Number(double number) override { return cells_.Number(number); }
  std::optional<double> Text(std::string_view text) override { return cells_.Text(text); }
  std::optional<double> Time(double seconds) override { return cells_.Time(seconds); }
  std::optional<double> Days(int64_t days) override { return cells_.Days(days); }
  std::optional<double> Ticks(int64_t ticks, int64_t per_second) override {
    return cells_.Ticks(ticks, per_second);
  }
  void RefuseType(std::string_view type) override { cells_.Refuse(UnsupportedType(type)); }

  void EndBatch(std::span<const double> values, bool holds_times) override {
    sink_({index_, done_, values, &cells_.words(), holds_times});
    done_ += std::ssize(values);
    cells_ = TypedCells(column_);
  }

  const std::string& objection() const { return cells_.objection(); }

 private:
  const Column& column_;
  int index_;
  const PieceSink& sink_;
  TypedCells cells_{column_};
  int64_t done_ = 0;
};

Header HeaderOf(const ParquetReader& reader) {
  Header header = {.has_names = true, .format = "Parquet"};
  for (const ParquetReader::Field& field : reader.Fields()) {
    header.names.push_back(IsFrameIndex(field.name) ? "" : field.name);
  }
  return header;
}

std::vector<Block> BlocksOf(const ParquetReader& reader) {
  const std::vector<int64_t> rows = reader.RowsByGroup();
  std::vector<Block> blocks;
  for (int64_t group = 0, first_line = 1; group < std::ssize(rows); ++group) {
    if (rows[group] <= 0) continue;
    blocks.push_back({rows[group], group, group + 1, first_line});
    first_line += rows[group];
  }
  return blocks;
}

class ParquetFile final : public ListedFile {
 public:
  ParquetFile(InputFile file, std::unique_ptr<ParquetReader> reader)
      : ListedFile(HeaderOf(*reader), BlocksOf(*reader)),
        file_(std::move(file)),
        fields_(reader->Fields()),
        reader_(std::move(reader)) {}

  bool is_columnar() const override { return true; }

  Fault Read(const Block& block, const RowSet& rows, std::span<const Column> columns,
             const Sinks& sinks, Scratch&) const override {
    for (int i = 0; i < std::ssize(columns); ++i) {
      PieceMaker cells(columns[i], i, sinks.pieces);
      if (Fault fault = ReadField(block, rows, columns[i].position, cells); !fault.status.ok()) {
        return fault;
      }
    }
    return {};
  }

 private:
  Fault ReadField(const Block& block, const RowSet& rows, int field, PieceMaker& cells) const {
    if (fields_[field].is_nested) {
      return {InvalidArgument("%s, %s: lists and records are not supported; --ignore leaves a "
                              "column out of training",
                              file_.path, header().Describe(field)),
              block.first_row};
    }
    absl::StatusOr<arrow_module::Source> source = OpenForArrow(file_, Access::kRead);
    if (!source.ok()) return {source.status(), block.first_row};
    try {
      const std::optional<int64_t> refused = reader_->Decode(
          *std::move(source), static_cast<int>(block.begin), field, block.first_row, rows, cells);
      if (!refused) return {};
      return {InvalidArgument("%s, %s, %s: %s", file_.path, NameRow(block, *refused),
                              header().Describe(field), cells.objection()),
              *refused};
    } catch (const std::exception& error) {
      return {Damaged(file_.path, error), block.first_row};
    }
  }

  InputFile file_;
  std::vector<ParquetReader::Field> fields_;
  std::unique_ptr<ParquetReader> reader_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableFile>> OpenParquetFile(const InputFile& file) {
  MUSTER_ASSIGN_OR_RETURN(const auto* arrow, arrow_module::Load());
  MUSTER_ASSIGN_OR_RETURN(arrow_module::Source source, OpenForArrow(file, Access::kPeek));
  try {
    return std::make_unique<ParquetFile>(file, arrow->open_parquet(std::move(source)));
  } catch (const std::exception& error) {
    return Damaged(file.path, error);
  }
}

}  // namespace muster
