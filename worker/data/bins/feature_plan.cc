#include "worker/data/bins/feature_plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "worker/data/cells/cells.h"
#include "worker/data/cells/encoder.h"
#include "worker/data/cells/times.h"

namespace muster {
namespace {

using Kind = FeatureEncoding::Kind;

// Whole numbers below this are their own codes. A model has a bit for each smaller one.
constexpr int kSmallCodes = 1 << 16;

// A larger dictionary keeps only the words that have bins.
constexpr size_t kWholeDictionaryBytes = 16 << 10;

struct Count {
  int64_t cells = 0;
  int64_t distinct = 0;

  void AddWord(int64_t count) {
    cells += count;
    ++distinct;
  }

  // Whether the other cells of the column are strays, rather than a sign of categories.
  bool Prevails(const Count& all) const {
    const int64_t others = all.cells - cells;
    return 10 * others <= all.cells || 10 * (all.distinct - distinct) <= all.distinct ||
           (others == 1 && cells > 1);
  }
};

int64_t CountFilled(const SampledValues& values) {
  return std::ranges::count_if(values.listed, [](double value) { return !std::isnan(value); });
}

std::vector<double> DistinctNumbers(const SampledValues& values) {
  std::vector<double> numbers = values.listed;
  std::erase_if(numbers, [](double value) { return std::isnan(value); });
  if (values.num_absent > 0) numbers.push_back(0);
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  return numbers;
}

// Leaves any dictionary to be made.
FeatureEncoding InferEncoding(const Tally& tally) {
  const auto is_boolean = [](const auto& entry) { return IsBoolean(entry.first); };
  if (tally.num_times == 0 && std::ranges::all_of(tally.word_counts, is_boolean)) return {};
  Count numbers{CountFilled(tally.numbers), std::ssize(DistinctNumbers(tally.numbers))};
  Count all = numbers;
  Count times;
  std::vector<TimeCell> time_cells;
  for (const auto& [word, count] : tally.word_counts) {
    all.AddWord(count);
    if (const std::optional<TimeCell> time = ParseTime(word)) {
      times.AddWord(count);
      time_cells.push_back(*time);
    } else if (IsDressedNumber(word)) {
      numbers.AddWord(count);
    }
  }
  if (tally.num_times > 0 || times.Prevails(all)) {
    return {.kind = Kind::kTime, .time_format = std::string(SettleDateOrder(time_cells))};
  }
  return {.kind = numbers.Prevails(all) ? Kind::kNumber : Kind::kCategory};
}

// False if the column must first be read as words: 007 is not 7 among words, and doubles cannot
// hold long ids.
bool MakeDictionary(const Tally& tally, bool is_spelt, std::vector<std::string>& dictionary) {
  const std::vector<double> numbers = DistinctNumbers(tally.numbers);
  const auto is_long = [](double number) { return std::abs(number) >= kExactBound; };
  if (!is_spelt && !numbers.empty() &&
      (!tally.word_counts.empty() || std::ranges::any_of(numbers, is_long))) {
    return false;
  }
  const auto is_code = [](double number) {
    return number >= 0 && number < kSmallCodes && number == std::floor(number);
  };
  if (tally.word_counts.empty() && std::ranges::all_of(numbers, is_code)) return true;
  for (const double number : numbers) dictionary.push_back(FormatNumber(number));
  for (const auto& [word, count] : tally.word_counts) dictionary.push_back(word);
  std::ranges::sort(dictionary);
  return true;
}

// Turns all of the tally into numbers. False if some cells do not suit the encoding.
bool Encode(const FeatureEncoding& encoding, Tally& tally) {
  SampledValues& values = tally.numbers;
  bool fits = encoding.kind == Kind::kCategory ||
              tally.num_times == (encoding.kind == Kind::kTime ? CountFilled(values) : 0);
  const Encoder encoder(encoding);
  if (!encoding.dictionary.empty()) {
    for (double& value : values.listed) value = encoder.FromNumber(value);
    values.absent_value = encoder.FromNumber(0);
  }
  for (const auto& [word, count] : tally.word_counts) {
    const std::optional<double> value = encoder.FromText(word);
    // With its file's decimal mark a word was no number, even if it is one with a point.
    fits &= encoding.kind == Kind::kNumber ? IsBoolean(word) : value.has_value();
    values.listed.insert(values.listed.end(), count, value.value_or(kMissing));
  }
  return fits;
}

// Words without bins go where unknown ones do, so ids and free text need not fill the model.
void TrimDictionary(std::vector<std::string>& dictionary, std::vector<int>& categories) {
  size_t bytes = 0;
  for (const std::string& word : dictionary) bytes += word.size();
  if (bytes <= kWholeDictionaryBytes) return;
  std::vector<int> kept = categories;
  std::ranges::sort(kept);
  for (int& code : categories) code = std::ranges::lower_bound(kept, code) - kept.begin();
  std::vector<std::string> words;
  words.reserve(kept.size());
  for (const int code : kept) words.push_back(std::move(dictionary[code]));
  dictionary = std::move(words);
}

// The fields of a plan that have a fixed size.
struct PlanSummary {
  FeaturePlan::State state;
  Kind kind;
  Storage storage;
  int default_bin;
  bool has_missing_bin;
  double min_value;
  double max_value;
  double stored_share;
  double binned_share;
  bool is_too_rare;
  size_t num_words;
};

}  // namespace

void Tally::PackTo(std::string& out) const {
  PackAll(numbers.listed, out);
  Pack(numbers.num_absent, out);
  Pack(num_times, out);
  Pack(word_counts.size(), out);
  for (const auto& [word, count] : word_counts) {
    PackAll(word, out);
    Pack(count, out);
  }
}

void Tally::AddPacked(Unpacker& in) {
  in.AppendAll(numbers.listed);
  numbers.num_absent += in.Take<int64_t>();
  num_times += in.Take<int64_t>();
  for (auto words = in.Take<size_t>(); words > 0; --words) {
    std::string word;
    in.AppendAll(word);
    word_counts[std::move(word)] += in.Take<int64_t>();
  }
}

void FeaturePlan::PackTo(std::string& out) const {
  const FeatureBins& bins = choice.bins;
  Pack(PlanSummary{state, encoding.kind, bins.storage, bins.default_bin, bins.has_missing_bin,
                   bins.min_value, bins.max_value, choice.stored_share, choice.binned_share,
                   choice.is_too_rare, encoding.dictionary.size()},
       out);
  for (const std::string& word : encoding.dictionary) PackAll(word, out);
  PackAll(encoding.time_format, out);
  PackAll(bins.upper_bounds, out);
  PackAll(bins.categories, out);
}

FeaturePlan FeaturePlan::Unpack(Unpacker& in) {
  const auto summary = in.Take<PlanSummary>();
  FeaturePlan plan{summary.state,
                   {summary.kind, std::vector<std::string>(summary.num_words)},
                   {{.has_missing_bin = summary.has_missing_bin,
                     .min_value = summary.min_value,
                     .max_value = summary.max_value,
                     .storage = summary.storage,
                     .default_bin = summary.default_bin},
                    summary.stored_share,
                    summary.binned_share,
                    summary.is_too_rare}};
  for (std::string& word : plan.encoding.dictionary) in.AppendAll(word);
  in.AppendAll(plan.encoding.time_format);
  in.AppendAll(plan.choice.bins.upper_bounds);
  in.AppendAll(plan.choice.bins.categories);
  return plan;
}

FeaturePlan PlanFeature(Tally tally, const FeatureRequest& request, const BinningParams& params) {
  FeaturePlan plan;
  FeatureEncoding& encoding = plan.encoding;
  if (request.encoding) {
    encoding = *request.encoding;
    // Whole numbers as their own codes are the same values to the trees that exist.
    if (request.is_categorical && encoding.kind == Kind::kNumber) encoding.kind = Kind::kCategory;
  } else {
    encoding = request.is_categorical ? FeatureEncoding{Kind::kCategory} : InferEncoding(tally);
    if (encoding.kind == Kind::kCategory &&
        !MakeDictionary(tally, request.is_spelt, encoding.dictionary)) {
      return {FeaturePlan::State::kNeedsSpelling};
    }
  }
  if (!Encode(encoding, tally)) plan.state = FeaturePlan::State::kHasMisfits;
  if (encoding.kind != Kind::kCategory) {
    plan.choice = FindNumberBins(std::move(tally.numbers), params);
    return plan;
  }
  const int num_codes = std::max<int>(kSmallCodes, encoding.dictionary.size());
  plan.choice = FindCategoryBins(tally.numbers, num_codes, params);
  if (!request.encoding) TrimDictionary(encoding.dictionary, plan.choice.bins.categories);
  return plan;
}

}  // namespace muster
