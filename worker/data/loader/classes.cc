#include "worker/data/loader/classes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/status.h"

namespace muster {
namespace {

struct Label {
  std::string text;
  int64_t first_row;
};

std::optional<double> AsNumber(std::string_view text) {
  const std::optional<double> value = ParseCell(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

// The labels of all ranks, once each and in order of appearance.
absl::StatusOr<std::vector<Label>> GatherLabels(const Peers& peers, const Vocabulary& mine,
                                                const std::vector<int64_t>& first_rows) {
  const std::vector<std::string_view> my_texts = mine.words();
  MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> texts,
                          peers.Gather(std::vector<std::string>(my_texts.begin(), my_texts.end())));
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int64_t> rows, peers.Gather(first_rows));
  Vocabulary seen;
  std::vector<Label> labels;
  for (size_t i = 0; i < rows.size(); ++i) {  // Earlier ranks have earlier rows.
    if (Vocabulary::IndexOf(seen.Add(texts[i])) == labels.size())
      labels.push_back({texts[i], rows[i]});
  }
  std::ranges::sort(labels, {}, &Label::first_row);
  return labels;
}

// The first `most` classes that the labels name, sorted.
std::vector<std::string> FindClasses(std::span<const Label> labels, size_t most) {
  const auto is_number = [](const Label& label) { return AsNumber(label.text).has_value(); };
  const bool are_numbers = std::ranges::all_of(labels, is_number);
  Vocabulary seen;
  for (const Label& label : labels) {
    if (seen.size() < most)
      seen.Add(are_numbers ? FormatNumber(*AsNumber(label.text)) : label.text);
  }
  const std::vector<std::string_view> words = seen.words();
  std::vector<std::string> classes(words.begin(), words.end());
  if (are_numbers) {
    std::ranges::sort(classes, {}, AsNumber);
  } else {
    std::ranges::sort(classes);
  }
  return classes;
}

absl::StatusOr<std::vector<std::string>> ChooseClasses(std::span<const Label> labels,
                                                       const LoadOptions& options) {
  const bool is_binary = options.label_kind == LabelKind::kTwoClasses;
  std::vector<std::string> classes = FindClasses(labels, is_binary ? 2 : kMaxClasses);
  const int wanted = is_binary ? 0 : options.base ? options.base->num_outputs : options.num_class;
  if (wanted > 0 && wanted != std::ssize(classes)) {
    const auto is_index = [&](const std::string& name) {
      const double number = AsNumber(name).value_or(-1);
      return number >= 0 && number < wanted && number == std::floor(number);
    };
    if (const auto other = std::ranges::find_if_not(classes, is_index); other != classes.end()) {
      return InvalidArgument("there are %d classes, %s among them, but %s %d", classes.size(),
                             Quoted(*other), options.base ? "the base model has" : "num_class is",
                             wanted);
    }
    classes.resize(wanted);
    for (int i = 0; i < wanted; ++i) classes[i] = std::to_string(i);
  }
  if (classes.size() > 1) return classes;
  return InvalidArgument("every label is %s, but two classes are needed", Quoted(classes[0]));
}

absl::Status UnknownClass(const std::string& label, std::span<const std::string> classes) {
  if (classes.size() == 2) {
    return InvalidArgument("the label %s is a third class, after %s and %s", Quoted(label),
                           Quoted(classes[0]), Quoted(classes[1]));
  }
  return InvalidArgument("the label %s is none of the %d classes of the training data (%s to %s)",
                         Quoted(label), classes.size(), Quoted(classes.front()),
                         Quoted(classes.back()));
}

}  // namespace

void ClassCollector::Add(const Piece& piece, int64_t first_row, double* codes) {
  const std::vector<std::string_view> words = piece.words->words();
  absl::flat_hash_map<uint64_t, double> known;  // Codes by the bits of values.
  for (size_t i = 0; i < piece.values.size(); ++i) {
    const double value = piece.values[i];
    const auto [code, is_new] = known.try_emplace(std::bit_cast<uint64_t>(value));
    if (is_new) {
      const std::lock_guard lock(mutex_);
      if (labels_.size() > kMaxClasses) return;
      const size_t index = Vocabulary::IndexOf(Vocabulary::IsWord(value)
                                                   ? labels_.Add(words[Vocabulary::IndexOf(value)])
                                                   : labels_.Add(FormatNumber(value)));
      const int64_t row = first_row + i;
      first_rows_.resize(labels_.size(), row);
      first_rows_[index] = std::min(first_rows_[index], row);
      code->second = index;
    }
    codes[i] = code->second;
  }
}

absl::Status ClassCollector::Settle(const Table& table, const LoadOptions& options,
                                    TableSchema& schema, std::span<double> codes) const {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<Label> labels,
                          GatherLabels(table.peers(), labels_, first_rows_));
  const std::string& path = table.parts()[0].file.path;
  if (labels.size() > kMaxClasses) {
    return InvalidArgument("%s: the label has more than %d values, too many to be classes", path,
                           kMaxClasses);
  }
  if (schema.class_names.empty()) {
    absl::StatusOr<std::vector<std::string>> classes = ChooseClasses(labels, options);
    MUSTER_RETURN_IF_ERROR(Annotate(classes.status(), path));
    schema.class_names = *std::move(classes);
  }
  const Encoder encoder({FeatureEncoding::Kind::kCategory, schema.class_names});
  for (const Label& label : labels) {
    if (!std::isnan(*encoder.FromText(label.text))) continue;
    return Annotate(UnknownClass(label.text, schema.class_names),
                    table.Place(label.first_row, schema.label_column));
  }
  std::vector<double> classes;  // By code.
  for (const std::string_view text : labels_.words()) classes.push_back(*encoder.FromText(text));
  for (double& code : codes) code = classes[static_cast<size_t>(code)];
  return absl::OkStatus();
}

}  // namespace muster
