#include "worker/data/loader/category_check.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <oneapi/tbb/parallel_for.h>

#include "common/status.h"

namespace muster {
namespace {

// Has a space before it, as no cell has.
constexpr char kNull[] = " null";

// What the check needs to know of a column's categories.
struct Spellings {
  std::vector<std::string> missing;
  std::vector<std::string> present;  // Just one, if that KeepsSpellings.
};

// One word or long id has the whole column read as it is spelt.
bool KeepsSpellings(std::string_view category) {
  const std::optional<double> number = ParseCell(category);
  return !number || IsBoolean(category) || std::abs(*number) >= kExactBound;
}

Spellings SpellingsOf(const MemoryColumn& column) {
  UsedCategories used;
  column.AddCategories(used);
  const std::vector<std::string_view> missing = used.read_as_missing.words().words();
  std::vector<std::string_view> present = used.spellings.words().words();
  if (const auto word = std::ranges::find_if(present, KeepsSpellings); word != present.end()) {
    present = {*word};
  }
  Spellings spellings = {{missing.begin(), missing.end()}, {present.begin(), present.end()}};
  if (used.has_nulls) spellings.missing.emplace_back(kNull);
  return spellings;
}

// A spelling may be repeated.
absl::Status CheckApart(const Spellings& spellings) {
  if (std::ranges::adjacent_find(spellings.missing, std::not_equal_to()) !=
      spellings.missing.end()) {
    return InvalidArgument(
        "a category such as \"NA\", \"None\", \"null\" or \"\" is read as missing, and would merge "
        "with the column's other missing cells; rename it, or make it a null");
  }
  if (std::ranges::any_of(spellings.present, KeepsSpellings)) return absl::OkStatus();
  absl::flat_hash_map<double, std::string_view> first_spellings;
  for (const std::string& word : spellings.present) {
    const std::string_view first =
        first_spellings.try_emplace(*ParseCell(word), word).first->second;
    if (first == word) continue;
    return InvalidArgument(
        "the categories %s and %s are the same number, and would merge; rename them, as with a "
        "letter in front",
        Quoted(first), Quoted(word));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCategoriesStayApart(const MemoryTable& table, std::span<const int> positions,
                                      const Peers& peers) {
  std::vector<int> checked;
  for (const int position : positions) {
    if (table.columns[position]->traits().is_categorical) checked.push_back(position);
  }
  std::vector<Spellings> own(checked.size());
  tbb::parallel_for(size_t{0}, checked.size(),
                    [&](size_t i) { own[i] = SpellingsOf(*table.columns[checked[i]]); });
  for (size_t i = 0; i < checked.size(); ++i) {
    Spellings all;
    MUSTER_ASSIGN_OR_RETURN(all.missing, peers.Gather(own[i].missing));
    MUSTER_ASSIGN_OR_RETURN(all.present, peers.Gather(own[i].present));
    if (const absl::Status status = CheckApart(all); !status.ok()) {
      return Annotate(status, table.name + ", " + table.MakeHeader().Describe(checked[i]));
    }
  }
  return absl::OkStatus();
}

}  // namespace muster
