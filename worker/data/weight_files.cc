#include "worker/data/weight_files.h"

#include <algorithm>
#include <array>

#include "common/status.h"

namespace muster {
namespace {

// One for each part that has rows, or none at all.
absl::StatusOr<std::vector<InputFile>> FindWeightFiles(const Table& data) {
  std::vector<InputFile> files;
  std::string absent;
  for (const Table::Part& part : data.parts()) {
    if (part.num_rows == 0) continue;
    const std::string path = part.file.path + std::string(kWeightSuffix);
    const absl::StatusOr<InputFile> file = FindFile(path);
    if (absl::IsNotFound(file.status())) {
      if (absent.empty()) absent = path;
    } else {
      MUSTER_ASSIGN_OR_RETURN(files.emplace_back(), file);
    }
  }
  if (files.empty() || absent.empty()) return files;
  return InvalidArgument("%s is missing, though %s exists; every file needs weights, or none",
                         absent, files[0].path);
}

absl::Status CheckShapes(const Table& data, const Table& weights) {
  auto next = weights.parts().begin();
  for (const Table::Part& part : data.parts()) {
    if (part.num_rows == 0) continue;
    const Table::Part& side = *next++;
    if (side.reader->header().names.size() > 1) {
      return InvalidArgument("%s must have one number on each line", side.file.path);
    }
    if (side.num_rows != part.num_rows) {
      return InvalidArgument("%s has %d weights, but %s has %d rows", side.file.path, side.num_rows,
                             part.file.path, part.num_rows);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<double>> ReadWeightFiles(const Table& data, const RowSet& rows,
                                                    const TableOptions& options) {
  MUSTER_ASSIGN_OR_RETURN(Table table, Table::Open(FindWeightFiles(data), options));
  if (table.parts().empty()) return std::vector<double>();
  MUSTER_RETURN_IF_ERROR(table.Index());
  MUSTER_RETURN_IF_ERROR(CheckShapes(data, table));
  constexpr std::array kColumns = {Column{0, Content::kWeight}};
  MUSTER_RETURN_IF_ERROR(table.Match({.column_names = {"weight"}}, kColumns));
  std::vector<double> weights(rows.size());
  MUSTER_RETURN_IF_ERROR(table.Read(rows, kColumns, [&](const Piece& piece) {
    std::ranges::copy(piece.values, weights.begin() + piece.first);
  }));
  return weights;
}

}  // namespace muster
