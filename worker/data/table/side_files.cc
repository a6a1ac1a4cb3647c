#include "worker/data/table/side_files.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/status.h"
#include "worker/data/search/find_files.h"

namespace muster {
namespace {

std::vector<const Table::Part*> PartsWithRows(const Table& data) {
  std::vector<const Table::Part*> parts;
  for (const Table::Part& part : data.parts()) {
    if (part.num_rows > 0) parts.push_back(&part);
  }
  return parts;
}

absl::StatusOr<std::vector<InputFile>> FindSideFiles(const Table& data, std::string_view suffix) {
  std::vector<InputFile> files;
  std::string absent;
  for (const Table::Part* part : PartsWithRows(data)) {
    const absl::StatusOr<InputFile> file =
        FindSideFile(part->file, suffix, part->file.text != nullptr);
    if (absl::IsNotFound(file.status())) {
      if (absent.empty()) absent = part->file.path + std::string(suffix);
    } else {
      MUSTER_ASSIGN_OR_RETURN(files.emplace_back(), file);
    }
  }
  if (files.empty() || absent.empty()) return files;
  return InvalidArgument("%s is missing, though %s exists; every data file needs one, or none",
                         absent, files[0].path);
}

// The files with one suffix, as a table of `width` numbers a line.
class SideTable {
 public:
  static absl::StatusOr<SideTable> Open(const Table& data, std::string_view suffix, Content content,
                                        int width) {
    TableOptions options = data.options();
    options.files = {.block_bytes = options.files.block_bytes};
    MUSTER_ASSIGN_OR_RETURN(Table table, Table::Open(FindSideFiles(data, suffix), options));
    SideTable side(std::move(table));
    if (!side.exists()) return side;
    TableSchema schema;
    for (int i = 0; i < width; ++i) {
      side.columns_.push_back({i, content});
      schema.column_names.push_back(Header::DefaultName(i));
    }
    for (const Table::Part& part : side.table_.parts()) {
      const Header& header = part.reader->header();
      if (header.names.empty() || (std::ssize(header.names) == width && !header.is_sparse))
        continue;
      return InvalidArgument("%s must have %s on each line", part.file.path,
                             width == 1 ? "one number" : absl::StrFormat("%d numbers", width));
    }
    MUSTER_RETURN_IF_ERROR(side.table_.Index());
    MUSTER_RETURN_IF_ERROR(side.table_.Match(schema, side.columns_));
    return side;
  }

  bool exists() const { return !table_.parts().empty(); }
  const Table& table() const { return table_; }

  // By column, then row.
  absl::StatusOr<std::vector<double>> Read(const RowSet& rows) const {
    std::vector<double> values;
    MUSTER_RETURN_IF_ERROR(table_.Agree(table_.ReadInto(rows, columns_, values)));
    return values;
  }

  // For files with a line for each row of `data`. `noun` says what the lines are.
  absl::StatusOr<SideValues> ReadByRow(const Table& data, const RowSet& rows,
                                       std::string_view noun) const {
    if (!exists()) return SideValues();
    auto side = table_.parts().begin();
    for (const Table::Part* part : PartsWithRows(data)) {
      if (side->num_rows != part->num_rows) {
        return InvalidArgument("%s has %d %s, but %s has %d rows", side->file.path, side->num_rows,
                               noun, part->file.path, part->num_rows);
      }
      ++side;
    }
    MUSTER_ASSIGN_OR_RETURN(std::vector<double> values, Read(rows));
    return SideValues(std::move(values));
  }

 private:
  explicit SideTable(Table table) : table_(std::move(table)) {}

  Table table_;
  std::vector<Column> columns_;
};

}  // namespace

absl::StatusOr<SideValues> ReadWeightFiles(const Table& data, const RowSet& rows) {
  MUSTER_ASSIGN_OR_RETURN(const SideTable side,
                          SideTable::Open(data, kWeightSuffix, Content::kWeight, 1));
  return side.ReadByRow(data, rows, "weights");
}

absl::StatusOr<SideValues> ReadInitFiles(const Table& data, const RowSet& rows, int num_outputs) {
  MUSTER_ASSIGN_OR_RETURN(const SideTable side,
                          SideTable::Open(data, kInitSuffix, Content::kScore, num_outputs));
  return side.ReadByRow(data, rows, "lines of scores");
}

absl::StatusOr<SideValues> ReadQueryFiles(const Table& data) {
  MUSTER_ASSIGN_OR_RETURN(const SideTable side,
                          SideTable::Open(data, kQuerySuffix, Content::kQuerySize, 1));
  if (!side.exists()) return SideValues();
  MUSTER_ASSIGN_OR_RETURN(std::vector<double> sizes, side.Read({0, side.table().num_rows()}));
  auto next = sizes.begin();
  auto file = side.table().parts().begin();
  for (const Table::Part* part : PartsWithRows(data)) {
    const double total = std::accumulate(next, next + file->num_rows, 0.0);
    if (total != part->num_rows) {
      return InvalidArgument("the queries in %s have %.0f rows in all, but %s has %d",
                             file->file.path, total, part->file.path, part->num_rows);
    }
    next += (file++)->num_rows;
  }
  return SideValues(std::move(sizes));
}

}  // namespace muster
