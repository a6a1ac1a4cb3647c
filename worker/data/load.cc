#include "worker/data/load.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "common/heap.h"
#include "common/status.h"
#include "worker/data/loader/footprint.h"
#include "worker/data/loader/initial_scores.h"
#include "worker/data/loader/notes.h"
#include "worker/data/loader/queries.h"
#include "worker/data/loader/sets.h"
#include "worker/data/loader/slice.h"
#include "worker/data/loader/survey.h"
#include "worker/data/loader/weights.h"
#include "worker/data/ranks/memory_budget.h"
#include "worker/data/ranks/reshard.h"
#include "worker/data/table/feature_windows.h"

namespace muster {
namespace {

absl::Status CheckOptions(const LoadOptions& options) {
  const BinningParams& params = options.binning;
  if (params.max_bin < 2 || params.max_bin > kMaxBins) {
    return InvalidArgument("max_bin is %d, but must be from 2 to %d", params.max_bin, kMaxBins);
  }
  if (params.bin_construct_sample_cnt < 1) {
    return InvalidArgument("bin_construct_sample_cnt must be positive");
  }
  if (options.num_class > static_cast<int>(kMaxClasses)) {
    return InvalidArgument("num_class is %d, but the limit is %d", options.num_class, kMaxClasses);
  }
  return absl::OkStatus();
}

absl::Status CheckFits(const Table& table, int num_shards) {
  if (table.num_rows() <= int64_t{std::numeric_limits<int32_t>::max()} * num_shards) {
    return absl::OkStatus();
  }
  return InvalidArgument("%d rows need more than %d row blocks, which hold under 2^31 each",
                         table.num_rows(), num_shards);
}

// A last column that may be padding, and that the sample also finds empty, is no column.
void DropPadding(std::vector<FeaturePlan>& plans, TableSchema& schema) {
  const BinChoice& last = plans.back().choice;
  if (plans.size() == 1 || last.bins.num_bins() > 1 || last.is_too_rare ||
      schema.feature_columns.back() + 1 != std::ssize(schema.column_names)) {
    return;
  }
  plans.pop_back();
  schema.feature_columns.pop_back();
  schema.column_names.pop_back();
}

// Bins open sets: the training set first, since its sample settles the features.
class Loader {
 public:
  Loader(Sets sets, const LoadOptions& options, const MemoryBudget& memory)
      : sets_(std::move(sets)),
        options_(options),
        memory_(memory),
        data_{.schema = sets_.roles.schema, .notes = {sets_.note}} {}

  absl::StatusOr<Dataset> Load() && {
    for (const Table& table : sets_.valid) MUSTER_RETURN_IF_ERROR(CheckFits(table, peers().size()));
    MUSTER_RETURN_IF_ERROR(CheckFits(sets_.train, options_.row_blocks));
    MUSTER_RETURN_IF_ERROR(LoadTrainingSet(sets_.train));
    for (const Table& table : sets_.valid) MUSTER_RETURN_IF_ERROR(LoadValidationSet(table));
    if (data_.has_initial_scores) {  // A set without them starts from zero.
      data_.train.initial_scores.resize(data_.train.num_rows * num_outputs());
      for (Shard& shard : data_.valid) shard.initial_scores.resize(shard.num_rows * num_outputs());
    }
    return std::move(data_);
  }

 private:
  const Peers& peers() const { return sets_.train.peers(); }
  bool ranks_rows() const { return options_.label_kind == LabelKind::kRelevance; }
  int num_outputs() const { return CountOutputs(data_.schema, options_); }

  absl::Status LoadTrainingSet(const Table& train) {
    RowSet block = RowSet::Part(train.num_rows(), options_.row_block, options_.row_blocks);
    const size_t num_features = data_.schema.feature_columns.size();
    MUSTER_RETURN_IF_ERROR(memory_.Check(
        SurveyBytes(train, num_features, options_) + 1.0 * sizeof(double) * block.size(), peers()));
    MUSTER_ASSIGN_OR_RETURN(std::optional<Queries> queries, QueriesFromFiles(train));
    Slice slice(train, TargetColumns(train, sets_.roles, options_.label_kind, queries.has_value()));
    MUSTER_ASSIGN_OR_RETURN(Survey survey, SurveyFeatures(sets_.roles, options_, slice));
    if (sets_.roles.last_may_be_padding) DropPadding(survey.plans, data_.schema);
    const Footprint footprint(sets_, survey.plans);
    Adopt(std::move(survey.plans));
    ReleaseFreedMemory();  // The sample's memory.
    if (options_.choose_block) {
      MUSTER_ASSIGN_OR_RETURN(const RowBlock chosen,
                              options_.choose_block(footprint.table(), data_.features.size()));
      block = RowSet::Part(train.num_rows(), chosen.index, chosen.count);
    }
    const auto check_memory = [&] {
      return memory_.Check(footprint.Bytes(block.size(), num_outputs(), options_), peers());
    };
    MUSTER_RETURN_IF_ERROR(check_memory());
    if (survey.filled_slice) {
      slice.shard.columns.resize(data_.features.size());
    } else {
      MUSTER_RETURN_IF_ERROR(slice.Read(features_->columns(), data_.features));
    }
    MUSTER_ASSIGN_OR_RETURN(data_.train, MakeShard(slice, std::move(queries), block));
    return check_memory();  // Now that the classes are known.
  }

  absl::Status LoadValidationSet(const Table& table) {
    MUSTER_ASSIGN_OR_RETURN(std::optional<Queries> queries, QueriesFromFiles(table));
    Slice slice(table, TargetColumns(table, sets_.roles, options_.label_kind, queries.has_value()));
    MUSTER_RETURN_IF_ERROR(slice.Read(features_->columns(), data_.features));
    MUSTER_ASSIGN_OR_RETURN(data_.valid.emplace_back(),
                            MakeShard(slice, std::move(queries), slice.rows));
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<Queries>> QueriesFromFiles(const Table& table) const {
    if (!ranks_rows()) return std::nullopt;
    return Queries::OfFiles(table, sets_.roles.query_column.has_value());
  }

  void Adopt(std::vector<FeaturePlan> plans) {
    TableSchema& schema = data_.schema;
    std::ranges::move(DescribeFeatures(schema, plans), std::back_inserter(data_.notes));
    const bool has_encodings = std::ranges::any_of(plans, [](const FeaturePlan& plan) {
      return plan.encoding.kind != FeatureEncoding::Kind::kNumber;
    });
    schema.encodings = std::vector<FeatureEncoding>();
    data_.features.reserve(plans.size());
    for (FeaturePlan& plan : plans) {
      if (has_encodings) schema.encodings.push_back(std::move(plan.encoding));
      data_.features.push_back(std::move(plan.choice.bins));
    }
    features_.emplace(schema);
  }

  // Gives this rank the range `rows`, moved to where queries start.
  absl::StatusOr<Shard> MakeShard(Slice& slice, std::optional<Queries> queries, RowSet rows) {
    const Table& table = slice.table;
    if (slice.targets[0].content == Content::kClass) {
      MUSTER_RETURN_IF_ERROR(
          slice.classes.Settle(table, options_, data_.schema, slice.shard.labels));
      if (&table == &sets_.train) data_.notes.push_back(DescribeClasses(data_.schema.class_names));
    }
    if (table.memory()) MUSTER_RETURN_IF_ERROR(slice.ReadBeside(*table.memory()));
    MUSTER_ASSIGN_OR_RETURN(const int num_scores,
                            ScoreSlice(options_.base, features_->columns(), num_outputs(), slice));
    if (ranks_rows() && !queries) {
      MUSTER_ASSIGN_OR_RETURN(queries, Queries::OfKeys(slice));
    }
    if (queries) rows = queries->Whole(rows);
    MUSTER_ASSIGN_OR_RETURN(
        Shard shard, Reshard(std::move(slice.shard), num_scores, rows, data_.features, peers()));
    if (queries) shard.query_starts = queries->StartsIn(rows);
    MUSTER_ASSIGN_OR_RETURN(const bool has_weight_files, SettleWeights(table, sets_.roles, shard));
    MUSTER_ASSIGN_OR_RETURN(const bool has_init_files, AddInitFiles(table, num_outputs(), shard));
    data_.has_initial_scores |= num_scores > 0 || has_init_files;
    data_.notes.push_back(DescribeSet(table, queries, has_weight_files, has_init_files));
    return shard;
  }

  const Sets sets_;
  const LoadOptions& options_;
  const MemoryBudget& memory_;
  Dataset data_;
  std::optional<EncodedFeatures> features_;
};

absl::StatusOr<Dataset> Load(const DataSource& source, const LoadOptions& options,
                             const Peers& peers) {
  MUSTER_RETURN_IF_ERROR(CheckOptions(options));
  const MemoryBudget memory(options.memory_bytes);
  MUSTER_ASSIGN_OR_RETURN(Sets sets, OpenSets(source, options, peers, memory));
  return Loader(std::move(sets), options, memory).Load();
}

}  // namespace

absl::StatusOr<Dataset> LoadDataset(const DataSource& source, const LoadOptions& options,
                                    Communicator& world) {
  absl::StatusOr<Dataset> data = Load(source, options, Peers(world));
  ReleaseFreedMemory();  // Or the threads' buffers would stay resident through training.
  return data;
}

absl::StatusOr<Dataset> LoadDataset(const DataSource& source, const LoadOptions& options) {
  return Load(source, options, Peers());
}

}  // namespace muster
