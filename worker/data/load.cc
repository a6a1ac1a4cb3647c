#include "worker/data/load.h"

#include <malloc.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "common/status.h"
#include "worker/data/binner.h"
#include "worker/data/classes.h"
#include "worker/data/columns.h"
#include "worker/data/sample.h"
#include "worker/data/table.h"
#include "worker/data/weight_files.h"

namespace muster {
namespace {

absl::Status CheckParams(const BinningParams& params) {
  if (params.max_bin < 2 || params.max_bin > kByteBins) {
    return InvalidArgument("max_bin is %d, but must be from 2 to %d", params.max_bin, kByteBins);
  }
  if (params.bin_construct_sample_cnt < 1) {
    return InvalidArgument("bin_construct_sample_cnt must be positive");
  }
  return absl::OkStatus();
}

// A column that the first file lacks would otherwise go unused without a word.
absl::Status CheckNoExtraColumns(const Table& table, const Table::Part& first) {
  for (const Table::Part& part : table.parts()) {
    const Header& header = part.reader->header();
    std::vector<std::string> unused = header.has_names ? header.names : std::vector<std::string>();
    for (const int position : part.positions) {
      if (position >= 0 && header.has_names) unused[position].clear();
    }
    for (const std::string& name : unused) {
      if (name.empty()) continue;
      return InvalidArgument("%s has a column %s, but %s has none", part.file.path, Quoted(name),
                             first.file.path);
    }
  }
  return absl::OkStatus();
}

class Loader {
 public:
  Loader(const DataSource& source, const LoadOptions& options, Communicator& world)
      : source_(source),
        options_(options),
        peers_(world),
        table_options_{peers_, {.block_bytes = options.block_bytes}, options.interrupted} {}

  absl::StatusOr<Dataset> Load() && {
    MUSTER_RETURN_IF_ERROR(CheckParams(options_.binning));
    std::vector<std::string>& known_names = table_options_.files.known_names;
    known_names = source_.ignore;
    known_names.insert(known_names.end(), {source_.label, source_.weight});
    std::erase_if(known_names, [](const std::string& name) { return ParseCell(name).has_value(); });
    MUSTER_ASSIGN_OR_RETURN(Table train, Open(source_.train));
    MUSTER_RETURN_IF_ERROR(ChooseColumns(train));

    // A wrong path or header is reported before the long work starts.
    if (data_.schema.has_names) known_names = data_.schema.column_names;
    std::vector<Table> valid;
    for (const std::string& path : source_.valid) {
      MUSTER_ASSIGN_OR_RETURN(Table table, Open({path}));
      MUSTER_RETURN_IF_ERROR(valid.emplace_back(std::move(table)).Match(data_.schema, columns_));
    }

    MUSTER_RETURN_IF_ERROR(Index(train, options_.row_blocks));
    MUSTER_RETURN_IF_ERROR(ChooseBins(train));
    malloc_trim(0);  // The sample's memory.
    MUSTER_ASSIGN_OR_RETURN(data_.train, ReadShard(train, options_.row_block, options_.row_blocks));
    for (Table& table : valid) {
      MUSTER_RETURN_IF_ERROR(Index(table, peers_.size()));
      MUSTER_ASSIGN_OR_RETURN(data_.valid.emplace_back(),
                              ReadShard(table, peers_.rank(), peers_.size()));
    }
    return std::move(data_);
  }

 private:
  int num_features() const { return static_cast<int>(data_.schema.feature_columns.size()); }

  absl::StatusOr<Table> Open(const std::vector<std::string>& paths) const {
    absl::StatusOr<std::vector<InputFile>> files = FindDataFiles(paths);
    if (files.ok()) std::ranges::sort(*files, {}, &InputFile::path);
    return Table::Open(files, table_options_);
  }

  absl::Status ChooseColumns(Table& train) {
    MUSTER_ASSIGN_OR_RETURN(const Table::Part* first, train.FirstWithColumns());
    absl::StatusOr<ColumnRoles> roles = AssignRoles(first->reader->header(), source_);
    MUSTER_RETURN_IF_ERROR(Annotate(roles.status(), first->file.path));
    data_.schema = std::move(roles->schema);
    columns_ = FeatureColumns(data_.schema);
    const bool has_classes = options_.label_kind == LabelKind::kTwoClasses;
    columns_.push_back(
        {data_.schema.label_column, has_classes ? Content::kClass : Content::kLabel});
    if (roles->weight_column) columns_.push_back({*roles->weight_column, Content::kWeight});
    last_may_be_padding_ = first->reader->header().last_may_be_padding;
    MUSTER_RETURN_IF_ERROR(train.Match(data_.schema, columns_));
    return CheckNoExtraColumns(train, *first);
  }

  static absl::Status Index(Table& table, int num_shards) {
    MUSTER_RETURN_IF_ERROR(table.Index());
    if (table.num_rows() == 0) return table.NoRows();
    if (table.num_rows() > int64_t{std::numeric_limits<int32_t>::max()} * num_shards) {
      return InvalidArgument("%d rows need more than %d row blocks, which hold under 2^31 each",
                             table.num_rows(), num_shards);
    }
    return absl::OkStatus();
  }

  absl::Status ChooseBins(const Table& train) {
    absl::StatusOr<std::vector<FeatureBins>> bins =
        FindBinsFromSample(train, std::span(columns_).first(num_features()), options_);
    if (absl::IsInvalidArgument(bins.status())) {
      // An earlier fault may be in a row or column that was not sampled.
      const RowSet rows = RowSet::Part(train.num_rows(), peers_.rank(), peers_.size());
      MUSTER_RETURN_IF_ERROR(train.Read(rows, columns_, [](const Piece&) {}));
    }
    MUSTER_ASSIGN_OR_RETURN(data_.features, std::move(bins));
    if (last_may_be_padding_) DropPadding();
    for (const FeatureBins& feature : data_.features) binners_.emplace_back(feature);
    return absl::OkStatus();
  }

  // A last column that the sample also finds empty is no column.
  void DropPadding() {
    TableSchema& schema = data_.schema;
    if (num_features() == 1 || data_.features.back().num_bins() > 1 ||
        schema.feature_columns.back() + 1 != std::ssize(schema.column_names)) {
      return;
    }
    columns_.erase(columns_.begin() + num_features() - 1);
    data_.features.pop_back();
    schema.feature_columns.pop_back();
    schema.column_names.pop_back();
  }

  absl::StatusOr<Shard> ReadShard(const Table& table, int part, int num_parts) {
    const RowSet rows = RowSet::Part(table.num_rows(), part, num_parts);
    Shard shard{.first_row = rows[0], .num_rows = rows.size(), .table_rows = table.num_rows()};
    shard.columns.resize(num_features());
    for (BinColumn& column : shard.columns) column.bytes.resize(rows.size());
    shard.labels.resize(rows.size());
    if (source_.weight.empty()) {
      MUSTER_ASSIGN_OR_RETURN(shard.weights, ReadWeightFiles(table, rows, table_options_));
    } else {
      shard.weights.resize(rows.size());
    }

    ClassCollector classes;
    MUSTER_RETURN_IF_ERROR(table.Read(rows, columns_, [&](const Piece& piece) {
      switch (columns_[piece.column].content) {
        case Content::kFeature:
          binners_[piece.column].Bin(piece.values,
                                     shard.columns[piece.column].bytes.data() + piece.first);
          break;
        case Content::kClass:
          classes.Add(piece, shard.labels.data() + piece.first);
          break;
        case Content::kLabel:
          std::ranges::copy(piece.values, shard.labels.begin() + piece.first);
          break;
        case Content::kWeight:
          std::ranges::copy(piece.values, shard.weights.begin() + piece.first);
          break;
      }
    }));
    if (options_.label_kind == LabelKind::kTwoClasses) {
      MUSTER_RETURN_IF_ERROR(classes.Settle(peers_, data_.schema.class_names, shard.labels));
    }
    MUSTER_RETURN_IF_ERROR(CheckSomeRowCounts(table, shard));
    return shard;
  }

  absl::Status CheckSomeRowCounts(const Table& table, const Shard& shard) const {
    const bool some_row_counts = std::ranges::count(shard.weights, 0) < shard.num_rows;
    MUSTER_ASSIGN_OR_RETURN(const std::vector<char> votes,
                            peers_.Gather(std::vector<char>(some_row_counts ? 1 : 0)));
    if (!votes.empty()) return absl::OkStatus();
    return InvalidArgument("%s: every row's weight is zero", table.parts()[0].file.path);
  }

  const DataSource& source_;
  const LoadOptions& options_;
  Peers peers_;
  TableOptions table_options_;
  std::vector<Column> columns_;  // The features, the label, and any weight.
  bool last_may_be_padding_ = false;
  std::vector<Binner> binners_;
  Dataset data_;
};

}  // namespace

absl::StatusOr<Dataset> LoadDataset(const DataSource& source, const LoadOptions& options,
                                    Communicator& world) {
  absl::StatusOr<Dataset> data = Loader(source, options, world).Load();
  malloc_trim(0);  // Or the threads' buffers would stay resident through training.
  return data;
}

}  // namespace muster
