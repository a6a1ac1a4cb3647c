#include "worker/data/loader/sampled_cells.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "worker/data/bins/column_builder.h"

namespace muster {

void SampledCells::Add(const Piece& piece) {
  const std::span<double> own = std::span(values).subspan(piece.first, piece.values.size());
  std::ranges::copy(piece.values, own.begin());
  if (piece.words->empty() && !piece.holds_times) return;
  const std::vector<std::string_view> texts = piece.words->words();
  const std::lock_guard lock(mutex);
  std::vector<double> own_words(texts.size());
  std::ranges::transform(texts, own_words.begin(), [&](auto text) { return words.Add(text); });
  for (double& value : own) {
    num_times += piece.holds_times && !std::isnan(value);
    if (Vocabulary::IsWord(value)) value = own_words[Vocabulary::IndexOf(value)];
  }
}

void SampledCells::AddTo(Tally& tally, int64_t num_rows, bool keep) {
  tally.numbers.num_absent += num_rows - std::ssize(values);
  tally.num_times += num_times;
  std::vector<double> numbers = keep ? values : std::move(values);
  if (!words.empty()) {
    std::vector<int64_t> counts(words.size());
    for (const double value : numbers) {
      if (Vocabulary::IsWord(value)) ++counts[Vocabulary::IndexOf(value)];
    }
    std::erase_if(numbers, Vocabulary::IsWord);
    auto count = counts.begin();
    for (const std::string_view word : words.words()) tally.word_counts[word] += *count++;
  }
  std::vector<double>& listed = tally.numbers.listed;
  if (listed.size() < numbers.size()) listed.swap(numbers);
  listed.insert(listed.end(), numbers.begin(), numbers.end());
}

BinColumn SampledCells::Bin(const FeaturePlan& plan, int64_t num_rows, bool is_sparse) {
  const Encoder encoder(plan.encoding);
  std::vector<double> encoded = std::move(values);
  if (!words.empty() || !plan.encoding.dictionary.empty()) {
    std::vector<double> word_values;
    for (const std::string_view word : words.words())
      word_values.push_back(*encoder.FromText(word));
    for (double& value : encoded) {
      value = Vocabulary::IsWord(value) ? word_values[Vocabulary::IndexOf(value)]
                                        : encoder.FromNumber(value);
    }
  }
  ColumnBuilder builder(plan.choice.bins, num_rows,
                        is_sparse ? std::optional(encoder.FromNumber(0)) : std::nullopt);
  if (is_sparse) {
    builder.AddEntries(std::exchange(rows, {}), encoded);
  } else {
    builder.AddRun(0, encoded);
  }
  return std::move(builder).Finish();
}

}  // namespace muster
