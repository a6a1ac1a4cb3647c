#include "tests/worker/data/load_fixture.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <oneapi/tbb/task_arena.h>

#include "worker/comm/relayed_error.h"

namespace muster {
namespace {

std::string DescribeRows(const Dataset& data, const Shard& shard, int64_t first, int64_t rows) {
  std::string text = absl::StrCat(shard.table_rows, " rows\n");
  for (const FeatureEncoding& encoding : data.schema.encodings) {
    absl::StrAppend(&text, static_cast<int>(encoding.kind), absl::StrJoin(encoding.dictionary, "|"),
                    "\n");
  }
  std::vector<std::vector<uint16_t>> columns;
  for (const FeatureBins& bins : data.features) {
    text += testing::PrintToString(std::tuple(bins.upper_bounds, bins.has_missing_bin,
                                              bins.categories, static_cast<int>(bins.storage))) +
            "\n";
    columns.push_back(BinsOf(data, shard, columns.size()));
  }
  for (int64_t row = first - shard.first_row; rows-- > 0; ++row) {
    if (std::ranges::binary_search(shard.query_starts, row)) text += "query\n";
    absl::StrAppend(&text, shard.labels[row], " x", shard.weights.empty() ? 1 : shard.weights[row]);
    for (size_t i = row; i < shard.initial_scores.size(); i += shard.num_rows) {
      absl::StrAppend(&text, " +", shard.initial_scores[i]);
    }
    for (const std::vector<uint16_t>& column : columns) absl::StrAppend(&text, " ", column[row]);
    text += "\n";
  }
  return text;
}

}  // namespace

Results LoadOnRanks(int ranks, const DataSource& source, const LoadOptions& options) {
  Results results(ranks);
  RunRanks(ranks, [&](Communicator& world) {
    LoadOptions own = options;
    own.row_block = world.rank() * options.row_blocks / ranks;
    tbb::task_arena(1 + world.rank() % 2).execute([&] {
      results[world.rank()] = LoadDataset(source, own, world);
    });
  });
  // An error is its own on one rank at least. Less their marks, the others' must equal it.
  EXPECT_FALSE(
      std::ranges::all_of(results, IsRelayed, [](const auto& result) { return result.status(); }));
  for (absl::StatusOr<Dataset>& result : results) {
    if (!result.ok()) result = absl::Status(result.status().code(), result.status().message());
  }
  return results;
}

std::vector<uint16_t> BinsOf(const Dataset& data, const Shard& shard, size_t feature) {
  const BinColumn& column = shard.columns[feature];
  const FeatureBins& bins = data.features[feature];
  if (bins.storage == Storage::kBytes) return {column.bytes.begin(), column.bytes.end()};
  if (bins.storage == Storage::kWords) return column.words;
  EXPECT_TRUE(std::ranges::is_sorted(column.rows));
  EXPECT_EQ(std::ranges::count(column.words, bins.default_bin), 0);
  std::vector<uint16_t> by_row(shard.num_rows, bins.default_bin);
  for (size_t i = 0; i < column.rows.size(); ++i) by_row.at(column.rows[i]) = column.words[i];
  return by_row;
}

std::string Describe(const absl::StatusOr<Dataset>& data) {
  return data.ok() ? DescribeRows(*data, data->train, 0, data->train.num_rows)
                   : data.status().ToString();
}

void ExpectPartOf(const Dataset& whole, const Shard& all_rows, const Dataset& part,
                  const Shard& shard) {
  EXPECT_EQ(DescribeRows(part, shard, shard.first_row, shard.num_rows),
            DescribeRows(whole, all_rows, shard.first_row, shard.num_rows));
}

absl::StatusOr<Dataset> LoadTest::Load(const std::string& text) {
  source_.train = {folder_.Write("t.csv", text)};
  return Load();
}

std::string LoadTest::Error() const {
  LoadOptions options = options_;
  options.row_blocks = 3;
  options.block_bytes = 7;
  const absl::Status alone = Load().status();
  for (const auto& result : LoadOnRanks(3, source_, options)) EXPECT_EQ(result.status(), alone);
  return absl::StrReplaceAll(alone.message(), {{folder_.Path(), ""}});
}

std::string LoadTest::Error(const std::string& text) {
  source_.train = {folder_.Write("t.csv", text)};
  return Error();
}

Results LoadTest::LoadScattered(std::mt19937& random) const {
  const int ranks = 1 + static_cast<int>(random() % 4);
  LoadOptions options = options_;
  options.row_blocks = 1 + static_cast<int>(random() % ranks);
  options.block_bytes = 1 + static_cast<int>(random() % (random() % 2 == 0 ? 10 : 200));
  options.sample_bytes = random() % 1000;
  return LoadOnRanks(ranks, source_, options);
}

void LoadTest::ExpectSameWhenScattered(const Dataset& whole, std::mt19937& random) const {
  int64_t train_end = 0;
  int64_t valid_end = 0;
  for (const absl::StatusOr<Dataset>& part : LoadScattered(random)) {
    ASSERT_TRUE(part.ok()) << part.status();
    EXPECT_EQ(part->notes, whole.notes);
    ExpectPartOf(whole, whole.train, *part, part->train);
    ASSERT_LE(part->train.first_row, train_end);
    train_end = part->train.first_row + part->train.num_rows;
    if (whole.valid.empty()) continue;
    ExpectPartOf(whole, whole.valid[0], *part, part->valid[0]);
    ASSERT_EQ(part->valid[0].first_row, valid_end);
    valid_end += part->valid[0].num_rows;
  }
  EXPECT_EQ(train_end, whole.train.num_rows);
  EXPECT_EQ(valid_end, whole.valid.empty() ? 0 : whole.valid[0].num_rows);
}

}  // namespace muster
