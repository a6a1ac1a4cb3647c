#include "worker/data/feature_reader.h"

#include <array>
#include <utility>

#include "common/status.h"
#include "worker/data/formats/matching.h"
#include "worker/data/search/find_files.h"
#include "worker/data/table/feature_windows.h"

namespace muster {

struct FeatureReader::State {
  State(Table opened, const TableSchema& schema)
      : table(std::move(opened)),
        features(schema),
        windows(table, features.columns(), {0, table.num_rows()}) {}

  Table table;
  EncodedFeatures features;
  FeatureWindows windows;
};

FeatureReader::FeatureReader(std::unique_ptr<State> state) : state_(std::move(state)) {}
FeatureReader::FeatureReader(FeatureReader&&) noexcept = default;
FeatureReader::~FeatureReader() = default;

absl::StatusOr<FeatureReader> FeatureReader::Open(const std::vector<std::string>& paths,
                                                  const TableSchema& schema) {
  TableOptions options;
  ExpectSchema(schema, options.files);
  // With no label to show that it is a row, a row of missing values is nothing but separators.
  options.files.keeps_empty_rows = [&schema](const Header& header) {
    return schema.label_column < 0 ||
           !MatchColumns(schema, header, std::array{Column{schema.label_column}}).ok();
  };
  return Of(Table::Open(FindDataFiles(paths, DataRoots::Anywhere()), options), schema);
}

absl::StatusOr<FeatureReader> FeatureReader::Open(const MemoryTable& rows,
                                                  const TableSchema& schema) {
  return Of(Table::Open(rows, {}), schema);
}

absl::StatusOr<FeatureReader> FeatureReader::Of(absl::StatusOr<Table> opened,
                                                const TableSchema& schema) {
  MUSTER_ASSIGN_OR_RETURN(Table table, std::move(opened));
  MUSTER_RETURN_IF_ERROR(table.Match(schema, FeatureColumns(schema)));
  MUSTER_RETURN_IF_ERROR(table.Index());
  return FeatureReader(std::make_unique<State>(std::move(table), schema));
}

int64_t FeatureReader::num_rows() const { return state_->table.num_rows(); }

int64_t FeatureReader::FirstRowOf(size_t batch) const { return state_->windows.FirstRowOf(batch); }

std::vector<std::string> FeatureReader::files() const {
  std::vector<std::string> paths;
  for (const Table::Part& part : state_->table.parts()) paths.push_back(part.file.path);
  return paths;
}

absl::StatusOr<size_t> FeatureReader::NextWindow() {
  MUSTER_RETURN_IF_ERROR(state_->windows.Next().status);
  return state_->windows.num_batches();
}

void FeatureReader::VisitBatch(size_t index,
                               const std::function<void(const FeatureBatch&)>& visit) const {
  state_->windows.Visit(index, visit);
}

}  // namespace muster
