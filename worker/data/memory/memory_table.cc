#include "worker/data/memory/memory_table.h"

#include <algorithm>

#include "common/status.h"
#include "worker/data/formats/matching.h"

namespace muster {
namespace {

Header HeaderOfColumns(const MemoryTable& table) {
  Header header{.has_names = !table.names.empty(), .names = table.names, .format = "in memory"};
  header.names.resize(table.columns.size());
  for (size_t i = 0; i < header.names.size(); ++i) {
    std::string& name = header.names[i];
    if (name.empty()) name = Header::DefaultName(i);
    if (IsFrameIndex(name)) name.clear();
  }
  return header;
}

absl::Status CheckSparse(const SparseRows& sparse, int64_t num_rows) {
  const int64_t num_entries = std::min(std::ssize(sparse.indices), sparse.values->size());
  if (std::ssize(sparse.starts) == num_rows + 1 && sparse.starts.front() >= 0 &&
      std::ranges::is_sorted(sparse.starts) && sparse.starts.back() <= num_entries) {
    return absl::OkStatus();
  }
  return InvalidArgument("the sparse matrix is damaged: its rows do not follow each other");
}

absl::Status WrongWidth(int64_t width, const TableSchema& schema) {
  return InvalidArgument("%d columns, but the training data has %d features", width,
                         schema.feature_columns.size());
}

}  // namespace

absl::Status MemoryTable::Check() const {
  if (sparse ? sparse->width == 0 : columns.empty()) return InvalidArgument("there are no columns");
  if (sparse) MUSTER_RETURN_IF_ERROR(CheckSparse(*sparse, num_rows));
  absl::Status status;
  const auto check = [&](const SharedColumn& column, std::string_view noun) {
    if (!column || column->size() == num_rows) return;
    status.Update(InvalidArgument("there are %d rows, but %d %s", num_rows, column->size(), noun));
  };
  for (const SharedColumn& column : columns) check(column, "values in one of the columns");
  check(label, "labels");
  check(weight, "weights");
  check(query, "query ids");
  for (const SharedColumn& scores : initial_scores) check(scores, "initial scores");
  return status;
}

Header MemoryTable::MakeHeader() const {
  if (sparse) return {.names = {"label"}, .is_sparse = true, .format = "a sparse matrix"};
  Header header = HeaderOfColumns(*this);
  if (label) {
    header.names.push_back(header.has_names ? LabelColumn() : Header::DefaultName(columns.size()));
  }
  return header;
}

std::string MemoryTable::LabelColumn() const {
  if (names.empty()) return std::to_string(columns.size());
  std::string unused = "label";
  while (std::ranges::count(names, unused) > 0) unused += '_';
  return unused;
}

std::vector<std::string> MemoryTable::Describe() const {
  std::vector<std::string> facts = {
      sparse ? absl::StrFormat("%d sparse columns", sparse->width)
             : absl::StrFormat("%d columns", columns.size()),
      label ? "labels" : "no labels", weight ? "weights" : "no weights",
      query ? "query ids" : "no query ids",
      absl::StrFormat("%d initial scores a row", initial_scores.size())};
  const Header header = HeaderOfColumns(*this);
  for (int i = 0; i < std::ssize(columns); ++i) {
    facts.push_back(header.Describe(i) +
                    (columns[i]->traits().is_categorical ? " of a categorical type" : ""));
  }
  return facts;
}

absl::StatusOr<std::vector<int>> MemoryTable::Match(const TableSchema& schema,
                                                    std::span<const Column> needed) const {
  const int64_t num_unlabelled = std::ssize(UnlabelledColumns(schema));
  if (sparse) {
    if (sparse->width == num_unlabelled) return std::vector<int>();
    return WrongWidth(sparse->width, schema);
  }
  std::vector<Column> inside(needed.begin(), needed.end());
  const auto is_label = [&](const Column& column) {
    return column.position == schema.label_column;
  };
  if (label) std::erase_if(inside, is_label);
  // A file may have a label that nobody asked for. In an array, one column more is a mistake.
  const Header header = HeaderOfColumns(*this);
  const int64_t width = std::ssize(columns) - std::ranges::count(header.names, "");
  if (!(schema.has_names && header.has_names) && std::ranges::none_of(inside, is_label) &&
      width != num_unlabelled && width != std::ssize(schema.feature_columns)) {
    return WrongWidth(width, schema);
  }
  MUSTER_ASSIGN_OR_RETURN(std::vector<int> positions, MatchColumns(schema, header, inside));
  if (label) positions[schema.label_column] = static_cast<int>(columns.size());
  return positions;
}

}  // namespace muster
