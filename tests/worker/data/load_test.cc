#include "worker/data/load.h"

#include <algorithm>
#include <cmath>
#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/worker/data/load_fixture.h"
#include "worker/comm/relayed_error.h"
#include "worker/data/bins/binner.h"
#include "worker/data/bins/binning.h"
#include "worker/data/cells/cells.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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
      std::vector<uint16_t> bins(num_rows);
      Binner(whole->features[i]).Bin(table.features[i], bins.data());
      ASSERT_EQ(BinsOf(*whole, whole->train, i), bins);
      if (seed % 2 != 0) continue;
      ASSERT_EQ(whole->features[i].upper_bounds,
                FindNumberBins({table.features[i]}, options_.binning).bins.upper_bounds);
    }
    ExpectSameWhenScattered(*whole, random);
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
      if (part.ok()) ExpectPartOf(*whole, whole->train, *part, part->train);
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
           "1.5 -2 0\n0.25 NA 1\n3 1000 1\n",
           "# a b y\n 1.5    -2  0 \n0.25   nan  1 \n   3  1000  1 \n",
           "\"a 1\" \"b\" \"y\"\n1.5 -2 \"no way\"\n0.25 NA \"yes\"\n3 1000 \"yes\"\n",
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
      {"a,y\n1,0\na,y\n2,1\n", "line 3, column 0 (\"a\"): the header is repeated"},
      {"a,y\nkg,flag\n1,0\n2,1\n", "line 2, column 0 (\"a\"): \"kg\" is not a number"},
      {"a,y\n1,0\n2,0\n\x1b[2J,1\n", "\"\\x1b[2J\" is not a number"},
      {"a,b\n1,0\n", "--label: there is no column \"y\"; the columns are \"a\", \"b\""},
      {"1,0\n2,1\n", "no header was found"},
      {"y,a,y\n0,1,0\n", "2 columns are named \"y\""},
      {"y\n0\n1\n", "no column is left to be a feature"},
      {"a,y\n", "t.csv has no rows"},
      {"", "t.csv has no rows"},
      {"\x1f\x8b\x08", "t.csv cannot be decompressed"},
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
    const absl::Status stop = absl::CancelledError("stop");
    EXPECT_EQ(LoadDataset(source_, options, world).status(),
              world.rank() == 1 ? stop : Relayed(stop));
  });
}

TEST_F(LoadTest, ExpandsPatterns) {
  const std::string expected = Describe(Load("a,y\n1,0\n2,1\n3,1\n"));
  folder_.Write("2023/p.csv", "a,y\n1,0\n");
  folder_.Write("2024/p.csv", "a,y\n2,1\n3,1\n");
  folder_.Write("2024/p.csv.query", "2\n");
  for (const char* pattern : {"20*/p.*", "202[34]", "202?/*"}) {
    source_.train = {folder_.Path(pattern)};
    EXPECT_EQ(Describe(Load()), expected) << pattern;
  }
  source_.train = {folder_.Write("t[1].csv", "a,y\n1,0\n2,1\n3,1\n")};
  EXPECT_EQ(Describe(Load()), expected);
  source_.train = {folder_.Path("*.tsv")};
  EXPECT_EQ(Error(), "no data file matches *.tsv");
}

TEST_F(LoadTest, TakesBinsAndClassesFromAllShards) {
  std::string text = "x,y\n";
  for (int row = 0; row < 40; ++row) {
    absl::StrAppend(&text, (row < 20 ? 0 : 100) + row % 20 / 20.0, ",", row < 20 ? 0 : row % 6,
                    "\n");
  }
  options_.label_kind = LabelKind::kClasses;
  options_.row_blocks = 2;
  source_.train = {folder_.Write("t.csv", text)};
  for (const absl::StatusOr<Dataset>& data : LoadOnRanks(2, source_, options_)) {
    EXPECT_EQ(data->features[0].num_bins(), 40);
    EXPECT_EQ(data->features[0].max_value, 100.95);
    EXPECT_THAT(data->schema.class_names, ElementsAre("0", "1", "2", "3", "4", "5"));
  }
}

TEST_F(LoadTest, ChecksLabelsAgainstTheObjective) {
  const std::tuple<LabelKind, std::string, std::string> cases[] = {
      {LabelKind::kNotNegative, "-1", "the label -1 is negative"},
      {LabelKind::kPositive, "0", "the label 0 is not positive"},
      {LabelKind::kProbability, "1.5", "the label 1.5 is not from 0 to 1"},
      {LabelKind::kRelevance, "31", "the label 31 is not a whole number from 0 to 30"},
      {LabelKind::kRelevance, "0.5", "the label 0.5 is not a whole number"},
      {LabelKind::kNumber, "high", "\"high\" is not a number"},
  };
  folder_.Write("t.csv.query", "3\n");
  for (const auto& [kind, label, message] : cases) {
    options_.label_kind = kind;
    EXPECT_THAT(Error("a,y\n1,1\n2,1\n3," + label),
                HasSubstr("line 4, column 1 (\"y\"): " + message));
  }
}

TEST_F(LoadTest, SettlesManyClasses) {
  options_.label_kind = LabelKind::kClasses;
  EXPECT_THAT(Load("a,y\n1,10\n2,9\n3,-1\n4,9.0\n")->train.labels, ElementsAre(2, 1, 0, 1));
  EXPECT_THAT(Load("a,y\n1,true\n2,maybe\n3,None\n")->schema.class_names,
              ElementsAre("None", "maybe", "true"));
  options_.num_class = 4;
  EXPECT_THAT(Load("a,y\n1,3\n2,1\n")->train.labels, ElementsAre(3, 1));
  EXPECT_THAT(Load("a,y\n1,4\n2,1\n3,2\n4,3\n")->train.labels, ElementsAre(3, 0, 1, 2));
  EXPECT_THAT(Error("a,y\n1,4\n2,1\n"),
              HasSubstr("2 classes, \"4\" among them, but num_class is 4"));
  options_.num_class = 0;
  source_.valid = {folder_.Write("v.csv", "a,y\n1,c\n\n2,d\n")};
  EXPECT_THAT(
      Error("a,y\n1,a\n2,b\n3,c\n"),
      HasSubstr("v.csv, line 4, column 1 (\"y\"): the label \"d\" is none of the 3 classes"));
  std::string text = "a,y\n";
  for (int row = 0; row < 10001; ++row) absl::StrAppend(&text, "1,", row, "\n");
  EXPECT_THAT(Load(text).status().ToString(), HasSubstr("more than 10000 values"));
}

TEST_F(LoadTest, KeepsEachQueryInOneShard) {
  options_.label_kind = LabelKind::kRelevance;
  for (int seed = 0; seed < 45; ++seed) {
    std::mt19937 random(seed);
    std::string text = seed % 3 == 0 ? "y,q,x\n" : "";
    std::string sizes;
    std::vector<uint32_t> starts = {0};
    for (int query = 1 + seed % 7; query > 0; --query) {
      const int size = 1 + static_cast<int>(random() % 10);
      starts.push_back(starts.back() + size);
      absl::StrAppend(&sizes, size, "\n");
      for (int row = 0; row < size; ++row) {
        const std::string middles[] = {absl::StrCat(",900719925474099", 300 + query, ","),
                                       absl::StrCat(" qid:", query, " 1:"), " 1:"};
        absl::StrAppend(&text, random() % 4, middles[seed % 3], random() % 9, "\n");
      }
    }
    const std::string path = folder_.Write(absl::StrCat(seed), text);
    if (seed % 3 == 2) folder_.Write(absl::StrCat(seed, ".query"), sizes);
    source_ = {.train = {path}, .valid = {path}, .label = "0", .query = seed % 3 == 0 ? "q" : ""};
    const absl::StatusOr<Dataset> whole = Load();
    ASSERT_TRUE(whole.ok()) << whole.status();
    EXPECT_EQ(whole->train.query_starts, starts);
    EXPECT_EQ(whole->valid[0].query_starts, starts);
    ExpectSameWhenScattered(*whole, random);
  }
}

TEST_F(LoadTest, RefusesBrokenQueries) {
  options_.label_kind = LabelKind::kRelevance;
  const std::string text = "y,q,x\n1,a,1\n0,b,2\n1,a,3\n";
  EXPECT_EQ(Error(text), "ranking needs queries, but there is no t.csv.query, and no --query");
  folder_.Write("t.csv.query", "2\n2\n");
  EXPECT_EQ(Error(text), "the queries in t.csv.query have 4 rows in all, but t.csv has 3");
  source_.query = "q";
  EXPECT_THAT(Error(text), HasSubstr("t.csv, line 4: this query also has rows from t.csv, line 2"));
  EXPECT_THAT(Error("y,q,x\n1,a,1\n0,,2\n"),
              HasSubstr("line 3, column 1 (\"q\"): the query is missing"));
}

TEST_F(LoadTest, TakesInitialScoresFromSideFiles) {
  options_.label_kind = LabelKind::kClasses;
  source_.valid = {folder_.Write("v.csv", "a,y\n1,b\n")};
  folder_.Write("t.csv.init", "1\t-2\n3\t4.5\n");
  const absl::StatusOr<Dataset> data = Load("a,y\n1,a\n2,b\n");
  EXPECT_TRUE(data->has_initial_scores);
  EXPECT_THAT(data->train.initial_scores, ElementsAre(1, 3, -2, 4.5));
  EXPECT_THAT(data->valid[0].initial_scores, ElementsAre(0, 0));
  EXPECT_EQ(Error("a,y\n1,a\n2,c\n3,b\n"), "t.csv.init must have 3 numbers on each line");
}

TEST_F(LoadTest, FollowsABaseModel) {
  const TableSchema schema = Load("size,kind,y\n1,b,no\n2,c,yes\n3,d,no\n")->schema;
  options_.base = {schema, 1, [](const double* values, size_t stride, std::span<double> scores) {
                     for (size_t row = 0; row < scores.size(); ++row) {
                       const double kind = values[stride + row];
                       scores[row] = 10 * values[row] + (std::isnan(kind) ? 9 : kind);
                     }
                   }};
  source_.valid = {folder_.Write("v.csv", "y,kind,size,note\nyes,b,7,\n")};
  folder_.Write("t.csv.init", "0.5\n0\n0\n");
  const absl::StatusOr<Dataset> data = Load("kind,note,y,size\nd,x,yes,1\na,x,yes,2\nc,z,yes,3\n");
  ASSERT_TRUE(data.ok()) << data.status();
  EXPECT_THAT(data->schema.feature_columns, ElementsAre(3, 0));
  EXPECT_THAT(data->schema.encodings[1].dictionary, ElementsAre("b", "c", "d"));
  EXPECT_THAT(data->train.labels, ElementsAre(1, 1, 1));
  EXPECT_THAT(data->train.initial_scores, ElementsAre(12.5, 29, 31));
  EXPECT_THAT(data->valid[0].initial_scores, ElementsAre(70));
  std::mt19937 random(0);
  for (int i = 0; i < 5; ++i) ExpectSameWhenScattered(*data, random);
  EXPECT_THAT(Error("size,y\n1,no\n"),
              HasSubstr("base model: the training data's column \"kind\""));
}

TEST_F(LoadTest, RefusesAJobThatTheRanksOfAHostCannotHold) {
  options_.memory_bytes = int64_t{5} << 30;
  options_.training_bytes = [](const ShardSize& size) { return size.dense_features << 30; };
  EXPECT_TRUE(Load("a,b,y\n1,2,0\n3,4,1\n").ok());
  for (const absl::StatusOr<Dataset>& data : LoadOnRanks(3, source_, options_)) {
    EXPECT_TRUE(absl::IsResourceExhausted(data.status()));
    EXPECT_THAT(data.status().ToString(), HasSubstr("about 6.0 GiB of memory for the 3 workers"));
  }
  source_.label = "";
  EXPECT_THAT(Load("1 99999999:1\n0 1:1\n").status().ToString(),
              HasSubstr("with indices up to 99999999: the job needs about"));
}

}  // namespace
}  // namespace muster
