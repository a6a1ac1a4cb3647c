#include "worker/data/formats/matching.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "common/status.h"

namespace muster {
namespace {

// Exact names first. Those left over match in any case, and with underscores for spaces, as
// LightGBM saves them. Equal names are matched in order.
std::vector<int> MatchByName(const TableSchema& schema, const Header& header) {
  std::vector<int> positions(schema.column_names.size(), -1);
  std::vector<bool> is_taken(header.names.size());
  for (const bool exact : {true, false}) {
    const auto key = [&](const std::string& name) {
      return exact ? name : absl::StrReplaceAll(absl::AsciiStrToLower(name), {{" ", "_"}});
    };
    std::multimap<std::string, int> free;
    for (int i = 0; i < std::ssize(header.names); ++i) {
      if (!is_taken[i]) free.emplace(key(header.names[i]), i);
    }
    for (size_t i = 0; i < positions.size(); ++i) {
      const auto [match, end] = free.equal_range(key(schema.column_names[i]));
      if (positions[i] >= 0 || match == end) continue;
      positions[i] = free.extract(match).mapped();
      is_taken[positions[i]] = true;
    }
  }
  return positions;
}

absl::StatusOr<std::vector<int>> MatchByPosition(const TableSchema& schema, const Header& header) {
  const std::vector<int> found = DataColumns(header.names);
  const std::vector<int> expected = DataColumns(schema.column_names);
  const std::vector<int> unlabelled = UnlabelledColumns(schema);
  std::vector<int> all(schema.column_names.size());
  std::iota(all.begin(), all.end(), 0);

  if (found.size() == expected.size() && all.size() > expected.size() &&
      schema.column_names[0].empty()) {
    return InvalidArgument(
        "without a header, these columns could be the training data's less its index, or less its "
        "label; add a header");
  }
  for (const std::vector<int>& columns : {expected, unlabelled, schema.feature_columns, all}) {
    if (columns.size() != found.size()) continue;
    std::vector<int> positions(all.size(), -1);
    for (size_t i = 0; i < columns.size(); ++i) positions[columns[i]] = found[i];
    return positions;
  }
  return InvalidArgument("%d columns, but the training data has %d, of which %d are features",
                         found.size(), all.size(), schema.feature_columns.size());
}

absl::StatusOr<std::vector<int>> MatchAsIs(const TableSchema& schema, const Header& header,
                                           std::span<const Column> needed) {
  const bool by_name = schema.has_names && header.has_names;
  MUSTER_ASSIGN_OR_RETURN(std::vector<int> positions,
                          by_name ? MatchByName(schema, header) : MatchByPosition(schema, header));
  for (const Column& column : needed) {
    if (positions[column.position] >= 0) continue;
    if (!by_name) {
      return InvalidArgument("%d columns, but the training data has %d", header.names.size(),
                             positions.size());
    }
    return InvalidArgument("the training data's column %s is missing; %s",
                           Quoted(schema.column_names[column.position]), ListColumns(header));
  }
  return positions;
}

}  // namespace

std::string ListColumns(const Header& header) {
  constexpr size_t kShown = 12;
  const size_t count = header.names.size();
  if (!header.has_names) {
    return absl::StrFormat("no header was found, and the columns are 0 to %d", count - 1);
  }
  std::string list = "the columns are ";
  for (size_t i = 0; i < std::min(count, kShown); ++i) {
    list += (i > 0 ? ", " : "") + Quoted(header.names[i]);
  }
  return count > kShown ? absl::StrFormat("%s and %d more", list, count - kShown) : list;
}

std::vector<int> DataColumns(std::span<const std::string> names) {
  std::vector<int> columns;
  for (int i = 0; i < std::ssize(names); ++i) {
    if (!names[i].empty()) columns.push_back(i);
  }
  return columns;
}

std::vector<int> UnlabelledColumns(const TableSchema& schema) {
  std::vector<int> columns = DataColumns(schema.column_names);
  std::erase(columns, schema.label_column);
  return columns;
}

std::vector<Column> FeatureColumns(const TableSchema& schema) {
  std::vector<Column> columns;
  columns.reserve(schema.feature_columns.size());
  for (const int position : schema.feature_columns) columns.push_back({position});
  return columns;
}

void ExpectSchema(const TableSchema& schema, FileOptions& options) {
  if (schema.has_names) options.known_names = schema.column_names;
  options.expects_no_header = !schema.has_names;
}

absl::StatusOr<std::vector<int>> MatchColumns(const TableSchema& schema, const Header& header,
                                              std::span<const Column> needed) {
  absl::StatusOr<std::vector<int>> with_last = MatchAsIs(schema, header, needed);
  if (!header.last_may_be_padding) return with_last;
  Header shorter = header;
  shorter.names.pop_back();
  absl::StatusOr<std::vector<int>> without_last = MatchAsIs(schema, shorter, needed);
  if (!without_last.ok()) return with_last;
  for (const Column& column : needed) {
    if (!with_last.ok() || (*with_last)[column.position] == (*without_last)[column.position])
      continue;
    return InvalidArgument(
        "the lines end with a separator, so it is unclear whether they hold the label; remove the "
        "separator, or write NA after it");
  }
  return without_last;
}

}  // namespace muster
