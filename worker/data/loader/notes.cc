#include "worker/data/loader/notes.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_format.h>

#include "worker/data/cells/cells.h"

namespace muster {
namespace {

// A title and the first few of any number of items.
class List {
 public:
  explicit List(std::string title) : text_(std::move(title)) {}

  int64_t size() const { return size_; }

  // Calls `describe` only for an item that is shown.
  void Add(const auto& describe) {
    if (size_++ < kShown) text_ += (size_ == 1 ? ": " : ", ") + describe();
  }

  std::string Text() const {
    return size_ > kShown ? absl::StrFormat("%s and %d more", text_, size_ - kShown) : text_;
  }

 private:
  static constexpr int kShown = 12;

  std::string text_;
  int64_t size_ = 0;
};

}  // namespace

std::vector<std::string> DescribeFeatures(const TableSchema& schema,
                                          std::span<const FeaturePlan> plans) {
  List categories("categorical, with the number of categories");
  List times("dates or times");
  List rare("mostly categories too rare to learn from, like ids or free text");
  List constant("constant, and so unused");
  List seldom("set in too few rows for min_data_in_leaf, and so unused");
  for (size_t i = 0; i < plans.size(); ++i) {
    const auto name = [&] { return Quoted(schema.column_names[schema.feature_columns[i]]); };
    const FeatureEncoding& encoding = plans[i].encoding;
    const BinChoice& choice = plans[i].choice;
    if (encoding.kind == FeatureEncoding::Kind::kCategory) {
      const size_t count = std::max(encoding.dictionary.size(), choice.bins.categories.size());
      categories.Add([&] { return absl::StrFormat("%s (%d)", name(), count); });
    } else if (encoding.kind == FeatureEncoding::Kind::kTime) {
      times.Add([&] {
        return encoding.time_format.empty() ? name() : name() + " (" + encoding.time_format + ")";
      });
    }
    if (choice.binned_share < 0.5) rare.Add(name);
    if (choice.bins.num_bins() == 1) (choice.is_too_rare ? seldom : constant).Add(name);
  }
  std::vector<std::string> lines = {absl::StrFormat(
      "features: %d numeric, %d categorical, %d dates or times",
      std::ssize(plans) - categories.size() - times.size(), categories.size(), times.size())};
  for (const List* list : {&categories, &times, &rare, &constant, &seldom}) {
    if (list->size() > 0) lines.push_back(list->Text());
  }
  return lines;
}

std::string DescribeClasses(std::span<const std::string> classes) {
  List list("classes");
  for (const std::string& name : classes) list.Add([&] { return Quoted(name); });
  return list.Text();
}

std::string DescribeSet(const Table& table, const std::optional<Queries>& queries,
                        bool has_weight_files, bool has_init_files) {
  std::string text = table.parts()[0].file.path;
  if (table.parts().size() > 1)
    absl::StrAppendFormat(&text, " and %d more", table.parts().size() - 1);
  absl::StrAppendFormat(&text, ": %d rows", table.num_rows());
  if (queries) absl::StrAppendFormat(&text, " in %d queries", queries->size());
  if (has_weight_files) text += ", with a .weight file";
  if (has_init_files) text += ", with an .init file";
  return text;
}

}  // namespace muster
