#include "worker/data/classes.h"

#include <algorithm>
#include <cmath>

#include "common/status.h"

namespace muster {
namespace {

// Two classes, and one more to complain of.
constexpr size_t kMaxWords = 3;

std::optional<double> AsNumber(const std::string& text) {
  const std::optional<double> value = ParseCell(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::string ClassName(const std::string& text) {
  const std::optional<double> number = AsNumber(text);
  return number ? FormatNumber(*number + 0.0) : text;  // The sum turns -0 into 0.
}

// The index of the word in `words`, which keep each word's first occurrence.
size_t Merge(Word word, std::vector<Word>& words) {
  const size_t index = std::ranges::find(words, word.text, &Word::text) - words.begin();
  if (index == words.size()) {
    words.push_back(std::move(word));
  } else if (word.first_row < words[index].first_row) {
    words[index] = std::move(word);
  }
  return index;
}

// The first words of all ranks, in order of appearance.
absl::StatusOr<std::vector<Word>> GatherWords(const Peers& peers, const std::vector<Word>& mine) {
  std::vector<int64_t> rows;
  std::vector<std::string> texts;
  for (const Word& word : mine) {
    rows.push_back(word.first_row);
    texts.insert(texts.end(), {word.text, word.place});
  }
  MUSTER_ASSIGN_OR_RETURN(rows, peers.Gather(std::move(rows)));
  MUSTER_ASSIGN_OR_RETURN(texts, peers.Gather(texts));
  std::vector<Word> words;
  for (size_t i = 0; i < rows.size(); ++i) Merge({texts[2 * i], rows[i], texts[2 * i + 1]}, words);
  std::ranges::sort(words, {}, &Word::first_row);
  return words;
}

}  // namespace

void ClassCollector::Add(const Piece& piece, double* codes) {
  std::vector<double> word_codes;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [text, first_row, place] : piece.words) {
      word_codes.push_back(Merge({ClassName(text), first_row, place}, words_));
      // The load is bound to fail, so only the words to blame matter, and the codes do not.
      if (words_.size() <= kMaxWords) continue;
      words_.erase(std::ranges::max_element(words_, {}, &Word::first_row));
    }
  }
  for (const double word : piece.values) *codes++ = word_codes[static_cast<size_t>(word)];
}

absl::Status ClassCollector::Settle(const Peers& peers, std::vector<std::string>& classes,
                                    std::span<double> codes) const {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<Word> words, GatherWords(peers, words_));
  if (classes.empty()) {
    if (words.size() == 1) {
      return InvalidArgument("%s: every label from here on is %s, but two classes are needed",
                             words[0].place, Quoted(words[0].text));
    }
    classes = {words[0].text, words[1].text};
    const std::optional<double> first = AsNumber(classes[0]);
    const std::optional<double> second = AsNumber(classes[1]);
    if (first && second ? *first > *second : classes[0] > classes[1]) {
      std::swap(classes[0], classes[1]);
    }
  }
  for (const Word& word : words) {
    if (std::ranges::count(classes, word.text) > 0) continue;
    return InvalidArgument("%s: the label %s is a third class, after %s and %s", word.place,
                           Quoted(word.text), Quoted(classes[0]), Quoted(classes[1]));
  }
  if (!words_.empty() && words_[0].text != classes[0]) {
    for (double& code : codes) code = 1 - code;
  }
  return absl::OkStatus();
}

}  // namespace muster
