// Categories, times and sparse input, in training and in prediction.
#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/worker/data/load_fixture.h"
#include "worker/data/cells/cells.h"
#include "worker/data/feature_reader.h"

namespace muster {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Kind = FeatureEncoding::Kind;
using Cells = std::vector<std::string>;

// A table of the feature x, with these cells, and a label.
std::string TableOf(const Cells& cells) {
  std::string text = "x\ty\n";
  for (size_t row = 0; row < cells.size(); ++row)
    absl::StrAppend(&text, cells[row], "\t", row % 2, "\n");
  return text;
}

Cells Repeat(const Cells& cells, int times) {
  Cells all;
  while (times-- > 0) all.insert(all.end(), cells.begin(), cells.end());
  return all;
}

class FeaturesTest : public LoadTest {
 protected:
  // The encoded features of a file with this text, a row to a line, or the error.
  std::string Encode(const TableSchema& schema, const std::string& text) {
    absl::StatusOr<FeatureReader> reader =
        FeatureReader::Open({folder_.Write("p.csv", text)}, schema);
    if (!reader.ok()) return reader.status().ToString();
    std::string lines;
    const auto add = [&](const FeatureBatch& batch) {
      for (int row = 0; row < batch.num_rows; ++row) {
        for (size_t i = 0; i < schema.feature_columns.size(); ++i) {
          lines += FormatNumber(batch.values[i * batch.stride + row]) + " ";
        }
        lines.back() = '\n';
      }
    };
    for (;;) {
      const absl::StatusOr<size_t> batches = reader->NextWindow();
      if (batches.value_or(0) == 0) return batches.ok() ? lines : batches.status().ToString();
      for (size_t i = 0; i < *batches; ++i) reader->VisitBatch(i, add);
    }
  }

  // The cells, as a model trained on them reads them.
  std::string Encode(const Cells& cells) {
    const absl::StatusOr<Dataset> data = Load(TableOf(cells));
    return data.ok() ? Encode(data->schema, TableOf(cells)) : data.status().ToString();
  }

  Cells DictionaryOf(const Cells& cells) {
    const absl::StatusOr<Dataset> data = Load(TableOf(cells));
    if (!data.ok() || data->schema.encodings.empty()) return {"none", data.status().ToString()};
    return data->schema.encodings[0].dictionary;
  }
};

TEST_F(FeaturesTest, CodesWordsInByteOrder) {
  const absl::StatusOr<Dataset> data = Load(TableOf({"red", " Blue", "?", "\"red\"", "green"}));
  EXPECT_THAT(data->schema.encodings[0].dictionary, ElementsAre("Blue", "green", "red"));
  EXPECT_THAT(data->features[0].categories, ElementsAre(2, 0, 1));
  EXPECT_THAT(BinsOf(*data, data->train, 0), ElementsAre(1, 2, 0, 1, 3));
  EXPECT_THAT(data->notes, Contains(HasSubstr("categories: \"x\" (3)")));
  EXPECT_EQ(Encode(data->schema, "x\ngreen\npink\nNA\n7\n"), "1\nnan\nnan\nnan\n");
}

TEST_F(FeaturesTest, KeepsTheSpellingOfNumbersAmongWords) {
  EXPECT_THAT(DictionaryOf({"007", "7", "A", "B", "1e3"}),
              ElementsAre("007", "1e3", "7", "A", "B"));
  EXPECT_THAT(DictionaryOf({"true", "False", "maybe"}), ElementsAre("False", "maybe", "true"));
  for (const Cells& codes : {Cells{"1st", "2nd"},
                             {"4G", "5G"},
                             {"18-25", "26-35"},
                             {"1.2.10", "1.3.0"},
                             {"10.0.0.1", "10.0.0.2"},
                             {"jun", "may"},
                             {"Q1", "Q2"}}) {
    EXPECT_EQ(DictionaryOf(codes), codes);
  }
}

TEST_F(FeaturesTest, CodesNumbersThatAreNamedCategorical) {
  source_.categorical = {"x"};
  EXPECT_EQ(Encode({"3", "40", "3.0", ""}), "3\n40\n3\nnan\n");
  EXPECT_THAT(DictionaryOf({"100000000", "-1", "2.50", "2.5"}),
              ElementsAre("-1", "100000000", "2.5"));
  EXPECT_EQ(Encode({"100000000", "1e8", "2"}), "0\n0\n1\n");
  EXPECT_EQ(Encode({"9007199254740993", "9007199254740992"}), "1\n0\n");
  EXPECT_EQ(Encode({"36 months", "60 months"}), "0\n1\n");
}

TEST_F(FeaturesTest, RefusesStrayWordsAmongNumbers) {
  Cells rare = Repeat({"1", "2"}, 10);
  rare[7] = "oops";
  rare[15] = "-";
  EXPECT_THAT(Error(TableOf(rare)),
              HasSubstr("line 9, column 0 (\"x\"): \"oops\" is not a number"));
  rare[16] = "-";
  EXPECT_THAT(DictionaryOf(rare), ElementsAre("-", "1", "2", "oops"));

  Cells varied;
  for (int i = 0; i < 30; ++i) varied.push_back(i % 2 == 0 ? std::to_string(i) : "unknown");
  EXPECT_THAT(Error(TableOf(varied)), HasSubstr("line 3, column 0 (\"x\"): \"unknown\" is not"));

  Cells unsampled = Repeat({"1", "2"}, 100);
  unsampled[151] = "x1";
  options_.binning.bin_construct_sample_cnt = 10;
  EXPECT_THAT(Error(TableOf(unsampled)), HasSubstr("line 153"));
}

TEST_F(FeaturesTest, NeverTakesDressedNumbersForCategories) {
  for (const char* cell : {"$4.50", "-$4", "4,50 \u20ac", "\u00a31,200.00", "12%", "12.5 %", "5 kg",
                           "5kg", "20\u00b0C", "1,234,567", "1 234", "1'234.5", "1.234,5",
                           "12,34,567", "(12)", "1.5M", "USD 7"}) {
    EXPECT_THAT(Error(TableOf({cell, cell})), HasSubstr("line 2, column 0")) << cell;
  }
}

TEST_F(FeaturesTest, KeepsIdsOutOfTheDictionary) {
  Cells ids = Repeat({"shared", "common", "usual"}, 5);
  for (int i = 0; i < 3000; ++i) ids.push_back(absl::StrCat("user-", i));
  options_.binning.min_data_in_bin = 3;
  const absl::StatusOr<Dataset> data = Load(TableOf(ids));
  EXPECT_THAT(data->schema.encodings[0].dictionary, ElementsAre("common", "shared", "usual"));
  EXPECT_THAT(data->train.columns[0].words, testing::SizeIs(15));
  EXPECT_THAT(data->notes, Contains(HasSubstr("like ids or free text: \"x\"")));
}

TEST_F(FeaturesTest, TellsAHeaderInATableOfWords) {
  const std::string rows = "red,big,no\nred,small,yes\nblue,big,no\nblue,big,yes\n";
  source_.label = "2";
  const absl::StatusOr<Dataset> data = Load(rows);
  EXPECT_EQ(data->train.num_rows, 4);
  EXPECT_EQ(Describe(Load("colour,size,sold\n" + rows)), Describe(data));
  EXPECT_EQ(Encode(data->schema, "blue,small\n"), "0 1\n");
}

TEST_F(FeaturesTest, ReadsTimesHoweverTheyAreSpelt) {
  for (const char* day : {"2024-03-25", "2024/3/25", "25/03/2024", "3/25/2024", "25.03.2024",
                          "25 Mar 2024", "March 25th, 2024", "25-Mar-24", "25MAR2024",
                          "Monday, 25 March 2024", "3/25/24", "2024\u5e743\u670825\u65e5"}) {
    EXPECT_EQ(Encode({day, "NA"}), "1711324800\nnan\n") << day;
  }
  for (const char* instant :
       {"2024-03-25 13:45", "2024-03-25T13:45:00.000Z", "2024-03-25T08:15:00-05:30",
        "3/25/2024 1:45 PM", "Mon, 25 Mar 2024 14:45:00 +0100", "20240325T134500",
        "Mon Mar 25 13:45:00 UTC 2024"}) {
    EXPECT_EQ(Encode({instant, ""}), "1711374300\nnan\n") << instant;
  }
  EXPECT_EQ(Encode({"12:30 am", "13:00:01.5"}), "1800\n46801.5\n");
  EXPECT_EQ(Encode({"1970-02", "Mar 1970", "1970Q2"}), "2678400\n5097600\n7776000\n");
}

TEST_F(FeaturesTest, SettlesTheOrderOfDayAndMonthOverTheColumn) {
  const std::string expected = Encode({"2024-02-01", "2024-02-13"});
  EXPECT_EQ(Encode({"02/01/2024", "02/13/2024"}), expected);
  EXPECT_EQ(Encode({"01/02/24", "13/02/24"}), expected);
  EXPECT_EQ(Encode({"24/02/01", "24/02/13"}), expected);
  const TableSchema schema = Load(TableOf({"01/02/2024", "13/02/2024"}))->schema;
  EXPECT_EQ(Encode(schema, "x\n01/02/2024\n2024-02-13\n"), expected);
  EXPECT_THAT(Encode(schema, "x\n02/13/2024\n"), HasSubstr("in another order than the training"));

  const std::pair<Cells, std::string> refusals[] = {
      {{"01/01/2024", "01/02/2024"}, "line 3, column 0 (\"x\"): \"01/02/2024\" is ambiguous"},
      {{"13/02/2024", "02/13/2024", "01/02/2024"}, "line 4"},
      {{"13/02/55", "13/02/80"}, "its century is unclear"},
      {{"2024-02-01", "2024-02-30", "2024-03-01"}, "\"2024-02-30\" is not a date or time"},
      {{"2024-02-01", "7", "2024-03-01"}, "\"7\" is not a date or time"},
      {{"1. M\u00e4rz 2024", "2. Oktober 2024"},
       "looks like a date or time, but is not understood"},
      {{"2024-02-01 10:00 CST", "2024-02-02 10:00 CST"}, "is not understood"},
  };
  for (const auto& [cells, message] : refusals)
    EXPECT_THAT(Error(TableOf(cells)), HasSubstr(message));
}

TEST_F(FeaturesTest, TypesAndBinsDoNotDependOnRanks) {
  for (int seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    std::string text = "word,mixed,day,rare,fine,y\n";
    const int rows = seed % 5 == 0 ? 400 : 40;
    for (int row = 0; row < rows; ++row) {
      absl::StrAppend(&text, "w", random() % 9, row < rows / 2 ? ",0" : ",c", random() % 4, ",",
                      row < rows / 2 ? 1 + row % 12 : 20, "/", 1 + random() % 12, "/2024,",
                      random() % 30 == 0 ? "1" : "", ",", random(), ",", row % 2, "\n");
    }
    options_.binning = {1000, 1, seed % 2 == 0 ? rows : rows * 3 / 4};
    source_.valid = {folder_.Path("t.csv")};
    const absl::StatusOr<Dataset> whole = Load(text);
    ASSERT_TRUE(whole.ok()) << whole.status();
    EXPECT_EQ(whole->schema.encodings[1].kind, Kind::kCategory);
    EXPECT_EQ(whole->schema.encodings[2].time_format, "dmy");
    EXPECT_EQ(whole->features[4].storage, rows > kByteBins ? Storage::kWords : Storage::kBytes);
    ExpectPartOf(*whole, whole->train, *whole, whole->valid[0]);
    ExpectSameWhenScattered(*whole, random);
  }
}

TEST_F(FeaturesTest, LibSvmGivesWhatTheSameDenseTableDoes) {
  source_ = {.label = "0", .ignore = {"2"}, .categorical = {"1", "3"}};
  for (int seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    std::string dense;
    std::string sparse = seed % 3 == 0 ? "# made: 12:30\n" : "";
    for (int row = 0; row < 50; ++row) {
      Cells entries;
      dense += std::to_string(row % 2);
      for (int index = 0; index < 8; ++index) {
        const bool is_listed = row == 0 || static_cast<int>(random() % 50) < index * index + 1;
        const double value = !is_listed           ? 0
                             : index == 7         ? 1
                             : random() % 20 == 0 ? kMissing
                                                  : random() % 5 - 1.5 * index;
        dense += "," + FormatNumber(value);
        if (is_listed)
          entries.push_back(absl::StrCat(seed % 2 == 0 ? " " : "\t", index, ":", value));
      }
      if (seed % 4 == 0) std::ranges::shuffle(entries, random);
      sparse += row % 2 == 0 ? "0" : "+1";
      for (const std::string& entry : entries) sparse += entry;
      sparse += seed % 3 == 0 ? " # \"doc 99:1\r\n\n" : "\n";
      dense += "\n";
    }
    options_.binning.bin_construct_sample_cnt = seed % 5 < 2 ? 20 : 50;
    const std::string expected = Describe(Load(dense));
    source_.valid = {folder_.Path("t.csv")};
    const absl::StatusOr<Dataset> whole = Load(sparse);
    ASSERT_EQ(Describe(whole), expected) << sparse;
    ExpectPartOf(*whole, whole->train, *whole, whole->valid[0]);
    ExpectSameWhenScattered(*whole, random);
    EXPECT_EQ(Encode(whole->schema, sparse), Encode(whole->schema, dense));
  }
}

TEST_F(FeaturesTest, PredictsFromLibSvmWithOtherIndicesAndNoLabels) {
  source_.label = "";
  const TableSchema schema = Load("1 0:1 2:5\n0\n")->schema;
  EXPECT_EQ(Encode(schema, "1:2.5 70000:1\n0:nan 2:3\n"), "0 2.5 0\nnan 0 3\n");
}

TEST_F(FeaturesTest, NamesTheLineOfBadLibSvm) {
  source_.label = "";
  const std::pair<std::string, std::string> cases[] = {
      {"1 2:x", "at index 2, \"x\" is not a number"},
      {"1 2:1 3", "\"3\" is not of the form index:value"},
      {"1 -2:1", "\"-2:1\" is not of the form"},
      {"1 2: 1", "\"2:\" is not of the form"},
      {"1 2:1 1:1 2:2", "index 2 is given twice"},
      {"1 4294967296:1", "not below the limit"},
      {"0,1 2:1", "\"0,1\" is not one label"},
      {"2:1", "the label is missing"},
  };
  for (const auto& [line, message] : cases) {
    const std::string error = Error("0 1:1\n1 2:1\n" + line + "\n0 1:2\n");
    EXPECT_THAT(error, testing::AllOf(HasSubstr("t.csv, line 3: "), HasSubstr(message)));
  }
  source_.train = {folder_.Write("a", "0 1:1\n"), folder_.Write("b", "0,1\n")};
  EXPECT_EQ(Error(), "a is LibSVM, but b is not; they cannot be one table");
}

}  // namespace
}  // namespace muster
