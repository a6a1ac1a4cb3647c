#include "worker/data/load.h"

#include <algorithm>
#include <cmath>
#include <random>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <oneapi/tbb/task_arena.h>

#include "tests/support/ranks.h"
#include "tests/support/scratch_folder.h"
#include "worker/data/binner.h"
#include "worker/data/binning.h"
#include "worker/data/cells.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Results = std::vector<absl::StatusOr<Dataset>>;  // By rank.

// Consecutive ranks share a row block if there are fewer blocks than ranks.
Results LoadOnRanks(int ranks, const DataSource& source, const LoadOptions& options) {
  Results results(ranks);
  RunRanks(ranks, [&](Communicator& world) {
    LoadOptions own = options;
    own.row_block = world.rank() * options.row_blocks / ranks;
    tbb::task_arena(1 + world.rank() % 2).execute([&] {
      results[world.rank()] = LoadDataset(source, own, world);
    });
  });
  return results;
}

// Everything that the learner sees of `rows` rows from `first`, in a form that shows differences.
std::string Describe(const Dataset& data, const Shard& shard, int64_t first, int64_t rows) {
  std::string text = absl::StrCat(shard.table_rows, " rows\n");
  for (const FeatureBins& bins : data.features) {
    text += testing::PrintToString(std::tuple(bins.upper_bounds, bins.has_missing_bin)) + "\n";
  }
  for (int64_t row = first - shard.first_row; rows-- > 0; ++row) {
    absl::StrAppend(&text, shard.labels[row], " x", shard.weights.empty() ? 1 : shard.weights[row]);
    for (size_t i = 0; i < data.features.size(); ++i) {
      absl::StrAppend(&text, " ", shard.columns[i].bytes[row]);
    }
    text += "\n";
  }
  return text;
}

std::string Describe(const absl::StatusOr<Dataset>& data) {
  return data.ok() ? Describe(*data, data->train, 0, data->train.num_rows)
                   : data.status().ToString();
}

void ExpectPartOf(const Dataset& whole, const Dataset& part, const Shard& shard) {
  EXPECT_EQ(Describe(part, shard, shard.first_row, shard.num_rows),
            Describe(whole, whole.train, shard.first_row, shard.num_rows));
}

// A table of numbers with a column of awkward text, written in a random dialect.
class RandomTable {
 public:
  explicit RandomTable(std::mt19937& random)
      : random_(random), separator_(Pick({",", "\t", ";", "|"})), newline_(Pick({"\n", "\r\n"})) {
    features.resize(1 + random() % 4);
    text =
        Pick({"", "\xef\xbb\xbf"}) + Pick({"", "Results" + newline_}) + "y" + separator_ + "note";
    for (size_t i = 0; i < features.size(); ++i) absl::StrAppend(&text, separator_, "x", i);
    const int num_rows = random() % 4 == 0 ? 2 : 2 + static_cast<int>(random() % 60);
    for (int row = 0; row < num_rows; ++row) AddRow();
    text += Pick({"", newline_, newline_ + newline_});
  }

  std::string text;
  std::vector<std::vector<double>> features;
  std::vector<double> labels;
  std::vector<int64_t> lines;       // Where each row starts.
  std::vector<size_t> row_offsets;  // Likewise.

 private:
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  void AddRow() {
    text += Pick({"", "", "", newline_, newline_ + "  ", newline_ + separator_}) + newline_;
    lines.push_back(1 + std::ranges::count(text, '\n'));
    row_offsets.push_back(text.size());
    labels.push_back(labels.size() < 2 ? 1 - labels.size() : random_() % 2);
    text += (labels.back() == 1 ? Pick({"yes", "\"yes\""}) : Pick({"no", " no "})) + separator_;
    std::string quoted = Pick({"\"", " \""});
    for (int pieces = random_() % 6; pieces > 0; --pieces) {
      quoted += Pick({"a", "\"\"", separator_, newline_, newline_ + "no" + separator_ + "1"});
    }
    text += Pick({"", "5\" pipe", quoted + "\"", quoted + "\" "});
    for (std::vector<double>& feature : features) {
      const bool is_missing = !feature.empty() && random_() % 8 == 0;
      feature.push_back(is_missing ? kMissing : (static_cast<int>(random_() % 200) - 80) / 4.0);
      const std::string number = FormatNumber(feature.back());
      text += separator_ + (is_missing ? Pick({"", "NA", " ?", "NaN", "null", "\"\""})
                                       : Pick({number, number, " " + number, '"' + number + '"'}));
    }
  }

  std::mt19937& random_;
  std::string separator_;
  std::string newline_;
};

class LoadTest : public testing::Test {
 protected:
  absl::StatusOr<Dataset> Load() const { return LoadOnRanks(1, source_, options_)[0]; }

  absl::StatusOr<Dataset> Load(const std::string& text) {
    source_.train = {folder_.Write("t.csv", text)};
    return Load();
  }

  // The error, once it is seen to be the same on every rank of three.
  std::string Error() const {
    LoadOptions options = options_;
    options.row_blocks = 3;
    options.block_bytes = 7;
    const absl::Status alone = Load().status();
    for (const auto& result : LoadOnRanks(3, source_, options)) EXPECT_EQ(result.status(), alone);
    return absl::StrReplaceAll(alone.message(), {{folder_.Path(), ""}});
  }

  std::string Error(const std::string& text) {
    source_.train = {folder_.Write("t.csv", text)};
    return Error();
  }

  // Cuts the input anywhere, on 1 to 4 ranks.
  Results LoadScattered(std::mt19937& random) const {
    const int ranks = 1 + static_cast<int>(random() % 4);
    LoadOptions options = options_;
    options.row_blocks = 1 + static_cast<int>(random() % ranks);
    options.block_bytes = 1 + static_cast<int>(random() % (random() % 2 == 0 ? 10 : 200));
    options.sample_bytes = random() % 1000;
    return LoadOnRanks(ranks, source_, options);
  }

  ScratchFolder folder_;
  DataSource source_{.label = "y"};
  LoadOptions options_{.label_kind = LabelKind::kTwoClasses, .binning = {.min_data_in_bin = 1}};
};

TEST_F(LoadTest, ReadsRandomTablesTheSameHoweverTheyAreCut) {
  source_.ignore = {"note"};
  for (int seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const RandomTable table(random);
    SCOPED_TRACE(table.text);
    const int64_t num_rows = std::ssize(table.labels);
    options_.binning.bin_construct_sample_cnt = seed % 2 == 0 ? 1000 : 1 + seed % 20;
    source_.valid = {folder_.Path("t.csv")};
    const absl::StatusOr<Dataset> whole = Load(table.text);
    ASSERT_TRUE(whole.ok()) << whole.status();
    ASSERT_EQ(whole->train.labels, table.labels);
    for (size_t i = 0; i < table.features.size(); ++i) {
      std::vector<uint8_t> bins(num_rows);
      Binner(whole->features[i]).Bin(table.features[i], bins.data());
      ASSERT_TRUE(std::ranges::equal(whole->train.columns[i].bytes, bins));
      if (seed % 2 != 0) continue;
      ASSERT_EQ(whole->features[i].upper_bounds,
                FindBins(table.features[i], options_.binning).upper_bounds);
    }

    int64_t train_end = 0;
    int64_t valid_end = 0;
    for (const absl::StatusOr<Dataset>& part : LoadScattered(random)) {
      ASSERT_TRUE(part.ok()) << part.status();
      ExpectPartOf(*whole, *part, part->train);
      ExpectPartOf(*whole, *part, part->valid[0]);
      ASSERT_LE(part->train.first_row, train_end);
      train_end = part->train.first_row + part->train.num_rows;
      ASSERT_EQ(part->valid[0].first_row, valid_end);
      valid_end += part->valid[0].num_rows;
    }
    ASSERT_EQ(train_end, num_rows);
    ASSERT_EQ(valid_end, num_rows);
  }
}

TEST_F(LoadTest, EveryRankNamesTheFirstBadLine) {
  source_.ignore = {"note"};
  options_.binning.bin_construct_sample_cnt = 5;
  for (int seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    RandomTable table(random);
    const size_t first = random() % table.lines.size();
    for (size_t row = table.lines.size(); row-- > first;) {
      if (row == first || random() % 9 == 0) table.text.insert(table.row_offsets[row], "\"\"x");
    }
    if (first < table.lines.size() / 2 || first == 0) continue;  // Too few rows show the dialect.
    source_.train = {folder_.Write("t.csv", table.text)};
    for (const absl::StatusOr<Dataset>& result : LoadScattered(random)) {
      ASSERT_THAT(result.status().ToString(),
                  HasSubstr(absl::StrCat("t.csv, line ", table.lines[first], ", column 0")))
          << table.text;
    }
  }
}

TEST_F(LoadTest, TreatsDamagedTablesTheSameHoweverTheyAreCut) {
  constexpr std::string_view kBytes = "\"\"\n\r,;\t #x1.-";
  source_.label = "0";
  source_.ignore = {"1"};
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::string text = RandomTable(random).text;
    if (seed % 2 == 0) text.resize(1 + random() % text.size());
    for (int edits = seed % 5; edits > 0; --edits) {
      text[random() % text.size()] = kBytes[random() % kBytes.size()];
    }
    const absl::StatusOr<Dataset> whole = Load(text);
    for (const absl::StatusOr<Dataset>& part : LoadScattered(random)) {
      ASSERT_EQ(part.status(), whole.status()) << text;
      if (part.ok()) ExpectPartOf(*whole, *part, part->train);
    }
  }
}

TEST_F(LoadTest, ReadsFilesAsPeopleSaveThem) {
  source_.label = "2";
  const std::string clean = Describe(Load("1.5,-2,0\n0.25,,1\n3,1000,1\n"));
  ASSERT_THAT(clean, testing::StartsWith("3 rows"));
  for (const char* text : {
           "a,b,y\n1.5,-2,0\n0.25,NA,1\n3,1e3,1",
           "a,b,y\r1.5,-2,0\r0.25,?,1\r3,1000,1\r",
           "a;b;y\r\n1,5;-2;0\r\n0,25;;1\r\n3;1000;1\r\n;;\r\n",
           "1,5;-2;0,0\n0,25;#N/A;1,0\n3;1000;1\n",
           "a,b,y\n\"1,5\",-2,0\n\"0,25\",,1\n3,1000,1\n",
           "1.5\t-2\tno\n.25\t\tyes\n+3\t1000.\tyes\n",
           "1.5, -2, False\n0.25, None, True\n3, 1000, TRUE\n\n",
           "Sales, 2024\n\na,b,y\n1.5,-2,0\n0.25,,1\n3,1000,1\n",
           "Sales,,\nExported,2024,\n,,\na,b,y\n1.5,-2,0\n0.25,,1\n3,1000,1\n",
           "sep=;\na;b;y\n1.5;-2;0\n0.25;;1\n3;1000;1\n",
           "# made by a script, in 2024\n1.5,-2,0\n0.25,,1\n3,1000,1\n",
           "\"a\nb\",\"c,d\",y\n1.5,-2,0\n0.25,,1\n3,1000,1\n",
           "a,b,y,\n1.5,-2,0,\n0.25,,1,\n3,1000,1,\n",
           "a,b,y\n1.5,-2,0,\n0.25,,1,\n3,1000,1,\n",
           "1.5,-2,0,\n0.25,,1,\n3,1000,1,\n",
           "1.5,\u22122,0\n0.25,,1\n3,1000,1\n",
           "a,b,y,\n1.5,-2,0\n0.25,,1\n3,1000,1\n",
       }) {
    EXPECT_EQ(Describe(Load(text)), clean) << text;
  }
  source_.label = "y";
  for (const char* text : {
           ",a,b,y\n0,1.5,-2,0\n1,0.25,,1\n2,3,1000,1\n",
           "A,B,Y\n1.5,-2,0\n0.25,,1\n3,1000,1\n",
           "400,450,y\n1.5,-2,no\n0.25,,yes\n3,1000,yes\n",
           "# a,b,y\n1.5,-2,0\n0.25,nan,1\n3,1000,1\n",
       }) {
    EXPECT_EQ(Describe(Load(text)), clean) << text;
  }
}

TEST_F(LoadTest, NamesTheCauseOfARefusal) {
  const std::pair<std::string, std::string> cases[] = {
      {"a,y\n1,0\n\n2,1\nx,1\n", "t.csv, line 5, column 0 (\"a\"): \"x\" is not a number"},
      {"a,b,y\n1,red,0\n2,blue,1\n", "--ignore"},
      {"a,y\n1,0\n2\n3,1\n", "line 3: 1 field, but the header has 2"},
      {"a,y\n1,0\n2,1,5\n3,1\n", "line 3: 3 fields, but the header has 2"},
      {"a,y\nr1,1,0\nr2,2,1\n", "line 2: 3 fields, but the header has 2"},
      {"a,y\n1,0\n2,\"1\n3,1\n", "line 3, column 1 (\"y\"): a quote is opened and never closed"},
      {"a,y\n1,\"0\n2,\"1\"\n", "line 2, column 1 (\"y\"): text follows a closing quote"},
      {"a,y\n1,0\n2,NA\nx,1\n", "line 3, column 1 (\"y\"): the label is missing"},
      {"a,y\n1,b\n2,a\n3,b\n4,d\n5,c\n", "line 5, column 1 (\"y\"): the label \"d\" is a third"},
      {"a,y\n1,1\n2,1.0\n", "two classes are needed"},
      {"a;y\n1,234;0\n5;1\n", "\"1,234\" is not a number; the decimal mark is taken to be '.'"},
      {"a;y\n1,5;0\n2,5;1\n1.234;1\n", "\"1.234\" is not a number; the decimal mark"},
      {"a,y\n1,0\na,y\n2,1\n", "line 3, column 0 (\"a\"): \"a\" is not a number; the header is"},
      {"a,y\nkg,flag\n1,0\n2,1\n", "line 2, column 0 (\"a\"): \"kg\" is not a number"},
      {"a,y\n1,0\n\x1b[2J,1\n", "\"\\x1b[2J\" is not a number"},
      {"a,b\n1,0\n", "--label: there is no column \"y\"; the columns are \"a\", \"b\""},
      {"1,0\n2,1\n", "no header was found"},
      {"y,a,y\n0,1,0\n", "2 columns are named \"y\""},
      {"y\n0\n1\n", "no column is left to be a feature"},
      {"a,y\n", "t.csv has no rows"},
      {"", "t.csv has no rows"},
      {"1 3:0.5\n0 2:1\n", "LibSVM"},
      {"a y\n1 0\n2 1\n", "spaces separate the columns"},
      {"\x1f\x8b\x08", "gzip"},
      {"\xff\xfey", "UTF-16"},
      {"PAR1\x15 cut short", "cannot be read as Parquet"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(Error(text), HasSubstr(message)) << text;
}

TEST_F(LoadTest, NeverTakesABadFirstRowForAHeaderOrTitle) {
  source_.label = "0";
  for (const std::string first : {"1,oops,3", "1,2", "7", "1,2,3,4"}) {
    EXPECT_THAT(Error(first + "\n0,5,6\n1,7,8\n0,9,9\n"), HasSubstr("t.csv, line 1")) << first;
  }
}

TEST_F(LoadTest, OrdersClassesByNumberOrElseByBytes) {
  EXPECT_THAT(Load("a,y\n1,10\n2,9\n3,9.0\n")->schema.class_names, ElementsAre("9", "10"));
  EXPECT_THAT(Load("a,y\n1,a\n2,B\n")->schema.class_names, ElementsAre("B", "a"));
  EXPECT_THAT(Load("a,y\n1,+1\n2,-1\n3,1\n")->train.labels, ElementsAre(1, 0, 1));
  options_.label_kind = LabelKind::kNumber;
  EXPECT_THAT(Load("a,y\n1,2.5\n2,-7\n")->train.labels, ElementsAre(2.5, -7));
  EXPECT_THAT(Error("a,y\n1,2\n2,inf\n"), HasSubstr("the label inf is not finite"));
}

TEST_F(LoadTest, ReadsAFolderInByteOrderWithoutItsSideFiles) {
  const std::string expected = Describe(Load("a,b,y\n1,5,0\n2,6,1\n3,7,0\n4,8,1\n"));
  folder_.Write("parts/10.csv", "a,b,y\n1,5,0\n");
  folder_.Write("parts/2.tsv", "y\tb\ta\n1\t6\t2\n0\t7\t3\n");
  folder_.Write("parts/3.csv", "4,8,1\n");
  folder_.Write("parts/4.csv", "a,b,y\n");
  folder_.Write("parts/0.csv", "");
  for (const std::string name : {"_SUCCESS", ".hidden", "3.csv.query", "3.csv~"}) {
    folder_.Write("parts/" + name, "9,9,1\n");
  }
  source_.train = {folder_.Path("parts")};
  EXPECT_EQ(Describe(Load()), expected);
  folder_.Write("parts/5.csv", "a,b,c,y\n1,2,3,0\n");
  EXPECT_EQ(Error(), "parts/5.csv has a column \"c\", but parts/10.csv has none");
  source_.train = {folder_.Path("absent")};
  EXPECT_TRUE(absl::IsNotFound(Load().status()));
}

TEST_F(LoadTest, TakesWeightsFromAColumn) {
  source_.weight = "w";
  source_.valid = {folder_.Write("v.csv", "y,extra,A,w\n1,x,2,4\n")};
  const absl::StatusOr<Dataset> data = Load("w,a,y\n0.5,1,0\n0,2,1\n");
  EXPECT_THAT(data->schema.feature_columns, ElementsAre(1));
  EXPECT_THAT(data->train.weights, ElementsAre(0.5, 0));
  EXPECT_THAT(data->valid[0].weights, ElementsAre(4));
  EXPECT_THAT(data->valid[0].columns[0].bytes, ElementsAre(data->train.columns[0].bytes[1]));
  EXPECT_THAT(Error("w,a,y\n1,1,0\n-2,2,1\n"), HasSubstr("the weight -2 is negative"));
  EXPECT_THAT(Error("w,a,y\n0,1,0\n0,2,1\n"), HasSubstr("every row's weight is zero"));
}

TEST_F(LoadTest, TakesWeightsFromSideFiles) {
  source_.train = {folder_.Write("b.csv", "a,y\n3,0\n"), folder_.Write("a.csv", "a,y\n1,0\n2,1\n"),
                   folder_.Write("a.csv.weight", "0.5\r\n2\r\n\r\n")};
  source_.valid = {folder_.Path("b.csv")};
  EXPECT_THAT(Error(), HasSubstr("b.csv.weight is missing"));
  folder_.Write("b.csv.weight", "3\n4\n");
  EXPECT_EQ(Error(), "b.csv.weight has 2 weights, but b.csv has 1 rows");
  folder_.Write("b.csv.weight", "-3");
  EXPECT_EQ(Error(), "b.csv.weight, line 1, column 0: the weight -3 is negative");
  folder_.Write("b.csv.weight", "3");
  options_.row_blocks = 2;
  const Results results = LoadOnRanks(2, source_, options_);
  EXPECT_THAT(results[0]->train.weights, ElementsAre(0.5));
  EXPECT_THAT(results[1]->train.weights, ElementsAre(2, 3));
  EXPECT_THAT(results[1]->valid[0].weights, ElementsAre(3));
}

TEST_F(LoadTest, ChecksValidationSetsAgainstTheTrainingData) {
  const std::string train = "a,b,y\n1,2,no\n3,4,yes\n";
  source_.valid = {folder_.Write("v.csv", "a,y\n1,no\n")};
  EXPECT_THAT(Error(train), HasSubstr("v.csv: the training data's column \"b\" is missing"));
  folder_.Write("v.csv", "1,2\n");
  EXPECT_EQ(Error(train), "v.csv: 2 columns, but the training data has 3");
  folder_.Write("v.csv", "1,2,yes\n1,2,no.\n");
  EXPECT_THAT(Error(train), HasSubstr("v.csv, line 2, column 2: the label \"no.\" is a third"));
  folder_.Write("v.csv", "1,2,yes\n");
  EXPECT_THAT(Load(train)->valid[0].labels, ElementsAre(1));
}

TEST_F(LoadTest, SkipsLongRunsOfIgnoredColumns) {
  const std::string expected = Describe(Load("a,y\n1,0\n2,1\n3,1\n"));
  std::string text[4] = {"a", "1", "2", "3"};
  for (int column = 1; column < 300; ++column) {
    source_.ignore.push_back(std::to_string(column));
    absl::StrAppend(&text[0], ",c", column);
    text[1] += ",";
    text[2] += ",123";
    text[3] += column % 101 == 0 ? ",\"1,2\"" : ",7";
  }
  EXPECT_EQ(Describe(Load(text[0] + ",y\n" + text[1] + ",0\n" + text[2] + ",1\n" + text[3] + ",1")),
            expected);
}

TEST_F(LoadTest, RefusesRanksThatSeeDifferentFiles) {
  const std::string paths[] = {folder_.Write("0.csv", "a,y\n1,0\n2,1\n"),
                               folder_.Write("1.csv", "a,y\n1,0\n3,1\n")};
  RunRanks(2, [&](Communicator& world) {
    EXPECT_THAT(LoadDataset({{paths[world.rank()]}, {}, "y"}, options_, world).status().ToString(),
                HasSubstr("1.csv differs between ranks 0 and 1"));
  });
}

TEST_F(LoadTest, EndsOnEveryRankWhenOneIsInterrupted) {
  source_.train = {folder_.Write("t.csv", "a,y\n1,0\n2,1\n")};
  RunRanks(2, [&](Communicator& world) {
    LoadOptions options = options_;
    if (world.rank() == 1) options.interrupted = [] { return absl::CancelledError("stop"); };
    EXPECT_EQ(LoadDataset(source_, options, world).status(), absl::CancelledError("stop"));
  });
}

}  // namespace
}  // namespace muster
