#include "worker/data/loader/survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <oneapi/tbb/parallel_for.h>

#include "common/mix_bits.h"
#include "common/status.h"
#include "worker/data/loader/category_check.h"
#include "worker/data/loader/sampled_cells.h"
#include "worker/data/table/sparse_reader.h"

namespace muster {
namespace {

uint64_t Hash(uint64_t seed, uint64_t row) { return MixBits((seed << 40 ^ row) * kMixStep); }

int64_t SampleSize(const Table& table, const LoadOptions& options) {
  return std::min<int64_t>(table.num_rows(), options.binning.bin_construct_sample_cnt);
}

// The table is cut into as many stretches as the sample has rows, and a hash picks a row of each.
std::vector<int64_t> SampledRows(const Slice& slice, const LoadOptions& options) {
  const int size = static_cast<int>(SampleSize(slice.table, options));
  std::vector<int64_t> rows;
  for (int i = 0; i < size; ++i) {
    const RowSet stretch = RowSet::Part(slice.table.num_rows(), i, size);
    const int64_t row =
        stretch[Hash(options.binning.data_random_seed, stretch[0]) % stretch.size()];
    if (row >= slice.rows.begin() && row < slice.rows.end()) rows.push_back(row);
  }
  return rows;
}

// Of all ranks together.
double SampleBytes(const Table& table, size_t num_features, const LoadOptions& options) {
  const double row_bytes = table.is_sparse()
                               ? 1.0 * sizeof(Entry) * table.num_entries() / table.num_rows()
                               : sizeof(double) * num_features;
  return row_bytes * SampleSize(table, options);
}

// A large sample is read in passes over the features. Twice the size of the binned table is always
// allowed, which makes four passes at most.
int CountPasses(const Table& table, size_t num_features, const LoadOptions& options) {
  if (table.is_sparse()) return 1;
  const double allowed = std::max(static_cast<double>(options.sample_bytes) * table.peers().size(),
                                  2.0 * table.num_rows() * num_features);
  return static_cast<int>(std::ceil(SampleBytes(table, num_features, options) / allowed));
}

std::vector<FeatureRequest> RequestsFor(const ColumnRoles& roles, const Table& table,
                                        const LoadOptions& options) {
  const TableSchema& schema = roles.schema;
  std::vector<FeatureRequest> requests(schema.feature_columns.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    const FeatureEncoding* const encoding = options.base ? &schema.encodings[i] : nullptr;
    requests[i] = {.is_categorical = std::ranges::binary_search(roles.categorical_columns,
                                                                schema.feature_columns[i]),
                   .is_spelt = table.is_sparse() || (encoding && !encoding->dictionary.empty()),
                   .encoding = encoding};
  }
  return requests;
}

class Surveyor {
 public:
  Surveyor(std::span<const int> positions, std::vector<FeatureRequest> requests,
           const LoadOptions& options, Slice& slice)
      : positions_(positions),
        requests_(std::move(requests)),
        options_(options),
        slice_(slice),
        table_(slice.table),
        peers_(table_.peers()),
        rows_(SampledRows(slice, options)),
        is_whole_(SampleSize(table_, options) == table_.num_rows()),
        needs_targets_(is_whole_),
        plans_(positions.size()) {
    if (is_whole_) slice.shard.columns.resize(positions.size());
  }

  absl::StatusOr<Survey> Run() && {
    MUSTER_RETURN_IF_ERROR(CheckCategories());
    std::vector<int> features(positions_.size());
    std::iota(features.begin(), features.end(), 0);
    MUSTER_RETURN_IF_ERROR(PlanInPasses(features));
    std::erase_if(features,
                  [&](int i) { return plans_[i].state != FeaturePlan::State::kNeedsSpelling; });
    for (const int feature : features)
      requests_[feature] = {.is_categorical = true, .is_spelt = true};
    MUSTER_RETURN_IF_ERROR(PlanInPasses(features));
    const bool all_fit =
        std::ranges::count(plans_, FeaturePlan::State::kHasMisfits, &FeaturePlan::state) == 0;
    return Survey{std::move(plans_), is_whole_ && all_fit};
  }

 private:
  // Only for the features whose types the survey settles, so an ignored column may hold anything.
  absl::Status CheckCategories() const {
    if (!table_.memory()) return absl::OkStatus();
    std::vector<int> untyped;
    for (size_t i = 0; i < positions_.size(); ++i) {
      if (!requests_[i].is_spelt) untyped.push_back(positions_[i]);
    }
    return CheckCategoriesStayApart(*table_.memory(), untyped, peers_);
  }

  absl::Status PlanInPasses(std::span<const int> features) {
    const int passes = features.empty() ? 0 : CountPasses(table_, features.size(), options_);
    for (int pass = 0; pass < passes; ++pass) {
      const RowSet part = RowSet::Part(std::ssize(features), pass, passes);
      if (part.size() > 0)
        MUSTER_RETURN_IF_ERROR(Plan(features.subspan(part.begin(), part.size())));
    }
    return absl::OkStatus();
  }

  // Rank r plans every size()th of `features`, from the rth.
  absl::Status Plan(std::span<const int> features) {
    std::vector<SampledCells> cells(features.size());
    if (const absl::Status status = Read(features, cells); !status.ok()) return FirstFault(status);
    MUSTER_ASSIGN_OR_RETURN(std::vector<Tally> tallies, TradeTallies(cells));
    BinningParams params = options_.binning;
    params.min_data_in_leaf = static_cast<int>(params.min_data_in_leaf *
                                               SampleSize(table_, options_) / table_.num_rows());
    tbb::parallel_for(size_t{0}, tallies.size(), [&](size_t k) {
      const size_t i = k * peers_.size() + peers_.rank();
      cells[i].AddTo(tallies[k], std::ssize(rows_), is_whole_);
      plans_[features[i]] = PlanFeature(std::move(tallies[k]), requests_[features[i]], params);
    });
    MUSTER_RETURN_IF_ERROR(SharePlans(features));
    if (!is_whole_) return absl::OkStatus();
    tbb::parallel_for(size_t{0}, features.size(), [&](size_t i) {
      const FeaturePlan& plan = plans_[features[i]];
      if (plan.state != FeaturePlan::State::kReady) return;
      slice_.shard.columns[features[i]] = cells[i].Bin(plan, std::ssize(rows_), table_.is_sparse());
    });
    return absl::OkStatus();
  }

  absl::Status Read(std::span<const int> features, std::span<SampledCells> cells) {
    std::vector<Column> columns;
    columns.reserve(features.size() + slice_.targets.size());
    for (const int feature : features) {
      const bool as_words = requests_[feature].is_spelt && !table_.is_sparse();
      columns.push_back({positions_[feature], as_words ? Content::kSpelling : Content::kUntyped});
    }
    if (std::exchange(needs_targets_, false)) {
      columns.insert(columns.end(), slice_.targets.begin(), slice_.targets.end());
    }
    if (!table_.is_sparse()) {
      tbb::parallel_for(size_t{0}, cells.size(),
                        [&](size_t i) { cells[i].values.resize(rows_.size()); });
    }
    const auto add_piece = [&](Piece piece) {
      if (piece.column < std::ssize(cells)) return cells[piece.column].Add(piece);
      piece.column -= std::ssize(cells);
      slice_.AddTarget(piece);
    };
    const auto add_entries = [&](std::span<const Entry> entries) {
      for (const Entry& entry : entries) {
        SampledCells& own = cells[entry.column];
        if (own.values.size() == own.values.capacity()) MakeRoom(own, entry.row);
        own.values.push_back(entry.value);
        if (is_whole_) own.rows.push_back(entry.row);
      }
    };
    return ReadColumns(table_, RowSet(rows_), columns, add_piece, add_entries);
  }

  // For as many entries as those up to `row` foretell, up to an average column's number.
  void MakeRoom(SampledCells& cells, uint32_t row) const {
    constexpr double kMargin = 1.25;
    const double size = cells.values.size() + 1;
    const double average = 1.0 * table_.num_entries() / table_.num_rows() / positions_.size();
    const double expected = std::min(size / (row + 1), average) * rows_.size();
    const auto capacity = static_cast<size_t>(std::max(kMargin * expected, 2 * size));
    cells.values.reserve(capacity);
    if (is_whole_) cells.rows.reserve(capacity);
  }

  // An earlier fault than `found` may be in a row or column that was not read.
  absl::Status FirstFault(const absl::Status& found) const {
    if (!absl::IsInvalidArgument(found)) return found;
    std::vector<Column> columns;
    columns.reserve(positions_.size());
    for (const int position : positions_) columns.push_back({position, Content::kUntyped});
    columns.insert(columns.end(), slice_.targets.begin(), slice_.targets.end());
    MUSTER_RETURN_IF_ERROR(
        ReadColumns(table_, slice_.rows, columns, [](const Piece&) {}, [](auto) {}));
    return found;
  }

  // The other ranks' cells of the features that this one plans.
  absl::StatusOr<std::vector<Tally>> TradeTallies(std::span<SampledCells> cells) const {
    std::vector<std::string> messages(peers_.size());
    tbb::parallel_for(0, peers_.size(), [&](int rank) {
      for (size_t i = rank; rank != peers_.rank() && i < cells.size(); i += peers_.size()) {
        Tally tally;
        cells[i].AddTo(tally, std::ssize(rows_), is_whole_);
        tally.PackTo(messages[rank]);
      }
    });
    MUSTER_ASSIGN_OR_RETURN(messages, peers_.Exchange(std::move(messages)));
    std::vector<Tally> tallies((cells.size() + peers_.size() - 1 - peers_.rank()) / peers_.size());
    for (std::string& received : messages) {
      const std::string message = std::move(received);
      if (message.empty()) continue;
      Unpacker in(message);
      for (Tally& tally : tallies) tally.AddPacked(in);
    }
    return tallies;
  }

  absl::Status SharePlans(std::span<const int> features) {
    if (peers_.size() == 1) return absl::OkStatus();
    std::vector<std::string> mine(1);
    for (size_t i = peers_.rank(); i < features.size(); i += peers_.size()) {
      plans_[features[i]].PackTo(mine[0]);
    }
    MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> messages, peers_.Gather(mine));
    std::vector<Unpacker> by_rank(messages.begin(), messages.end());
    for (size_t i = 0; i < features.size(); ++i) {
      plans_[features[i]] = FeaturePlan::Unpack(by_rank[i % peers_.size()]);
    }
    return absl::OkStatus();
  }

  std::span<const int> positions_;
  std::vector<FeatureRequest> requests_;
  const LoadOptions& options_;
  Slice& slice_;
  const Table& table_;
  const Peers& peers_;
  const std::vector<int64_t> rows_;
  const bool is_whole_;
  bool needs_targets_;
  std::vector<FeaturePlan> plans_;
};

}  // namespace

absl::StatusOr<Survey> SurveyFeatures(const ColumnRoles& roles, const LoadOptions& options,
                                      Slice& slice) {
  return Surveyor(roles.schema.feature_columns, RequestsFor(roles, slice.table, options), options,
                  slice)
      .Run();
}

double SurveyBytes(const Table& table, size_t num_features, const LoadOptions& options) {
  constexpr size_t kFeatureBytes =
      sizeof(SampledCells) + sizeof(Tally) + sizeof(FeaturePlan) + sizeof(BinColumn);
  return SampleBytes(table, num_features, options) / CountPasses(table, num_features, options) /
             table.peers().size() +
         kFeatureBytes * num_features;
}

}  // namespace muster
