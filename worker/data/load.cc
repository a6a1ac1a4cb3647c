#include "worker/data/load.h"

#include <algorithm>
#include <limits>
#include <utility>

#include <oneapi/tbb/parallel_for.h>

#include "common/heap.h"
#include "common/status.h"
#include "worker/data/bins/sample.h"
#include "worker/data/columns.h"
#include "worker/data/feature_windows.h"
#include "worker/data/memory/memory_table.h"
#include "worker/data/memory_budget.h"
#include "worker/data/notes.h"
#include "worker/data/queries.h"
#include "worker/data/side_files.h"
#include "worker/data/slice.h"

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

Content LabelContent(LabelKind kind) {
  switch (kind) {
    case LabelKind::kNumber:
      return Content::kLabel;
    case LabelKind::kNotNegative:
      return Content::kNotNegativeLabel;
    case LabelKind::kPositive:
      return Content::kPositiveLabel;
    case LabelKind::kProbability:
      return Content::kProbability;
    case LabelKind::kRelevance:
      return Content::kRelevance;
    default:
      return Content::kClass;
  }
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

// Called by every rank. Adds to the shard's initial scores, which must have their full size.
absl::Status AddBaseScores(const BaseModel& base, const Table& table,
                           std::span<const Column> features, Shard& shard) {
  FeatureWindows windows(table, features, {shard.first_row, shard.num_rows});
  const auto score = [&](size_t i) {
    windows.Visit(i, [&](const FeatureBatch& batch) {
      std::vector<double> scores(batch.num_rows * base.num_outputs);
      base.raw_scores(batch.values, batch.stride, scores);
      double* const first = &shard.initial_scores[windows.FirstRowOf(i) - shard.first_row];
      for (size_t k = 0; k < scores.size(); ++k) {
        first[k / batch.num_rows * shard.num_rows + k % batch.num_rows] += scores[k];
      }
    });
  };
  Fault fault = windows.Next();
  for (; fault.status.ok() && windows.num_batches() > 0; fault = windows.Next()) {
    tbb::parallel_for(size_t{0}, windows.num_batches(), score);
  }
  return table.Agree(fault);
}

// The roles that `source` gives, and those that a table in memory gives its own columns.
absl::StatusOr<ColumnRoles> RolesOf(const Header& header, DataSource source) {
  if (source.tables.empty()) return AssignRoles(header, source);
  const MemoryTable& table = *source.tables[0];
  if (table.label) source.label = table.LabelColumn();
  MUSTER_ASSIGN_OR_RETURN(ColumnRoles roles, AssignRoles(header, source));
  for (int i = 0; i < std::ssize(table.columns); ++i) {
    if (table.columns[i]->traits().is_categorical) roles.categorical_columns.push_back(i);
  }
  std::ranges::sort(roles.categorical_columns);
  return roles;
}

class Loader {
 public:
  Loader(const DataSource& source, const LoadOptions& options, const Peers& peers)
      : source_(source),
        options_(options),
        peers_(peers),
        memory_(options.memory_bytes),
        table_options_{peers_, {.block_bytes = options.block_bytes}, options.interrupted} {}

  absl::StatusOr<Dataset> Load() && {
    MUSTER_RETURN_IF_ERROR(CheckOptions(options_));
    MUSTER_ASSIGN_OR_RETURN(Table train, OpenTrainingSet());
    // A wrong path or header is reported before the long work starts.
    MUSTER_ASSIGN_OR_RETURN(std::vector<Table> valid, OpenValidationSets());
    MUSTER_RETURN_IF_ERROR(Index(train));
    for (Table& table : valid) {
      MUSTER_RETURN_IF_ERROR(Index(table));
      MUSTER_RETURN_IF_ERROR(CheckFits(table, peers_.size()));
      valid_rows_ += table.num_rows();
      ++num_valid_sets_;
    }
    MUSTER_RETURN_IF_ERROR(LoadTrainingSet(train));
    for (const Table& table : valid) {
      MUSTER_ASSIGN_OR_RETURN(std::optional<Queries> queries, QueriesFromFiles(table));
      Slice slice(table, Targets(table, queries.has_value()));
      MUSTER_RETURN_IF_ERROR(slice.Read(features_->columns(), data_.features));
      MUSTER_ASSIGN_OR_RETURN(data_.valid.emplace_back(), MakeShard(slice, queries, slice.rows));
    }
    if (data_.has_initial_scores) {  // A set without them starts from zero.
      data_.train.initial_scores.resize(data_.train.num_rows * num_outputs());
      for (Shard& shard : data_.valid) shard.initial_scores.resize(shard.num_rows * num_outputs());
    }
    return std::move(data_);
  }

 private:
  bool ranks_rows() const { return options_.label_kind == LabelKind::kRelevance; }

  int num_outputs() const {
    if (options_.label_kind != LabelKind::kClasses) return 1;
    return std::max({static_cast<int>(data_.schema.class_names.size()), options_.num_class, 1});
  }

  absl::StatusOr<Table> Open(const std::vector<std::string>& paths) const {
    absl::StatusOr<std::vector<InputFile>> files = FindDataFiles(paths, *options_.roots);
    if (files.ok()) std::ranges::sort(*files, {}, &InputFile::path);
    return Table::Open(files, table_options_);
  }

  static absl::Status Index(Table& table) {
    if (table.num_rows() == 0) MUSTER_RETURN_IF_ERROR(table.Index());
    return table.num_rows() > 0 ? absl::OkStatus() : table.NoRows();
  }

  // The label, and any weight and query id.
  std::vector<Column> Targets(const Table& table, bool has_query_files) const {
    std::vector<Column> targets = {{data_.schema.label_column, LabelContent(options_.label_kind)}};
    const MemoryTable* const memory = table.memory();
    if (weight_column_ && !(memory && memory->weight)) {
      targets.push_back({*weight_column_, Content::kWeight});
    }
    if (memory && (memory->query || memory->sparse)) return targets;
    if (ranks_rows() && !has_query_files && (query_column_ || table.is_sparse())) {
      targets.push_back({query_column_.value_or(0), Content::kKey});
    }
    return targets;
  }

  absl::Status Match(Table& table) const {
    if (const MemoryTable* memory = table.memory(); memory && memory->sparse && !memory->label) {
      return InvalidArgument("%s is sparse, and needs its labels beside it", memory->name);
    }
    std::vector<Column> needed = FeatureColumns(data_.schema);
    std::ranges::copy(Targets(table, false), std::back_inserter(needed));
    return table.Match(data_.schema, needed);
  }

  absl::StatusOr<Table> OpenTrainingSet() {
    std::vector<std::string>& names = table_options_.files.known_names;
    names = {source_.label, source_.weight, source_.query};
    names.insert(names.end(), source_.ignore.begin(), source_.ignore.end());
    names.insert(names.end(), source_.categorical.begin(), source_.categorical.end());
    std::erase_if(names, [](const std::string& name) { return ParseCell(name).has_value(); });
    MUSTER_ASSIGN_OR_RETURN(Table train, source_.tables.empty()
                                             ? Open(source_.train)
                                             : Table::Open(*source_.tables[0], table_options_));
    MUSTER_ASSIGN_OR_RETURN(const Table::Part* first, train.FirstWithColumns());
    MUSTER_ASSIGN_OR_RETURN(const Header header,
                            train.is_sparse() ? FindSparseHeader(train) : first->reader->header());
    MUSTER_RETURN_IF_ERROR(Annotate(ChooseColumns(header), first->file.path));
    MUSTER_RETURN_IF_ERROR(Match(train));
    MUSTER_RETURN_IF_ERROR(CheckNoExtraColumns(train, *first));
    data_.notes.push_back(first->file.path + " is " + first->reader->header().format);
    return train;
  }

  absl::StatusOr<Header> FindSparseHeader(Table& train) const {
    MUSTER_RETURN_IF_ERROR(Index(train));
    const int64_t width = options_.base ? std::ssize(UnlabelledColumns(options_.base->schema))
                                        : std::max<int64_t>(train.num_indices(), 1);
    MUSTER_RETURN_IF_ERROR(Annotate(memory_.Check(SurveyBytes(train, width, options_), peers_),
                                    absl::StrFormat("with indices up to %d", width - 1)));
    return SparseHeader(width);
  }

  absl::Status ChooseColumns(const Header& header) {
    MUSTER_ASSIGN_OR_RETURN(ColumnRoles roles, RolesOf(header, source_));
    if (options_.base) {
      MUSTER_RETURN_IF_ERROR(Annotate(FollowBase(options_.base->schema, header, roles),
                                      "to continue from the base model"));
    }
    data_.schema = std::move(roles.schema);
    weight_column_ = roles.weight_column;
    query_column_ = roles.query_column;
    categorical_columns_ = std::move(roles.categorical_columns);
    last_may_be_padding_ = header.last_may_be_padding && !options_.base;
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Table>> OpenValidationSets() {
    ExpectSchema(data_.schema, table_options_.files);
    std::vector<Table> tables;
    for (const std::string& path : source_.valid) {
      MUSTER_ASSIGN_OR_RETURN(Table table, Open({path}));
      MUSTER_RETURN_IF_ERROR(Match(tables.emplace_back(std::move(table))));
    }
    for (size_t i = 1; i < source_.tables.size(); ++i) {
      MUSTER_ASSIGN_OR_RETURN(Table table, Table::Open(*source_.tables[i], table_options_));
      MUSTER_RETURN_IF_ERROR(Match(tables.emplace_back(std::move(table))));
    }
    return tables;
  }

  std::vector<FeatureRequest> Requests(const Table& train) const {
    const TableSchema& schema = data_.schema;
    std::vector<FeatureRequest> requests(schema.feature_columns.size());
    for (size_t i = 0; i < requests.size(); ++i) {
      const FeatureEncoding* const encoding = options_.base ? &schema.encodings[i] : nullptr;
      requests[i] = {.is_categorical = std::ranges::binary_search(categorical_columns_,
                                                                  schema.feature_columns[i]),
                     .is_spelt = train.is_sparse() || (encoding && !encoding->dictionary.empty()),
                     .encoding = encoding};
    }
    return requests;
  }

  absl::Status LoadTrainingSet(const Table& train) {
    RowSet block = RowSet::Part(train.num_rows(), options_.row_block, options_.row_blocks);
    const std::vector<int>& positions = data_.schema.feature_columns;
    size_ = {.rows = train.num_rows()};
    MUSTER_RETURN_IF_ERROR(CheckFits(train, options_.row_blocks));
    MUSTER_RETURN_IF_ERROR(memory_.Check(
        SurveyBytes(train, positions.size(), options_) + 1.0 * sizeof(double) * block.size(),
        peers_));
    MUSTER_ASSIGN_OR_RETURN(std::optional<Queries> queries, QueriesFromFiles(train));
    Slice slice(train, Targets(train, queries.has_value()));
    MUSTER_ASSIGN_OR_RETURN(Survey survey,
                            SurveyFeatures(positions, Requests(train), options_, slice));
    Adopt(std::move(survey.plans));
    ReleaseFreedMemory();  // The sample's memory.
    if (options_.choose_block) {
      MUSTER_ASSIGN_OR_RETURN(const RowBlock chosen,
                              options_.choose_block(size_, data_.features.size()));
      block = RowSet::Part(train.num_rows(), chosen.index, chosen.count);
    }
    size_.nonzeros *= 1.0 * block.size() / size_.rows;
    size_.rows = block.size();
    MUSTER_RETURN_IF_ERROR(CheckMemory());
    if (survey.filled_slice) {
      slice.shard.columns.resize(data_.features.size());
    } else {
      MUSTER_RETURN_IF_ERROR(slice.Read(features_->columns(), data_.features));
    }
    MUSTER_ASSIGN_OR_RETURN(data_.train, MakeShard(slice, queries, block));
    return CheckMemory();  // Now that the classes are known.
  }

  static absl::Status CheckFits(const Table& table, int num_shards) {
    if (table.num_rows() <= int64_t{std::numeric_limits<int32_t>::max()} * num_shards) {
      return absl::OkStatus();
    }
    return InvalidArgument("%d rows need more than %d row blocks, which hold under 2^31 each",
                           table.num_rows(), num_shards);
  }

  void Adopt(std::vector<FeaturePlan> plans) {
    TableSchema& schema = data_.schema;
    // A last column that the sample also finds empty is no column.
    if (last_may_be_padding_ && plans.size() > 1 && plans.back().choice.bins.num_bins() == 1 &&
        !plans.back().choice.is_too_rare &&
        schema.feature_columns.back() + 1 == std::ssize(schema.column_names)) {
      plans.pop_back();
      schema.feature_columns.pop_back();
      schema.column_names.pop_back();
    }
    std::ranges::move(DescribeFeatures(schema, plans), std::back_inserter(data_.notes));
    const bool has_encodings = std::ranges::any_of(plans, [](const FeaturePlan& plan) {
      return plan.encoding.kind != FeatureEncoding::Kind::kNumber;
    });
    schema.encodings = std::vector<FeatureEncoding>();
    data_.features.reserve(plans.size());
    for (FeaturePlan& plan : plans) {
      if (has_encodings) schema.encodings.push_back(std::move(plan.encoding));
      const FeatureBins& bins = data_.features.emplace_back(std::move(plan.choice.bins));
      size_.total_bins += bins.num_bins();
      if (bins.storage == Storage::kSparse) {
        size_.nonzeros += plan.choice.stored_share * size_.rows;
        row_bytes_ += plan.choice.stored_share * (sizeof(uint32_t) + sizeof(uint16_t));
      } else {
        ++size_.dense_features;
        row_bytes_ += bins.storage == Storage::kBytes ? sizeof(uint8_t) : sizeof(uint16_t);
      }
    }
    features_.emplace(schema);
  }

  absl::Status CheckMemory() {
    size_.num_outputs = num_outputs();
    const int row_doubles = 1 + weight_column_.has_value() + (options_.base ? num_outputs() : 0);
    const double rows = size_.rows + 1.0 * valid_rows_ / peers_.size();
    const double feature_bytes = sizeof(FeatureBins) + sizeof(BinColumn) * (1 + num_valid_sets_);
    return memory_.Check(rows * (row_bytes_ + row_doubles * sizeof(double)) +
                             feature_bytes * data_.features.size() +
                             size_.total_bins * sizeof(double) + options_.training_bytes(size_),
                         peers_);
  }

  // Nothing if no queries are needed, or if a column gives them.
  absl::StatusOr<std::optional<Queries>> QueriesFromFiles(const Table& table) const {
    if (!ranks_rows() || (query_column_ && !table.is_sparse())) return std::nullopt;
    if (const MemoryTable* memory = table.memory()) {
      if (memory->query) return std::nullopt;
      return InvalidArgument("ranking needs queries, but %s has none", memory->name);
    }
    MUSTER_ASSIGN_OR_RETURN(const SideValues sizes, ReadQueryFiles(table, table_options_));
    if (sizes) return Queries::OfSizes(*sizes);
    MUSTER_ASSIGN_OR_RETURN(const Table::Part* first, table.FirstWithColumns());
    if (first->reader->header().has_query_ids) return std::nullopt;
    return InvalidArgument("ranking needs queries, but there is no %s%s, and no %s",
                           first->file.path, kQuerySuffix, table.is_sparse() ? "qid" : "--query");
  }

  // Gives this rank the range `rows`, moved to where queries start.
  absl::StatusOr<Shard> MakeShard(Slice& slice, std::optional<Queries>& queries, RowSet rows) {
    const Table& table = slice.table;
    if (LabelContent(options_.label_kind) == Content::kClass) {
      MUSTER_RETURN_IF_ERROR(
          slice.classes.Settle(table, options_, data_.schema, slice.shard.labels));
      if (data_.valid.empty()) data_.notes.push_back(DescribeClasses(data_.schema.class_names));
    }
    if (table.memory()) MUSTER_RETURN_IF_ERROR(slice.ReadBeside(*table.memory()));
    MUSTER_ASSIGN_OR_RETURN(const int num_scores, ScoreSlice(slice));
    if (ranks_rows() && !queries) {
      MUSTER_ASSIGN_OR_RETURN(queries, Queries::OfKeys(slice));
    }
    if (queries) rows = queries->Whole(rows);
    MUSTER_ASSIGN_OR_RETURN(
        Shard shard, Reshard(std::move(slice.shard), num_scores, rows, data_.features, peers_));
    if (queries) shard.query_starts = queries->StartsIn(rows);
    MUSTER_ASSIGN_OR_RETURN(const bool has_weight_files, AddWeights(table, shard));
    MUSTER_ASSIGN_OR_RETURN(const bool has_init_files, AddInitFiles(table, shard));
    data_.notes.push_back(absl::StrFormat(
        "%s%s: %d rows%s%s%s", table.parts()[0].file.path,
        table.parts().size() > 1 ? absl::StrFormat(" and %d more", table.parts().size() - 1) : "",
        table.num_rows(), queries ? absl::StrFormat(" in %d queries", queries->size()) : "",
        has_weight_files ? ", with a .weight file" : "",
        has_init_files ? ", with an .init file" : ""));
    return shard;
  }

  // Returns whether they came from side files.
  absl::StatusOr<bool> AddWeights(const Table& table, Shard& shard) const {
    const bool has_own = weight_column_ || (table.memory() && table.memory()->weight);
    if (!has_own) {
      if (table.memory()) return false;
      MUSTER_ASSIGN_OR_RETURN(
          SideValues weights,
          ReadWeightFiles(table, {shard.first_row, shard.num_rows}, table_options_));
      if (!weights) return false;
      shard.weights = *std::move(weights);
    }
    const bool some_row_counts = std::ranges::count(shard.weights, 0) < shard.num_rows;
    MUSTER_ASSIGN_OR_RETURN(const std::vector<char> votes,
                            peers_.Gather(std::vector<char>(some_row_counts ? 1 : 0)));
    if (!votes.empty()) return !has_own;
    return InvalidArgument("%s: every row's weight is zero", table.parts()[0].file.path);
  }

  // Adds any base model's scores to those that the slice has. Returns how many a row then has.
  absl::StatusOr<int> ScoreSlice(Slice& slice) {
    const MemoryTable* const memory = slice.table.memory();
    const int given = memory ? static_cast<int>(memory->initial_scores.size()) : 0;
    if (given == 0 && !options_.base) return 0;
    data_.has_initial_scores = true;
    if (given > 0 && given != num_outputs()) {
      return InvalidArgument("%s has %d initial scores a row, but this job has %d outputs",
                             memory->name, given, num_outputs());
    }
    if (!options_.base) return given;
    if (options_.base->num_outputs != num_outputs()) {
      return InvalidArgument("the base model has %d outputs, but this job has %d",
                             options_.base->num_outputs, num_outputs());
    }
    slice.shard.initial_scores.resize(slice.shard.num_rows * num_outputs());
    MUSTER_RETURN_IF_ERROR(
        AddBaseScores(*options_.base, slice.table, features_->columns(), slice.shard));
    return num_outputs();
  }

  // Returns whether there are any.
  absl::StatusOr<bool> AddInitFiles(const Table& table, Shard& shard) {
    if (table.memory()) return false;
    MUSTER_ASSIGN_OR_RETURN(
        SideValues scores,
        ReadInitFiles(table, {shard.first_row, shard.num_rows}, num_outputs(), table_options_));
    if (!scores) return false;
    data_.has_initial_scores = true;
    for (size_t i = 0; i < shard.initial_scores.size(); ++i)
      (*scores)[i] += shard.initial_scores[i];
    shard.initial_scores = *std::move(scores);
    return true;
  }

  const DataSource& source_;
  const LoadOptions& options_;
  const Peers peers_;
  const MemoryBudget memory_;
  TableOptions table_options_;
  std::optional<int> weight_column_;
  std::optional<int> query_column_;
  std::vector<int> categorical_columns_;
  bool last_may_be_padding_ = false;
  std::optional<EncodedFeatures> features_;
  int num_valid_sets_ = 0;
  int64_t valid_rows_ = 0;
  ShardSize size_;
  double row_bytes_ = 0;  // Of bins.
  Dataset data_;
};

}  // namespace

absl::StatusOr<Dataset> LoadDataset(const DataSource& source, const LoadOptions& options,
                                    Communicator& world) {
  absl::StatusOr<Dataset> data = Loader(source, options, Peers(world)).Load();
  ReleaseFreedMemory();  // Or the threads' buffers would stay resident through training.
  return data;
}

absl::StatusOr<Dataset> LoadDataset(const DataSource& source, const LoadOptions& options) {
  return Loader(source, options, Peers()).Load();
}

}  // namespace muster
